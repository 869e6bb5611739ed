import type { PassRate } from '../publish/alert';
import type { ScorerConfig } from '../runs/config';
import { scoreSlot, TASK_SLOT } from '../runs/result';
import { headsOfSlots, type ScoreHead } from '../runs/row-head';
import { boundsOf, isLive, timeOfTrace, type WindowRun } from '../runs/window';
import { wilson } from '../stats/interval';
import { HEAD_PAGE, pages } from '../store/pages';
import type { Store } from '../store/store';
import { FailureKinds } from '../runs/failure-kinds';

const HOUR_MS = 3_600_000;
/** When this many windows in a row have had only late traces, those are the present traffic, and `lag` is too short. */
const ONLY_LATE_WINDOWS = 3;
/** Empty windows do not break such a row, so it is looked for among this many. */
const RECENT_WINDOWS = 60;

/**
 * Goes back from a window, and gives a scorer's pass rate over the latest windows that together hold `minTraces`
 * distinct scored traces, then over the ones before those, and so on. Errors, skips and old traffic are not counted.
 * It gives nothing if the window itself has no score that counts.
 */
export async function* pooledRates(
  store: Store,
  latest: WindowRun,
  scorer: ScorerConfig,
  minTraces: number,
): AsyncGenerator<PassRate, undefined> {
  const seen = new Set<string>();
  const { sessions } = latest.spec.window;
  let [passed, traces, kinds] = [0, 0, new FailureKinds()];
  const lateSince = (await isAlwaysLate(store, latest)) ? boundsOf(latest).from - HOUR_MS : Infinity;
  for await (const run of store.runs.windows(latest.key, { to: boundsOf(latest).to })) {
    if (!isLive(run)) continue;
    // Another version of the scorer measured something else, and so did one that saw traces in place of sessions.
    if (run.spec.window.sessions !== sessions) return;
    if (!run.spec.config.scorers.some((other) => scoreSlot(other) === scoreSlot(scorer))) return;
    for await (const [traceId, score] of verdictsIn(store, run, scorer, lateSince)) {
      if (seen.has(traceId)) continue;
      seen.add(traceId);
      traces++;
      if (score.status === 'passed') passed++;
      kinds.add([score]);
    }
    if (run.id === latest.id && seen.size === 0) return;
    if (traces < minTraces) continue;
    const [commonest] = kinds.list();
    const rate = { passRate: passed / traces, ci95: wilson(passed, traces), traces };
    yield { ...rate, ...(sessions && { sessions }), ...(commonest && { commonest }) };
    [passed, traces, kinds] = [0, 0, new FailureKinds()];
  }
}

async function isAlwaysLate(store: Store, latest: WindowRun): Promise<boolean> {
  let [windows, onlyLate] = [0, 0];
  for await (const run of store.runs.windows(latest.key, { to: boundsOf(latest).to })) {
    if (!isLive(run)) continue;
    if (run.total > (run.spec.window.late ?? 0) || ++windows > RECENT_WINDOWS) break;
    if (run.total > 0 && ++onlyLate === ONLY_LATE_WINDOWS) return true;
  }
  return false;
}

/** @param lateSince A trace that came late counts only if it is from that time on. */
async function* verdictsIn(
  store: Store,
  run: WindowRun,
  scorer: ScorerConfig,
  lateSince: number,
): AsyncIterable<[string, ScoreHead]> {
  // A long outage leaves many such windows, whose rows need not be read.
  if (run.summary?.scorers.find(({ name }) => name === scorer.name)?.scored === 0) return;
  const old = run.spec.window.late ? await rowsBefore(store, run, Math.min(lateSince, boundsOf(run).from)) : undefined;
  const headOf = headsOfSlots([scorer]);
  for (const page of pages({ from: 0, to: run.total }, HEAD_PAGE)) {
    const ids = await store.rowIds.read(run.ref, page);
    for (const [index, slots] of await store.results.readHeads(run.ref, page)) {
      const [traceId, score] = [ids[index - page.from], headOf(index, slots).scores[0]];
      if (traceId === undefined || old?.has(index)) continue;
      if (score?.status === 'passed' || score?.status === 'failed') yield [traceId, score];
    }
  }
}

async function rowsBefore(store: Store, run: WindowRun, time: number): Promise<Set<number>> {
  const indexes = new Set<number>();
  for await (const page of store.rows.pages(run.ref, { from: 0, to: run.total })) {
    for (const [index, slots] of await store.results.read(run.ref, page))
      if (timeOfTrace(run, slots.get(TASK_SLOT)) < time) indexes.add(index);
  }
  return indexes;
}
