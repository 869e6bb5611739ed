import { Row, RowColumns } from '../../../report/html/row';
import { formatTime } from '../../../report/wording';
import type { RunSpec } from '../../../runs/run';
import { unitOf, unitTitleOf } from '../../../runs/window-gates';
import { type MonitorTrace, readMonitorTraces, type TraceQuery } from '../../../store/monitor-traces';
import { links } from '../links';
import type { Site } from '../site';
import { evidenceLinks } from '../whole-row';
import { type View, viewLink } from './view';

const PAGE_TRACES = 25;
const TRACE_BUDGET = 20_000;

export const traceQueryOf = ({ from, to, onlyFailures, query: { label, only } }: View): TraceQuery => ({
  label,
  from,
  to,
  statuses: only === 'failed' ? ['failed'] : onlyFailures ? ['failed', 'error'] : undefined,
});

/** One page of the traces in the view's range, the latest first. */
export async function recentTraces({ store }: Site, key: string, view: View, spec: Pick<RunSpec, 'window'>) {
  const unit = unitOf(spec);
  const { onlyFailures, page, query } = view;
  const found: MonitorTrace[] = [];
  for await (const trace of readMonitorTraces(store, key, { ...traceQueryOf(view), skip: (page - 1) * PAGE_TRACES })) {
    found.push(trace);
    if (found.length > PAGE_TRACES) break;
  }
  const pageLink = (number: number): string => `${viewLink(key, { ...query, page: String(number) })}#traces`;
  return (
    <>
      <div class="card traces" id="trace-list">
        <div class="trace heading" aria-hidden="true">
          <time>Time (UTC)</time>
          <RowColumns names={['Status', unitTitleOf(spec), 'Input', 'Output', 'Scores']} />
        </div>
        {found.slice(0, PAGE_TRACES).map(({ run, row, time }) => (
          <div class="trace" id={`trace-${row.id}`}>
            <time>{formatTime(time)}</time>
            <Row
              row={{ id: row.id, trials: [row] }}
              config={run.spec.config}
              budget={TRACE_BUDGET}
              links={{ ...evidenceLinks(run), whole: ({ index }) => links.row(run.id, index) }}
            />
          </div>
        ))}
        {found.length === 0 && (
          <p class="empty">
            {query.label
              ? `No ${unit} in this range has that label.`
              : onlyFailures
                ? `No ${unit} failed in this range.`
                : `No ${unit}s in this range.`}
          </p>
        )}
      </div>
      <div class="controls pager">
        {page > 1 && <a href={pageLink(page - 1)}>Later {unit}s</a>}
        {found.length > PAGE_TRACES && <a href={pageLink(page + 1)}>Earlier {unit}s</a>}
        {found.length > 0 && (
          <a href={viewLink(key, query, links.monitorDataset(key))} download>
            Download as a dataset
          </a>
        )}
        {found.length > 0 && query.only === 'failures' && (
          <a href={viewLink(key, { ...query, only: 'failed' }, links.monitorDataset(key))} download>
            Download without errors
          </a>
        )}
      </div>
    </>
  );
}
