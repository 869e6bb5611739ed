import { EvalsError, invalidDataset } from '../errors/errors';
import { hashJson, isRecord } from '../text/json';
import { checkRow } from './check-row';
import { rowMapper, type FileRecord } from './columns';
import { asMessages } from './conversation';
import { GZIP_EXTENSION } from './data-file';
import { formatOf } from './file-options';
import { readRecords } from './file-records';
import { problemAt, quoteName } from './messages';
import { MAX_ROWS, tooManyRows } from './read-rows';
import { reviseFile, type Draft } from './revise-file';
import type { Row, RowInput } from './row';
import { RowIds } from './row-ids';
import { FileColumns, jsonIn, jsonWriter, tableWriter } from './row-writers';
import type { TextFile } from './text-file';

export interface Appended {
  added: number;
  /** How many the file already had. */
  present: number;
  /** The ids of those for which the file has another expected output, or none. */
  differing: string[];
}

const ONLY_PLAIN_FILES =
  '--append takes a file with a column or key "input", which fromFile reads with no option but json, in UTF-8 or in UTF-16 with a byte-order mark';

/** Adds the rows whose ids a dataset file lacks, in its format: all of them or, if one cannot be added, none. */
export async function appendRows(path: string, rows: AsyncIterable<RowInput>): Promise<Appended> {
  const format = await explained('Nothing was added', () => formatOf(path, {}));
  if (format === 'xlsx' || GZIP_EXTENSION.test(path)) {
    const wayOut = format === 'xlsx' ? 'a workbook without losing its formatting. Save it as CSV' : 'gzip. Unpack it';
    throw invalidDataset(`${path}: rows cannot be added to ${wayOut}, or name a JSON Lines file.`);
  }
  return reviseFile(path, async (draft) => {
    const file = { path: draft.path, name: path, encoding: draft.encoding, signal: new AbortController().signal };
    const { ids, expected, columns } = await explained(ONLY_PLAIN_FILES, () => scan(file, format));
    const writer =
      format === 'csv' || format === 'tsv'
        ? await explained(ONLY_PLAIN_FILES, () => tableWriter(file, format, draft, columns))
        : jsonWriter(format, draft, columns);
    const outcome: Appended = { added: 0, present: 0, differing: [] };
    for await (const given of rows) {
      const id = String(given.id);
      if (expected.has(id)) {
        outcome.present++;
        if (given.expectedOutput !== undefined && expected.get(id) !== digest(given.expectedOutput))
          outcome.differing.push(id);
        continue;
      }
      const place = `Cannot add row ${quoteName(id)} to ${path}`;
      const row = columns.holdsQuestions ? asQuestion(given) : given;
      const checked = checkRow(row, 0, place, new RowIds());
      if (!writer.hasIds && !takesByDefault(checked, ids, place))
        throw problemAt(place, 'it has no column "id". Add one: its other rows may leave it blank');
      if (columns.rows + ++outcome.added > MAX_ROWS) throw tooManyRows(1);
      await writer.write(checked, place);
      expected.set(id, digest(row.expectedOutput));
    }
    if (outcome.added > 0) await finish(draft, writer.ending, file, format);
    return outcome;
  });
}

function takesByDefault({ id, input, variables }: Row, [asText, asJson]: RowIds[], place: string): boolean {
  return (typeof input === 'string' ? asText : asJson)?.assign(undefined, input, variables, place) === id;
}

type Format = 'csv' | 'tsv' | 'json' | 'jsonl';

async function finish(draft: Draft, ending: string, file: TextFile, format: Format): Promise<void> {
  await draft.append(ending);
  await explained('That is with the new rows, so none was added. A JSON Lines file can hold them', () =>
    scan(file, format),
  );
  draft.isReady = true;
}

/** Reads a file as a run would, keeping each row's id with a hash of its expected output. */
async function scan(file: TextFile, format: Format) {
  const [ids, idsAsJson] = [new RowIds(), new RowIds()];
  const expected = new Map<string, string>();
  const columns = new FileColumns(format === 'csv' || format === 'tsv');
  const toRow = rowMapper({});
  const note = (record: FileRecord): void => {
    const { row, place } = toRow(record);
    const { id, input, expectedOutput, variables } = checkRow(row, 0, place, ids);
    const hash = digest(expectedOutput);
    expected.set(id, hash);
    columns.add(record, input);
    // A default id depends on whether the definition reads the cell as JSON, which the file does not say.
    const parsed = columns.isTable && isRecord(row) && row.id === undefined ? jsonIn(input) : undefined;
    if (parsed !== undefined) expected.set(idsAsJson.assign(undefined, parsed, variables, place), hash);
  };
  for await (const record of readRecords(file, { format })) note(record);
  return { ids: [ids, idsAsJson], expected, columns };
}

/** The same for a value and for its JSON in a cell. */
const digest = (value: unknown): string => hashJson(jsonIn(value) ?? value ?? '').slice(0, 12);

/** In a file of questions, a trace of one turn is the user's question, without the prompt that was built around it. */
function asQuestion(row: RowInput): RowInput {
  const { traceId, input } = isRecord(row.metadata) ? row.metadata : {};
  const questions = asMessages(row.input)?.filter(({ role }) => role === 'user');
  return traceId === row.id && typeof input === 'string' && questions?.length === 1 ? { ...row, input } : row;
}

/** Takes out the reader's advice on fromFile's options, which a command cannot set. */
async function explained<Value>(explanation: string, work: () => Value | Promise<Value>): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    if (!EvalsError.is(error)) throw error;
    const [cause, ...advice] = error.message.split('. ');
    throw invalidDataset([cause, ...advice.filter((text) => !text.includes('fromFile')), `${explanation}.`].join('. '));
  }
}
