import { formatUsd } from '../../report/cost-wording';
import { datasetRowsOf } from '../../runs/run';
import type { RunSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import { formatCount, plural } from '../../text/text';

/** After a run with a limit, what the whole dataset would cost. Reused calls count, as the other rows have none yet. */
export async function estimateText(
  { runId, status, rows, cost }: RunSummary,
  store: Store,
): Promise<string | undefined> {
  if (status !== 'completed' || typeof cost?.usd !== 'number') return undefined;
  const run = await store.runs.find(runId);
  const wholeRows = run?.spec.wholeDatasetRows;
  if (run === undefined || wholeRows === undefined) return undefined;

  const { usd, savedUsd } = await store.results.charges(run.ref);
  const taken = datasetRowsOf(run);
  const estimate = formatUsd((((usd ?? 0) + savedUsd) / taken) * wholeRows);
  const about = cost.unpricedCalls + rows.error > 0 ? 'at least' : 'about';
  const terms = `going by ${plural(taken, 'row')}${savedUsd > 0 ? ' and reusing nothing' : ''}`;
  return `All ${formatCount(wholeRows)} rows would cost ${about} ${estimate}, ${terms}.`;
}
