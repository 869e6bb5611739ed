import type { MonitorWindow } from '../../../analysis/window-result';
import { Kinds } from '../../../report/html/kinds';
import { kindsView } from '../../../report/views/kinds';
import { formatTime } from '../../../report/wording';
import { boundsOf } from '../../../runs/window';
import { countFailureKinds } from '../../../store/monitor-traces';
import type { Site } from '../site';
import { isoTime, type View, viewLink } from './view';

/** The page is live, so it counts the latest windows that together hold about this many traces. */
const MAX_TRACES = 5000;

/** @param windows Those of the view's range, the latest first. */
export async function traceKinds({ store }: Site, key: string, view: View, windows: MonitorWindow[]) {
  let traces = 0;
  const last = windows.slice(0, -1).find(({ record }) => (traces += record.total) >= MAX_TRACES);
  const from = last === undefined ? view.from : Math.max(boundsOf(last.record).from, view.from ?? -Infinity);
  const cutAt = from === view.from ? undefined : from;
  const range = cutAt === undefined ? view.query : { from: isoTime(cutAt), to: view.query.to };
  return (
    <Kinds
      kinds={kindsView(await countFailureKinds(store, key, { from, to: view.to }), 'Traces')}
      rowsHref={({ label }) => `${viewLink(key, { ...range, only: undefined, label })}#traces`}
    >
      {cutAt !== undefined && <p class="note small">These are of the latest traces, since {formatTime(cutAt)} UTC.</p>}
    </Kinds>
  );
}
