import { findScorer } from '../analysis/annotated-rows';
import { problemAt, quoteName } from '../datasets/messages';
import { invalidDataset } from '../errors/errors';
import { checkOf, indexInCheck } from '../report/annotation-sheet';
import { writtenForms } from '../report/csv';
import { type Annotation, AnnotationIndex, readCorrection, rowKey, subjectOf } from '../runs/annotation';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import type { Store } from '../store/store';
import { asText } from '../text/json';
import { type Entry, readEntries } from './annotation-file';

export interface ImportOptions {
  scorer: string;
  /** Says that the file's rows were drawn at random from the run. */
  random?: boolean;
}

export interface Imported {
  stored: number;
  /** Of those, how many took the place of an earlier one. */
  replaced: number;
  /** Of those, how many an earlier import had called random, and this one did not. */
  noLongerRandom: number;
  blank: number;
}

/** Stores a file's annotations of a run's rows. If any line is refused, nothing is stored. */
export async function importAnnotations(
  store: Store,
  run: RunReader,
  path: string,
  { scorer, random = false }: ImportOptions,
): Promise<Imported> {
  findScorer(run, scorer);
  const entries: Entry[] = [];
  const counts = { replaced: 0, noLongerRandom: 0, blank: 0 };
  for await (const entry of readEntries(path, run.summary.trials !== undefined)) {
    if (entry === undefined) counts.blank++;
    else entries.push(entry);
  }
  if (entries.length + counts.blank === 0) throw invalidDataset(`${path} has no rows`);

  const byIndex = await findRows(run, entries);
  const known = new AnnotationIndex((await run.annotations()).filter((other) => other.scorer === scorer));
  const annotations: Annotation[] = [];
  for await (const row of run.rowsAt(byIndex.keys())) {
    const own = (byIndex.get(row.index) ?? []).map((entry) => withoutReference(entry, row));
    counts.blank += own.filter(({ value }) => value === undefined).length;
    for (const { author, ...verdict } of checkedEntries(row, own)) {
      const earlier = known.of(row).find((other) => other.author?.normalize() === author?.normalize());
      // What an import said of another run's sample still holds.
      const randomIn = new Set(earlier?.randomIn);
      if (random) randomIn.add(run.outputsId);
      else if (randomIn.delete(run.outputsId)) counts.noLongerRandom++;
      if (earlier !== undefined) counts.replaced++;
      const drawn = randomIn.size > 0 ? [...randomIn] : undefined;
      annotations.push({ scorer, ...subjectOf(row), ...verdict, author: earlier?.author ?? author, randomIn: drawn });
    }
  }
  await store.annotations.put(run.config.key, annotations);
  return { stored: annotations.length, ...counts };
}

/** An accent may be part of its letter or follow it, and pandas writes the id 7 as `7.0` in a column with blanks. */
const looseKey = ({ id, trial }: Pick<Entry, 'id' | 'trial'>): string =>
  rowKey({ id: id.normalize().replace(/^(\d+)\.0$/, '$1'), trial });

/** Groups the entries by the index of the row that each names. */
async function findRows(run: RunReader, entries: Entry[]): Promise<Map<number, Entry[]>> {
  const wantedKeys = new Set(entries.map(looseKey));
  const wantedIndexes = new Set(entries.map(({ check }) => indexInCheck(check)));
  const indexOfKey = new Map<string, number>();
  const indexesOfLooseKey = new Map<string, Set<number>>();
  const marked = new Map<number | undefined, { id: string; index: number; trial?: number }>();
  for await (const { id, trial, index } of run.heads()) {
    if (wantedIndexes.has(index)) marked.set(index, { id, trial, index });
    for (const form of writtenForms(id)) {
      const [key, loose] = [rowKey({ id: form, trial }), looseKey({ id: form, trial })];
      if (!wantedKeys.has(loose)) continue;
      indexesOfLooseKey.set(loose, (indexesOfLooseKey.get(loose) ?? new Set<number>()).add(index));
      // One row's id may be another's escaped form, and then it means the first.
      if (form === id || !indexOfKey.has(key)) indexOfKey.set(key, index);
    }
  }

  const byIndex = new Map<number, Entry[]>();
  for (const entry of entries) {
    const own = marked.get(indexInCheck(entry.check));
    const isOwn = own !== undefined && (own.trial ?? 0) === (entry.trial ?? 0) && maySpell(entry.id, own.id);
    const alike = [...(indexesOfLooseKey.get(looseKey(entry)) ?? [])];
    const index = isOwn ? own.index : (indexOfKey.get(rowKey(entry)) ?? (alike.length === 1 ? alike[0] : undefined));
    if (index === undefined) {
      const trial = entry.trial === undefined ? '' : ` and trial ${entry.trial}`;
      throw problemAt(entry.place, `run "${run.name}" has no row with the id ${quoteName(entry.id)}${trial}`);
    }
    const group = byIndex.get(index) ?? [];
    byIndex.set(index, group);
    group.push(entry);
  }
  return byIndex;
}

/** A spreadsheet rewrites an id that looks like a number: `007` as `7`, and `123456789e12` as `1.23E+20`. */
function maySpell(cell: string, id: string): boolean {
  if (writtenForms(id.normalize()).includes(cell.normalize())) return true;
  const [read, own] = [Number(cell.replace(',', '.')), Number(id)];
  return read === own || (/e/i.test(cell) && Math.abs(read / own - 1) < 0.01) || Math.abs(read / own - 1) < 1e-14;
}

/** A table of results has the dataset's own expected output in that column, which corrects nothing. */
function withoutReference(entry: Entry, { expectedOutput }: RowResult): Entry {
  const lines = (text: string): string => text.replace(/\r\n?/g, '\n');
  const isReference = maySpell(lines(entry.expectedOutput ?? ''), lines(asText(expectedOutput)));
  return expectedOutput !== undefined && isReference ? { ...entry, expectedOutput: undefined } : entry;
}

type Verdict = Pick<Annotation, 'value' | 'note' | 'expectedOutput' | 'author'>;

/** One verdict for each author of the row. */
function checkedEntries(row: RowResult, entries: Entry[]): Verdict[] {
  const byAuthor = new Map<string | undefined, Verdict & { place: string }>();
  for (const entry of entries) {
    const { place, check, value } = entry;
    const author = entry.author?.normalize();
    const name = `row ${quoteName(row.id)}`;
    if (value === undefined) {
      if (entry.expectedOutput === undefined) continue;
      throw problemAt(place, `${name} has a corrected answer in expectedOutput, but no value. Give it pass or fail`);
    }
    if (row.trace === undefined) throw problemAt(place, `${name} has no output to annotate`);
    // The same output may lie at another index in another run.
    if (indexInCheck(check) !== undefined && check.slice(-8) !== checkOf(row).slice(-8))
      throw problemAt(place, `${name} has another output in this run. Name the run that the sample was taken from`);
    const earlier = byAuthor.get(author);
    if (earlier !== undefined && earlier.value !== value)
      throw problemAt(
        place,
        `${name} has the other value in ${earlier.place}. For several people, add an author column`,
      );
    const { expectedOutput = earlier?.expectedOutput, problem } = readCorrection(row, value, entry.expectedOutput);
    if (problem !== undefined) throw problemAt(place, problem);
    byAuthor.set(author, { place, value, note: entry.note ?? earlier?.note, expectedOutput, author: entry.author });
  }
  return [...byAuthor.values()].map(({ place, ...verdict }) => verdict);
}
