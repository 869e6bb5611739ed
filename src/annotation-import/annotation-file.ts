import { basename, resolve } from 'node:path';
import type { FileRecord } from '../datasets/columns';
import { readRecords } from '../datasets/file-records';
import { listNames, problemAt, quoteName } from '../datasets/messages';
import { findName } from '../datasets/names';
import { EvalsError, invalidDataset } from '../errors/errors';
import { type Annotation, MAX_ANSWER_LENGTH, MAX_AUTHOR_LENGTH, MAX_NOTE_LENGTH } from '../runs/annotation';
import { asText } from '../text/json';

const VALUES = new Map<string, Annotation['value']>([
  ...['pass', 'passed', 'correct', 'yes', 'true', '1', '1.0'].map((word) => [word, 'pass'] as const),
  ...['fail', 'failed', 'incorrect', 'no', 'false', '0', '0.0'].map((word) => [word, 'fail'] as const),
]);

/** Each column's own name, and then what other tools call it. A `score` is left out, since it is often the judge's. */
const COLUMNS = {
  id: ['id', 'row_id', 'trace_id', 'example_id', 'item_id', 'sample_id'],
  value: ['value', 'label', 'human_label', 'verdict', 'annotation'],
  author: ['author', 'annotator', 'annotator_id', 'labeler', 'labeller', 'rater', 'reviewer'],
  note: ['note', 'notes', 'comment', 'comments'],
  expectedOutput: ['expectedOutput', 'correction', 'corrected_answer', 'corrected_output'],
  trial: ['trial'],
  check: ['check'],
};
type Column = keyof typeof COLUMNS;

/** A line of a file of annotations, before its row is found. */
export interface Entry extends Pick<Annotation, 'id' | 'trial' | 'note' | 'author'> {
  place: string;
  value?: Annotation['value'];
  /** As it was typed. */
  expectedOutput?: string;
  /** The cell by which `annotate --sample` marks a row. */
  check: string;
}

/** Streams a file in any dataset format. A line with no value and no expected output is `undefined`. */
export async function* readEntries(path: string, hasTrials: boolean): AsyncIterable<Entry | undefined> {
  const file = { path: resolve(path), name: basename(path), encoding: 'utf-8', signal: new AbortController().signal };
  const required = [COLUMNS.id, COLUMNS.value, ...(hasTrials ? COLUMNS.trial : [])];
  let layout: Layout | undefined;
  try {
    for await (const record of readRecords(file, { required })) {
      if (layout?.names !== record.names) layout = layoutOf(record);
      yield entryOf(record, layout, hasTrials);
    }
  } catch (error) {
    // The reader's advice on the options of `fromFile` cannot be followed here.
    throw EvalsError.is(error) ? invalidDataset(error.message.replace(ADVICE_ON_OPTIONS, '')) : error;
  }
}

const ADVICE_ON_OPTIONS = /\. (?:If|Or|Set|The|To) (?:(?!\. ).){0,200} (?:of|in) fromFile(?:(?!\. ).)*/g;

interface Layout {
  names: readonly string[];
  /** -1 for a column that is not there. */
  positions: Map<string, number>;
}

/** A column's own name goes first. Which of two others holds the id or the value is not guessed. */
function layoutOf({ names, place }: FileRecord): Layout {
  const positions = Object.entries(COLUMNS).map(([column, spellings]): [string, number] => {
    const [own = -1, ...others] = spellings.map((name) => findName(name, names, place));
    const found = own === -1 ? others.filter((position) => position !== -1) : [own];
    if (found.length > 1 && (column === 'id' || column === 'value')) {
      const rivals = listNames(names.filter((_, position) => found.includes(position)));
      throw problemAt(
        place,
        `any of the columns ${rivals} could hold the ${column}. Rename the right one to ${column}`,
      );
    }
    return [column, found[0] ?? -1];
  });
  return { names, positions: new Map(positions) };
}

function entryOf(record: FileRecord, layout: Layout, hasTrials: boolean): Entry | undefined {
  const { place } = record;
  const written = cellOf(record, layout, 'value');
  const expectedOutput = cellOf(record, layout, 'expectedOutput', MAX_ANSWER_LENGTH) || undefined;
  if (written === '' && expectedOutput === undefined) return undefined;
  const value = VALUES.get(
    written
      .normalize('NFKC')
      .toLowerCase()
      .replace(/[.。]$/, ''),
  );
  if (value === undefined && written !== '')
    throw problemAt(place, `the value ${quoteName(written)} is none of pass, fail, yes, no, true, false, 1 and 0`);

  const id = cellOf(record, layout, 'id');
  if (id === '') throw problemAt(place, 'the id is missing');
  const trial = cellOf(record, layout, 'trial');
  const namesTrial = hasTrials || trial !== '';
  if (namesTrial && !/^\d+(\.0)?$/.test(trial))
    throw problemAt(place, `the trial must be a whole number from 0 (got ${quoteName(trial)})`);
  return {
    place,
    id,
    trial: namesTrial ? Number(trial) : undefined,
    value,
    expectedOutput,
    note: cellOf(record, layout, 'note', MAX_NOTE_LENGTH) || undefined,
    author: cellOf(record, layout, 'author', MAX_AUTHOR_LENGTH) || undefined,
    check: cellOf(record, layout, 'check'),
  };
}

/** As trimmed text, which is empty for a null or a column that is not there. */
function cellOf(
  { names, cells, faults, place }: FileRecord,
  layout: Layout,
  name: Column,
  maxLength = Infinity,
): string {
  const position = layout.positions.get(name) ?? -1;
  const fault = faults?.get(position);
  if (fault !== undefined) throw problemAt(place, `column ${quoteName(names[position] ?? name)} ${fault}`);
  const text = asText(cells[position] ?? '').trim();
  if (text.length <= maxLength) return text;
  throw problemAt(place, `the ${name} is longer than the limit of ${maxLength.toLocaleString('en-US')} characters`);
}
