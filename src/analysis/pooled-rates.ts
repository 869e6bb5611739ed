import type { PassRate } from '../publish/alert';
import type { ScorerConfig } from '../runs/config';
import { scoreSlot } from '../runs/result';
import { headsOfSlots } from '../runs/row-head';
import { boundsOf, isLive, type WindowRun } from '../runs/window';
import { wilson } from '../stats/interval';
import { HEAD_PAGE, pages } from '../store/pages';
import type { Store } from '../store/store';

/**
 * Goes back from a window, and gives a scorer's pass rate over the latest windows that together hold `minTraces`
 * distinct scored traces, then over the ones before those, and so on. Errors and skips are not counted.
 */
export async function* pooledRates(
  store: Store,
  latest: WindowRun,
  scorer: ScorerConfig,
  minTraces: number,
): AsyncGenerator<PassRate, undefined> {
  const seen = new Set<string>();
  let [passed, traces] = [0, 0];
  for await (const run of store.runs.windows(latest.key, { to: boundsOf(latest).to })) {
    if (!isLive(run)) continue;
    // Another version of the scorer measured something else.
    if (!run.spec.config.scorers.some((other) => scoreSlot(other) === scoreSlot(scorer))) return;
    for await (const [traceId, hasPassed] of verdictsIn(store, run, scorer)) {
      if (seen.has(traceId)) continue;
      seen.add(traceId);
      traces++;
      if (hasPassed) passed++;
    }
    if (traces < minTraces) continue;
    yield { passRate: passed / traces, ci95: wilson(passed, traces), traces };
    [passed, traces] = [0, 0];
  }
}

async function* verdictsIn(store: Store, run: WindowRun, scorer: ScorerConfig): AsyncIterable<[string, boolean]> {
  // A long outage leaves many such windows, whose rows need not be read.
  if (run.summary?.scorers.find(({ name }) => name === scorer.name)?.scored === 0) return;
  const headOf = headsOfSlots([scorer]);
  for (const page of pages({ from: 0, to: run.total }, HEAD_PAGE)) {
    const ids = await store.rowIds.read(run.ref, page);
    for (const [index, slots] of await store.results.readHeads(run.ref, page)) {
      const [traceId, status] = [ids[index - page.from], headOf(index, slots).scores[0]?.status];
      if (traceId !== undefined && (status === 'passed' || status === 'failed')) yield [traceId, status === 'passed'];
    }
  }
}
