import { Row, RowColumns } from '../../../report/html/row';
import { formatTime } from '../../../report/wording';
import { type MonitorTrace, readMonitorTraces } from '../../../store/monitor-traces';
import { links } from '../links';
import type { Site } from '../site';
import { isoTime, type View, viewLink } from './view';

const SHOWN_TRACES = 25;
const TRACE_BUDGET = 20_000;

/** The latest traces of the view's range. */
export async function recentTraces({ store }: Site, key: string, { from, to, onlyFailures, query }: View) {
  const statuses = onlyFailures ? (['failed', 'error'] as const) : undefined;
  const traces: MonitorTrace[] = [];
  let next: MonitorTrace | undefined;
  for await (const trace of readMonitorTraces(store, key, { from, to, statuses })) {
    if (traces.length === SHOWN_TRACES) {
      next = trace;
      break;
    }
    traces.push(trace);
  }
  const earlier = next && {
    only: query.only,
    from: from === undefined ? undefined : isoTime(from),
    to: isoTime(Math.floor(next.time) + 1),
  };
  return (
    <>
      <div class="card traces">
        <RowColumns names={['Status', 'Time (UTC)', 'Input', 'Output', 'Scores']} />
        {traces.map(({ run, row, time }) => (
          <Row
            row={row}
            name={formatTime(time)}
            elementId={`trace-${row.id}`}
            config={run.spec.config}
            budget={TRACE_BUDGET}
            links={{ whole: ({ index }) => links.row(run.id, index) }}
          />
        ))}
        {traces.length === 0 && (
          <p class="row empty">{onlyFailures ? 'No trace failed in this range.' : 'No traces in this range.'}</p>
        )}
      </div>
      {earlier && (
        <p class="note">
          <a href={`${viewLink(key, earlier)}#traces`}>Earlier traces</a>
        </p>
      )}
    </>
  );
}
