import { EvalsError } from '../errors/errors';
import { isRecord, MAX_VALUE_BYTES } from '../text/json';
import { JsonSplitter, LineSplitter, type Splitter, type TextPart } from '../text/split-text';
import type { FileRecord } from './columns';
import { RowsLayout } from './json-layout';
import { kindOf, problemAt, TOO_LARGE } from './messages';
import { shareNames } from './names';
import { parseDataJson } from './parse-data-json';
import { countOf, placeIn, readText, type TextFile } from './text-file';
import { rowsHint } from './unknown-columns';

/** Escapes such as `\u00e9` take up to three times the room of the text that they stand for. */
const MAX_SOURCE_LENGTH = 3 * MAX_VALUE_BYTES;
const NOT_JSON = 'the row is not valid JSON. The file must hold one object on each line, or one array of objects';
const BY_COLUMN = `it holds a table column by column, as pandas writes by default. Save it with to_json(orient='records')`;

/** Streams the objects of JSON Lines, of a JSON array, or of the array under `rowsKey`. */
export async function* readJsonRecords(file: TextFile, rowsKey: string | undefined): AsyncIterable<FileRecord> {
  let names: readonly string[] | undefined;
  let isOneDataFrame = false;
  for await (const texts of splitJson(file, rowsKey)) {
    for (const { text, line } of texts) {
      const place = placeIn(file, line);
      if (isSurelyTooLarge(text))
        throw problemAt(place, names === undefined ? await withHint(TOO_LARGE, file, rowsKey) : TOO_LARGE);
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

/** Parsed, each `{}` takes some 60 bytes, so a row is measured first, by the marks that no spelling of it can shed. */
function isSurelyTooLarge(json: string): boolean {
  if (json.length <= MAX_VALUE_BYTES) return false;
  return Array.from('{}[]:,"').reduce((marks, mark) => marks + countOf(mark, json), 0) > MAX_VALUE_BYTES;
}

/** By default pandas writes a whole table as one object, such as `{ "q": { "0": …, "1": … }, "a": { "0": …, "1": … } }`. */
function isDataFrame(value: Record<string, unknown>): boolean {
  const indexes = Object.values(value).map((column) => (isRecord(column) ? Object.keys(column).join() : ''));
  return indexes.length > 1 && indexes.every((index) => index === indexes[0] && /^\d[\d,]*$/.test(index));
}

/** Streams the rows' texts, some at a time. Tools save both lines and arrays as `.json`, so the first character decides. */
export async function* splitJson(file: TextFile, rowsKey: string | undefined): AsyncIterable<Iterable<TextPart>> {
  let splitter: Splitter | undefined;
  for await (const piece of readText(file)) {
    const isLines = (): boolean => rowsKey === undefined && !piece.trimStart().startsWith('[');
    splitter ??= isLines() ? new LineSplitter() : new JsonSplitter(new RowsLayout(file, rowsKey));
    yield splitter.push(piece);
    const { text, line } = splitter.pending;
    if (text.length > MAX_SOURCE_LENGTH)
      throw problemAt(placeIn(file, line), line === 1 ? await withHint(TOO_LARGE, file, rowsKey) : TOO_LARGE);
  }
  yield splitter?.end() ?? [];
}

/** A first row that cannot be read is often the start of one object that has the rows under a key. */
async function withHint(problem: string, file: TextFile, rowsKey: string | undefined): Promise<string> {
  const key = rowsKey === undefined ? await findListOfObjects(file) : undefined;
  return key ? `${problem}. ${rowsHint(key)}` : problem;
}

async function findListOfObjects(file: TextFile): Promise<string | undefined> {
  const layout = new RowsLayout(file);
  const splitter = new JsonSplitter(layout);
  let length = 0;
  try {
    for await (const piece of readText(file)) {
      Array.from(splitter.push(piece));
      length += piece.length;
      if (layout.firstListOfObjects !== undefined || !layout.isOpen || length > MAX_VALUE_BYTES) break;
    }
  } catch (error) {
    // The caller has a problem to report already.
    if (!EvalsError.is(error)) throw error;
  }
  return layout.firstListOfObjects;
}
