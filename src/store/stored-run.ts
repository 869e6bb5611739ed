import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { renderRow } from '../datasets/template';
import { missedGates } from '../runs/gates';
import { type RowResult, rowPresenter } from '../runs/row-result';
import type { RunReader, RunRecord } from '../runs/run';
import { Tally } from '../runs/tally';
import type { Range } from '../steps/contracts';
import type { RunSummary } from '../steps/summary';
import { HEAD_PAGE, pages } from './pages';
import type { Store } from './store';

/** Counts the run's results as they are now. */
export async function summarize(store: Store, run: RunRecord, remote = run.summary?.remote): Promise<RunSummary> {
  const { config, backend, labels, window } = run.spec;
  const tally = new Tally(config.scorers, run.total);
  for (const page of pages({ from: 0, to: run.total }, HEAD_PAGE)) {
    // With no other backend, a checkpoint is already where it has to go.
    const delivered = backend === undefined ? undefined : await store.deliveries.read(run.ref, run.target ?? '', page);
    for (const [index, slots] of await store.results.readHeads(run.ref, page))
      tally.add(index, slots, delivered?.has(index) ?? true);
    await yieldToEventLoop();
  }
  return withEnding(run, { ...tally.totals(), labels, ...(window && { window }), ...(remote && { remote }) });
}

/** Like {@link summarize}, but takes a closed run's counts from its record. */
export async function summarizeQuickly(store: Store, run: RunRecord): Promise<RunSummary> {
  if (run.status === 'running' || run.summary === undefined) return summarize(store, run);
  const { runId, key, status, passed, failure, ...counts } = run.summary;
  return withEnding(run, counts);
}

function withEnding(
  { id, key, status, failure }: RunRecord,
  counts: Omit<RunSummary, 'runId' | 'key' | 'status' | 'passed' | 'failure'>,
): RunSummary {
  const passed = status !== 'failed' && status !== 'cancelled' && missedGates(counts).length === 0;
  return { runId: id, key, status, passed, ...counts, ...(failure && { failure }) };
}

export async function* readRowResults(
  store: Store,
  run: RunRecord,
  range: Range = { from: 0, to: run.total },
): AsyncIterable<RowResult> {
  const present = rowPresenter(run.spec.config);
  for await (const page of store.rows.pages(run.ref, range)) {
    const results = await store.results.read(run.ref, page);
    for (const row of await store.rows.read(run.ref, page)) {
      // A rescored run took its rows already rendered.
      yield present(
        run.spec.rescore === undefined ? renderRow(row) : row,
        results.get(row.index) ?? new Map<string, never>(),
      );
    }
    await yieldToEventLoop();
  }
}

export async function openStoredRun(store: Store, run: RunRecord): Promise<RunReader> {
  return {
    config: run.spec.config,
    summary: await summarize(store, run),
    startedAt: run.createdAt,
    file: run.spec.file,
    rows: () => readRowResults(store, run),
    readEvidence: (_row, { sha256 }) => store.blobs.get(run.ref, sha256),
  };
}
