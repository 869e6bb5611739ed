import type { RowQuery } from '../../report/html/row-query';
import { RowTags } from '../../report/html/row-tags';
import { searchableTexts } from '../../report/html/row-texts';
import { readSlicings } from '../../report/html/run-sections';
import type { RunReader } from '../../runs/reader';
import { headOfRow } from '../../runs/row-head';
import { byRow } from '../../runs/trials';

/** Past so many rows, a search that has filled its page stops counting, so that it answers while one types. */
const COUNTED_ROWS = 25_000;

export interface Matches {
  /** Of the first trial of each row on the query's page. */
  indexes: number[];
  count: number;
  /** False if the counting stopped before the last row. */
  isWhole: boolean;
}

/** Goes through all of a run's rows in full, and keeps only the places of one page of matches. */
export async function findRows(run: RunReader, query: RowQuery, signal: AbortSignal): Promise<Matches> {
  const { rows, trials = 1 } = run.summary;
  const total = rows.total / trials;
  const end = query.start + query.pageSize;
  if (!query.isFiltered) {
    const length = Math.max(0, Math.min(end, total) - query.start);
    return {
      indexes: Array.from({ length }, (_, offset) => (query.start + offset) * trials),
      count: total,
      isWhole: true,
    };
  }

  const matches: Matches = { indexes: [], count: 0, isWhole: true };
  for await (const { index, fits } of testRows(run, query)) {
    if (signal.aborted || (index >= COUNTED_ROWS && matches.count > end)) return { ...matches, isWhole: false };
    if (!fits) continue;
    if (matches.count >= query.start && matches.count < end) matches.indexes.push(index);
    matches.count++;
  }
  return matches;
}

/** The index of the first trial of every row that matches, on whatever page. */
export async function findAllRows(run: RunReader, query: RowQuery): Promise<number[]> {
  const indexes: number[] = [];
  for await (const { index, fits } of testRows(run, query)) if (fits) indexes.push(index);
  return indexes;
}

/** Only a search needs the rows' text. */
async function* testRows(run: RunReader, query: RowQuery): AsyncIterable<{ index: number; fits: boolean }> {
  const { summary, config } = run;
  const tags = new RowTags(summary, query.params.get('where') ? await readSlicings(run) : []);
  if (query.patterns.length === 0) {
    for await (const { trials } of byRow(run.heads(tags.fields)))
      yield { index: trials[0].index, fits: query.fitsTags(tags.of(trials)) };
    return;
  }
  for await (const { id, trials } of byRow(run.rows())) {
    const heads = trials.map((trial) => headOfRow(trial, config.scorers, tags.fields));
    const fits = query.fitsTags(tags.of(heads)) && query.fitsText(id, trials.flatMap(searchableTexts));
    yield { index: trials[0].index, fits };
  }
}
