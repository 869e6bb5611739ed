import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { renderedRow } from '../datasets/template';
import { CostTally } from '../runs/cost-tally';
import { withEarlyStop } from '../runs/early-stop';
import { batchWaitOf } from '../runs/provider-batch';
import { outputsIdOf, type RunReader } from '../runs/reader';
import { TASK_SLOT } from '../runs/result';
import { fieldOf, headsOfSlots, isTraceField, type NamedHead } from '../runs/row-head';
import { type RowResult, rowPresenter } from '../runs/row-result';
import type { RunRecord } from '../runs/run';
import { NO_CHARGES } from '../runs/spending';
import { Tally } from '../runs/tally';
import { type GatedSummary, gateOnBaseline, judged } from '../runs/verdict';
import type { Range } from '../steps/contracts';
import type { RunSummary } from '../steps/summary';
import { HEAD_PAGE, pages, rangesOf } from './pages';
import type { Store } from './store';

const NO_RESULTS = new Map<string, never>();

/** Counts the run's results as they are now. */
export async function summarize(store: Store, run: RunRecord, remote = run.summary?.remote): Promise<GatedSummary> {
  const { config, backend, labels, window } = run.spec;
  const tally = new Tally(config.scorers, run.spec.trials);
  const costs = new CostTally();
  const headOf = headsOfSlots(config.scorers);
  for (const page of pages({ from: 0, to: run.total }, HEAD_PAGE)) {
    // With no other backend, a checkpoint is already where it has to go.
    const delivered = backend === undefined ? undefined : await store.deliveries.read(run.ref, run.target ?? '', page);
    for (const [index, slots] of await store.results.readHeads(run.ref, page)) {
      tally.add(headOf(index, slots), delivered?.has(index));
      costs.add(slots.values());
    }
    await yieldToEventLoop();
  }
  const pass = await store.claims.pass(run.ref);
  const { made, reused, unanswered } = pass?.charges ?? NO_CHARGES;
  const batches = run.spec.batchApi ? await store.providerBatches.list(run.ref) : [];
  const waiting = batchWaitOf(batches, run.status === 'running');
  return withVerdict(run, {
    ...withEarlyStop(
      tally.totals(run.total),
      pass?.number === run.pass && run.spec.stopEarly ? pass.earlyStop : undefined,
    ),
    ...costs.totals(),
    ...(pass && { passCalls: { made, reused, unanswered } }),
    labels,
    ...(waiting && { waiting }),
    ...(window && { window }),
    ...(remote && { remote }),
  });
}

/** Like {@link summarize}, but takes a closed run's counts from its record. */
export async function summarizeQuickly(store: Store, run: RunRecord): Promise<GatedSummary> {
  if (run.status === 'running' || run.summary === undefined) return summarize(store, run);
  const { failure, ...counts } = run.summary;
  return withVerdict(run, counts);
}

function withVerdict(
  { id, key, status, failure, spec, baseline }: RunRecord,
  counts: Omit<RunSummary, 'runId' | 'key' | 'status' | 'passed' | 'failure'>,
): GatedSummary {
  const {
    config: { params },
    provenance: { edited } = {},
  } = spec;
  const summary = { ...counts, runId: id, key, status, params, ...(edited && { edited }), ...(failure && { failure }) };
  return baseline === undefined ? judged(summary) : gateOnBaseline(summary, spec.config, baseline);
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
      yield present(renderedRow(row, run.spec), results.get(row.index) ?? NO_RESULTS);
    }
    await yieldToEventLoop();
  }
}

async function* readHeads(store: Store, run: RunRecord, names: readonly string[] = []): AsyncIterable<NamedHead> {
  const headOf = headsOfSlots(run.spec.config.scorers);
  const { trials = 1 } = run.spec;
  const all = { from: 0, to: run.total };
  const needsTraces = run.spec.window !== undefined && names.some(isTraceField);
  for await (const page of names.length === 0 ? pages(all, HEAD_PAGE) : store.rows.pages(run.ref, all)) {
    const whole = needsTraces ? await store.results.read(run.ref, page) : undefined;
    const traceAt = (index: number) => whole?.get(index)?.get(TASK_SLOT)?.payload.trace;
    const results = whole ?? (await store.results.readHeads(run.ref, page));
    const rows =
      names.length === 0
        ? (await store.rowIds.readMarked(run.ref, page)).map(({ id, forgotten }) => ({ id, forgotten, fields: [] }))
        : (await store.rows.read(run.ref, page)).map((row) => ({
            id: row.id,
            forgotten: row.forgotten,
            fields: names.map((name) => fieldOf({ ...row, trace: traceAt(row.index) }, name)),
          }));
    for (const [offset, row] of rows.entries()) {
      const index = page.from + offset;
      const trial = trials > 1 ? index % trials : undefined;
      yield Object.assign(headOf(index, results.get(index) ?? NO_RESULTS), row, { trial });
    }
    await yieldToEventLoop();
  }
}

/** A comparison reads every score itself, so a run that has completed need not be counted first. */
export async function openToCompare(store: Store, run: RunRecord): Promise<RunReader> {
  return openStoredRun(store, run, run.status === 'completed' ? await summarizeQuickly(store, run) : undefined);
}

/** @param summary Spares counting the rows, if the caller has it already. */
export async function openStoredRun(store: Store, run: RunRecord, summary?: GatedSummary): Promise<RunReader> {
  const { rescore, limit, choice } = run.spec;
  return {
    name: run.id,
    config: run.spec.config,
    summary: summary ?? (await summarize(store, run)),
    startedAt: run.createdAt,
    file: run.spec.file,
    provenance: run.spec.provenance,
    rescoreOf: rescore && ('runId' in rescore ? rescore.runId : rescore.bundle),
    limit,
    choice,
    outputsId: run.spec.outputsId ?? outputsIdOf(run.id, run.createdAt),
    annotations: () => store.annotations.list(run.key),
    rows: () => readRowResults(store, run),
    heads: (fields) => readHeads(store, run, fields),
    mayHaveLabels: () => store.results.hasLabels(run.ref),
    async *rowsAt(indexes) {
      const inOrder = [...new Set(indexes)].filter((index) => index < run.total).sort((a, b) => a - b);
      for (const range of rangesOf(inOrder)) yield* readRowResults(store, run, range);
    },
    readEvidence: (_row, { sha256 }) => store.blobs.get(run.ref, sha256),
  };
}
