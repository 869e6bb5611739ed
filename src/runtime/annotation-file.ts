import { basename, resolve } from 'node:path';
import { asText } from '../common/json';
import type { FileRecord } from '../datasets/columns';
import { readRecords } from '../datasets/file-records';
import { problemAt, quoteName } from '../datasets/messages';
import { findName } from '../datasets/names';
import { type Annotation, MAX_AUTHOR_LENGTH, MAX_NOTE_LENGTH } from '../runs/annotation';

const VALUES = new Map<string, Annotation['value']>([
  ...['pass', 'yes', 'true', '1', '1.0'].map((word) => [word, 'pass'] as const),
  ...['fail', 'no', 'false', '0', '0.0'].map((word) => [word, 'fail'] as const),
]);

/** A line of a file of annotations, before its row is found. */
export interface Entry extends Pick<Annotation, 'id' | 'trial' | 'value' | 'note' | 'author'> {
  place: string;
  /** The cell by which `annotate --sample` marks a row. */
  check: string;
}

/** Streams a file in any dataset format. A line with a blank value is `undefined`. */
export async function* readEntries(path: string, hasTrials: boolean): AsyncIterable<Entry | undefined> {
  const file = { path: resolve(path), name: basename(path), encoding: 'utf-8', signal: new AbortController().signal };
  // The reader requires the columns that a dataset would map.
  const required = { id: 'id', input: 'value', ...(hasTrials && { variables: ['trial'] }) };
  for await (const record of readRecords(file, required)) yield entryOf(record, hasTrials);
}

function entryOf(record: FileRecord, hasTrials: boolean): Entry | undefined {
  const { place } = record;
  const written = cellOf(record, 'value');
  if (written === '') return undefined;
  const value = VALUES.get(written.toLowerCase());
  if (value === undefined)
    throw problemAt(place, `the value ${quoteName(written)} is none of pass, fail, yes, no, true, false, 1 and 0`);

  const id = cellOf(record, 'id');
  if (id === '') throw problemAt(place, 'the id is missing');
  const trial = cellOf(record, 'trial');
  const namesTrial = hasTrials || trial !== '';
  if (namesTrial && !/^\d+(\.0)?$/.test(trial))
    throw problemAt(place, `the trial must be a whole number from 0 (got ${quoteName(trial)})`);
  return {
    place,
    id,
    trial: namesTrial ? Number(trial) : undefined,
    value,
    note: cellOf(record, 'note', MAX_NOTE_LENGTH) || undefined,
    author: cellOf(record, 'author', MAX_AUTHOR_LENGTH) || undefined,
    check: cellOf(record, 'check'),
  };
}

/** As trimmed text, which is empty for a null or a column that is not there. */
function cellOf({ names, cells, faults, place }: FileRecord, name: string, maxLength = Infinity): string {
  const position = findName(name, names, place);
  const fault = faults?.get(position);
  if (fault !== undefined) throw problemAt(place, `column ${quoteName(name)} ${fault}`);
  const text = asText(cells[position] ?? '').trim();
  if (text.length <= maxLength) return text;
  throw problemAt(place, `the ${name} is longer than the limit of ${maxLength.toLocaleString('en-US')} characters`);
}
