import { isRecord, MAX_VALUE_BYTES } from '../common/json';
import type { FileRecord } from './columns';
import { JsonWrapper } from './json-wrapper';
import { kindOf, problemAt, TOO_LARGE } from './messages';
import { shareNames } from './names';
import { parseDataJson } from './parse-data-json';
import { ArraySplitter, isSpace, LineSplitter, type JsonText, type ProblemOnLine, type Splitter } from './split-json';
import { placeIn, readText, type TextFile } from './text-file';
import { rowsHint } from './unknown-columns';

/** Escapes such as `\u00e9` take up to three times the room of the text that they stand for. */
const MAX_SOURCE_LENGTH = 3 * MAX_VALUE_BYTES;
const NOT_JSON = 'the row is not valid JSON. The file must hold one object on each line, or one array of objects';
const BY_COLUMN = `it holds a table column by column, as pandas writes by default. Save it with to_json(orient='records')`;

const problemsIn =
  (file: TextFile): ProblemOnLine =>
  (line, problem) =>
    problemAt(placeIn(file, line), problem);

/** Streams the objects of JSON Lines, of a JSON array, or of the array under `rowsKey`. */
export async function* readJsonRecords(file: TextFile, rowsKey: string | undefined): AsyncIterable<FileRecord> {
  let names: readonly string[] | undefined;
  let isOneDataFrame = false;
  for await (const texts of splitJson(file, rowsKey)) {
    for (const { text, line } of texts) {
      const place = placeIn(file, line);
      const value = parseDataJson(text);
      if (value === undefined)
        throw problemAt(place, names === undefined ? await withHint(NOT_JSON, file, rowsKey) : NOT_JSON);
      if (!isRecord(value)) throw problemAt(place, `a row must be a JSON object, not ${kindOf(value)}`);
      isOneDataFrame = names === undefined && isDataFrame(value);
      names = shareNames(names ?? [], Object.keys(value));
      yield { names, cells: Object.values(value), place };
    }
  }
  if (isOneDataFrame) throw problemAt(file.name, BY_COLUMN);
}

/** By default pandas writes a whole table as one object, such as `{ "q": { "0": …, "1": … }, "a": { "0": …, "1": … } }`. */
function isDataFrame(value: Record<string, unknown>): boolean {
  const indexes = Object.values(value).map((column) => (isRecord(column) ? Object.keys(column).join() : ''));
  return indexes.length > 1 && indexes.every((index) => index === indexes[0] && /^\d[\d,]*$/.test(index));
}

/** Streams the rows' texts, some at a time. Tools save both lines and arrays as `.json`, so the first character decides. */
export async function* splitJson(file: TextFile, rowsKey: string | undefined): AsyncIterable<Iterable<JsonText>> {
  const problemOnLine = problemsIn(file);
  let splitter: Splitter | undefined;
  if (rowsKey !== undefined) splitter = new ArraySplitter(problemOnLine, new JsonWrapper(problemOnLine, rowsKey));
  for await (const piece of readText(file)) {
    splitter ??= piece.trimStart().startsWith('[') ? new ArraySplitter(problemOnLine) : new LineSplitter();
    yield splitter.push(piece);
    const { text, line } = splitter.pending;
    if (text.length > MAX_SOURCE_LENGTH)
      throw problemOnLine(line, line === 1 ? await withHint(TOO_LARGE, file, rowsKey) : TOO_LARGE);
  }
  yield splitter?.end() ?? [];
}

/** A first row that cannot be read is often the start of one object that has the rows under a key. */
async function withHint(problem: string, file: TextFile, rowsKey: string | undefined): Promise<string> {
  const key = rowsKey === undefined ? await findListOfObjects(file) : undefined;
  return key ? `${problem}. ${rowsHint(key)}` : problem;
}

async function findListOfObjects(file: TextFile): Promise<string | undefined> {
  const wrapper = new JsonWrapper(problemsIn(file));
  let length = 0;
  for await (const piece of readText(file)) {
    for (const char of piece) {
      wrapper.opensRows(char, 1);
      if (wrapper.firstListOfObjects !== undefined) return wrapper.firstListOfObjects;
      if (!wrapper.isOpen && !isSpace(char)) return undefined;
    }
    length += piece.length;
    if (length > MAX_VALUE_BYTES) break;
  }
  return undefined;
}
