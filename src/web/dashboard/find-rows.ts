import type { RowQuery } from '../../report/html/row-query';
import { tagsOf } from '../../report/html/row-tags';
import { searchableTexts } from '../../report/html/row-texts';
import type { RunReader } from '../../runs/reader';
import { headOfRow } from '../../runs/row-head';

/** Past so many rows, a search that has filled its page stops counting, so that it answers while one types. */
const COUNTED_ROWS = 25_000;

export interface Matches {
  /** Of the rows on the query's page. */
  indexes: number[];
  count: number;
  /** False if the counting stopped before the last row. */
  isWhole: boolean;
}

/** Goes through all of a run's rows in full, and keeps only the places of one page of matches. */
export async function findRows(run: RunReader, query: RowQuery, signal: AbortSignal): Promise<Matches> {
  const { total } = run.summary.rows;
  const end = query.start + query.pageSize;
  if (!query.isFiltered) {
    const length = Math.max(0, Math.min(end, total) - query.start);
    return { indexes: Array.from({ length }, (_, offset) => query.start + offset), count: total, isWhole: true };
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

/** Only a search needs the rows' text. */
async function* testRows(run: RunReader, query: RowQuery): AsyncIterable<{ index: number; fits: boolean }> {
  const { summary, config } = run;
  if (query.patterns.length === 0) {
    for await (const head of run.heads()) yield { index: head.index, fits: query.fitsTags(tagsOf(head, summary)) };
    return;
  }
  for await (const row of run.rows()) {
    const hasTags = query.fitsTags(tagsOf(headOfRow(row, config.scorers), summary));
    yield { index: row.index, fits: hasTags && query.fitsText(row.id, searchableTexts(row)) };
  }
}
