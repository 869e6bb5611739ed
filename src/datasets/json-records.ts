import { isRecord, MAX_VALUE_BYTES } from '../common/json';
import { missingColumns, unknownColumns, type FileRecord } from './columns';
import { kindOf, problemAt, quoteName, TOO_LARGE } from './messages';
import { parseJson } from './parse-json';
import { ArraySplitter, LineSplitter, type JsonText, type Splitter } from './split-json';
import { placeIn, readText, type TextFile } from './text-file';

/** Escapes such as `\u00e9` take up to three times the room of the text that they stand for. */
const MAX_SOURCE_LENGTH = 3 * MAX_VALUE_BYTES;

/** Streams the objects of a JSON array or of JSON Lines. Tools save both as `.json`, so the first character decides. */
export async function* readJsonRecords(file: TextFile, required: readonly string[]): AsyncIterable<FileRecord> {
  let checked = false;
  for await (const record of readObjects(file)) {
    // Some rows may lack a key, but one that no row has is a mistake in the mapping.
    if (!checked && missingColumns(required, record.names).length > 0) await requireSomewhere(file, required, record);
    checked = true;
    yield record;
  }
}

async function requireSomewhere(file: TextFile, required: readonly string[], first: FileRecord): Promise<void> {
  let missing = required;
  for await (const { names } of readObjects(file)) {
    missing = missingColumns(missing, names);
    if (missing.length === 0) return;
  }
  throw unknownColumns(file.name, missing, first.names);
}

function explainSyntax(text: string): string {
  // Python writes these, and pandas has a NaN for every empty cell.
  const [, key, value] = /"([^"]{1,40})":\s?(NaN|-?Infinity)\b/.exec(text) ?? [];
  return key === undefined || value === undefined
    ? 'the row is not valid JSON. The file must hold one object on each line, or one array of objects'
    : `${quoteName(key)} is ${value}, which JSON cannot hold`;
}

async function* readObjects(file: TextFile): AsyncIterable<FileRecord> {
  const problemOnLine = (line: number, problem: string): Error => problemAt(placeIn(file, line), problem);
  let splitter: Splitter | undefined;
  let names: string[] = [];

  const toRecord = ({ text, line }: JsonText): FileRecord => {
    const value = parseJson(text);
    if (value === undefined) throw problemOnLine(line, explainSyntax(text));
    if (!isRecord(value)) throw problemOnLine(line, `a row must be a JSON object, not ${kindOf(value)}`);
    const keys = Object.keys(value);
    if (keys.length !== names.length || keys.some((key, position) => key !== names[position])) names = keys;
    return { names, cells: Object.values(value), place: placeIn(file, line) };
  };

  for await (const piece of readText(file)) {
    splitter ??= piece.trimStart().startsWith('[') ? new ArraySplitter(problemOnLine) : new LineSplitter();
    for (const json of splitter.push(piece)) yield toRecord(json);
    if (splitter.pending.text.length > MAX_SOURCE_LENGTH) throw problemOnLine(splitter.pending.line, TOO_LARGE);
  }
  for (const json of splitter?.end() ?? []) yield toRecord(json);
}
