import { canBeAnnotated } from '../../../analysis/annotated-rows';
import { countingSessionsOnce } from '../../../analysis/resumed-sessions';
import { unscoredTime } from '../../../analysis/unscored-time';
import { isProblem, type MonitorWindow } from '../../../analysis/window-result';
import { Kinds } from '../../../report/html/kinds';
import { kindsView } from '../../../report/views/kinds';
import { formatTime } from '../../../report/wording';
import { boundsOf } from '../../../runs/window';
import { unitOf, unitTitleOf } from '../../../runs/window-gates';
import { countFailureKinds } from '../../../store/monitor-traces';
import { formatCount } from '../../../text/text';
import { links } from '../links';
import type { Site } from '../site';
import { FailureChoice, RangeChoice } from './controls';
import { HealthCard } from './health-card';
import { recentTraces } from './recent-traces';
import { isGraded, ScorerTrend } from './scorer-trend';
import { type MonitorStatus, readWindows } from './status';
import { Timeline } from './timeline';
import { isoTime, type View, viewLink } from './view';
import { WindowTable } from './window-table';

const MAX_WINDOWS = 1000;
const LISTED_WINDOWS = 12;

export async function monitorPage(site: Site, status: MonitorStatus, view: View) {
  const { key } = status;
  const spec = status.windows[0]?.record.spec ?? {};
  const found = await readWindows(site, key, view, MAX_WINDOWS + 1);
  const windows = found.slice(0, MAX_WINDOWS);
  const leftOut = found.at(MAX_WINDOWS);
  const from = leftOut === undefined ? view.from : boundsOf(leftOut.record).to;
  // A gap may have begun before the range.
  const [before] = from === undefined ? [] : await readWindows(site, key, { to: from }, 1);
  const listed = windows.filter((window) => !view.onlyFailures || isProblem(window)).slice(0, LISTED_WINDOWS);
  const earlier = leftOut && { ...view.query, range: undefined, to: leftOut.record.spec.window.to };

  return (
    <>
      <h1>{key}</h1>
      <HealthCard site={site} status={status} />
      {status.windows.length > 0 && (
        <>
          <h2>Over time, in UTC</h2>
          <RangeChoice monitor={key} view={view} />
          {earlier && (
            <p class="note">
              These are the latest {formatCount(MAX_WINDOWS)} windows of that range.{' '}
              <a href={viewLink(key, { ...earlier, from: view.from === undefined ? undefined : isoTime(view.from) })}>
                Earlier windows
              </a>
            </p>
          )}
          {windows.length === 0 ? (
            <p class="card empty">No window ends in this range.</p>
          ) : (
            <Charts
              status={status}
              view={{ ...view, from }}
              windows={windows}
              trends={await countingSessionsOnce(site.store, windows)}
              before={before}
            />
          )}
          {await traceKinds(site, key, { ...view, from }, windows)}
          <h2 id="traces">Recent {unitOf(spec)}s</h2>
          <ReviewLink windows={windows} />
          <FailureChoice monitor={key} view={view} />
          {await recentTraces(site, key, { ...view, from }, spec)}
          <h2>{view.onlyFailures ? 'Recent windows that failed or missed a gate' : 'Recent windows'}</h2>
          {listed.length === 0 ? (
            <p class="card empty">None in this range.</p>
          ) : (
            <WindowTable site={site} windows={listed} />
          )}
          <p class="note">
            <a href={links.runs(key)}>All runs</a>
          </p>
        </>
      )}
    </>
  );
}

/** It names the windows by their times, so that the same traces are there when the reader comes back. */
function ReviewLink({ windows }: { windows: MonitorWindow[] }) {
  const [latest, earliest] = [windows[0]?.record, windows.at(-1)?.record];
  if (earliest === undefined || !latest?.spec.config.scorers.some(canBeAnnotated)) return null;
  const href = links.review({ monitor: latest.key, from: earliest.spec.window.from, to: latest.spec.window.to });
  return (
    <p class="note">
      <a href={href}>Annotate the {unitOf(latest.spec)}s of this range</a>, to learn how far to trust a judge.
    </p>
  );
}

interface ChartsProps {
  status: MonitorStatus;
  view: View;
  /** The latest first. */
  windows: MonitorWindow[];
  /** The same, as the scorers' trends count them. */
  trends: MonitorWindow[];
  /** The last window before the range. */
  before?: MonitorWindow;
}

function Charts({ status, view, windows, trends, before }: ChartsProps) {
  const { schedule, now } = status;
  const bounds = windows.map(({ record }) => boundsOf(record));
  const [start, end] = [Math.min(...bounds.map(({ from }) => from)), Math.max(...bounds.map(({ to }) => to))];
  // The axis runs to the present, so that a monitor that has stopped shows it. Old traces alone would be a speck there.
  const isHistory = view.from === undefined && now - end > end - start;
  const times: [number, number] = [
    Math.max(start, view.from ?? start),
    isHistory ? end : Math.max(end, Math.min(view.to ?? now, now)),
  ];

  // No backfill reaches the time between the windows of a schedule that leaves gaps. The health card warns of that.
  const betweenWindows = typeof schedule === 'object' ? schedule.every - schedule.window : 0;
  const unscored = unscoredTime(before === undefined ? windows : [...windows, before]).filter(
    ({ from, to, unfinished }) => to > (view.from ?? -Infinity) && (unfinished > 0 || to - from > betweenWindows),
  );

  const scorers = windows[0]?.record.spec.config.scorers ?? [];
  const gating = scorers.filter(({ kind }) => kind !== 'metric');
  const measuring = scorers.filter((scorer) => scorer.kind === 'metric' || isGraded(scorer, windows));
  return (
    <div class="charts">
      <Timeline status={status} windows={windows} unscored={unscored} times={times} />
      {gating.map((scorer) => (
        <ScorerTrend figure="passRate" scorer={scorer} windows={trends} times={times} now={now} />
      ))}
      <div class="grid wide">
        {measuring.map((scorer) => (
          <ScorerTrend figure="mean" scorer={scorer} windows={trends} times={times} now={now} />
        ))}
      </div>
    </div>
  );
}

/** The page is live, so it counts the latest windows that together hold about this many traces. */
const MAX_TRACES = 5000;

/** @param windows Those of the view's range, the latest first. */
async function traceKinds({ store }: Site, key: string, view: View, windows: MonitorWindow[]) {
  const spec = windows[0]?.record.spec ?? {};
  let traces = 0;
  const last = windows.slice(0, -1).find(({ record }) => (traces += record.total) >= MAX_TRACES);
  const from = last === undefined ? view.from : Math.max(boundsOf(last.record).from, view.from ?? -Infinity);
  const cutAt = from === view.from ? undefined : from;
  const range = cutAt === undefined ? view.query : { from: isoTime(cutAt), to: view.query.to };
  return (
    <Kinds
      kinds={kindsView(await countFailureKinds(store, key, { from, to: view.to }), `${unitTitleOf(spec)}s`)}
      rowsHref={({ label }) => `${viewLink(key, { ...range, only: undefined, label })}#traces`}
    >
      {cutAt !== undefined && (
        <p class="note small">
          These are of the latest {unitOf(spec)}s, since {formatTime(cutAt)} UTC.
        </p>
      )}
    </Kinds>
  );
}
