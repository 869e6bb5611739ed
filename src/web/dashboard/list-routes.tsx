import type { Hono } from 'hono';
import type { AnySchedule } from '../../client/schedules';
import { Badge } from '../../report/html/page';
import { plural } from '../../report/wording';
import type { RunRecord } from '../../runs/run';
import { COMPARE_FORM_STYLES, CompareForm, defaultPair } from './compare-form';
import { History } from './history';
import { links, wholeNumber } from './links';
import { HealthCard } from './monitor/health-card';
import { type MonitorStatus, readStatus } from './monitor/status';
import { MONITOR_STYLES } from './monitor/styles';
import { WindowTable } from './monitor/window-table';
import { RUN_PICKER_STYLES, RunPicker } from './run-picker';
import { type ListedRun, RunTable } from './run-table';
import { listSchedules } from './schedule';
import { type EvaluationStatus, readEvaluationStatus, ScheduleCard } from './schedule-card';
import { homeOf, type Site } from './site';

const OVERVIEW_RUNS = 5;
const PAGE_RUNS = 50;

interface RunsOfKey {
  key: string;
  kind: RunRecord['spec']['kind'];
  runs: ListedRun[];
  /** The runs to choose a baseline from. A monitor's are not compared. */
  records: RunRecord[];
  /** Set for an evaluation that has a schedule, or has had one. */
  status?: EvaluationStatus;
}

interface RunsWanted {
  shown: number;
  skip?: number;
  baselines?: number;
}

/** The home page, and each evaluation's list of runs. */
export function addListRoutes(app: Hono, site: Site): void {
  async function readRuns(key: string, { shown, skip = 0, baselines = Infinity }: RunsWanted): Promise<RunsOfKey> {
    const runs = await site.listRuns(key, shown, skip);
    const kind = runs[0]?.record.spec.kind ?? 'evaluation';
    return { key, kind, runs, records: kind === 'monitor' ? [] : await site.records(key, baselines) };
  }

  app.get('/', async (context) => {
    const keys: (RunsOfKey & { count: number })[] = [];
    for (const { key, runs: count } of await site.store.runs.keys())
      keys.push({ count, ...(await readRuns(key, { shown: OVERVIEW_RUNS, baselines: PAGE_RUNS })) });
    const monitorKeys = keys.filter(({ kind }) => kind === 'monitor').map(({ key }) => key);
    const schedules = await listSchedules(site);
    const monitors = await readMonitors(site, monitorKeys, schedules);
    const notRunYet = schedules
      .filter(({ key }) => !keys.some((other) => other.key === key))
      .map(({ key, kind }) => ({ key, kind, count: 0, runs: [], records: [] }));
    const evaluations = await Promise.all(
      [...keys, ...notRunYet]
        .filter(({ kind }) => kind === 'evaluation')
        .map(async (found) => {
          const isScheduled = schedules.some(({ key }) => key === found.key) || hasScheduledRun(found.records);
          return {
            ...found,
            status: isScheduled ? await readEvaluationStatus(site, found.key, found.records) : undefined,
          };
        }),
    );
    const frame = { title: 'temporal-evals', live: true, styles: [MONITOR_STYLES] };
    return context.html(site.page(frame, <Overview site={site} monitors={monitors} evaluations={evaluations} />));
  });

  app.get('/evaluations/:key', async (context) => {
    const page = wholeNumber(context.req.query('page')) || 1;
    const key = context.req.param('key');
    const status = await readEvaluationStatus(site, key, await site.records(key, PAGE_RUNS));
    const isScheduled = typeof status.schedule === 'object' || status.latest !== undefined;
    const found: RunsOfKey =
      isScheduled && (await site.records(key, 1)).length === 0
        ? { key, kind: 'evaluation', runs: [], records: [] }
        : await readRuns(key, { shown: PAGE_RUNS + 1, skip: (page - 1) * PAGE_RUNS });
    if (isScheduled) found.status = status;
    const frame = {
      title: found.key,
      within: found,
      live: true,
      styles: [COMPARE_FORM_STYLES, RUN_PICKER_STYLES, MONITOR_STYLES],
    };
    return context.html(site.page(frame, <RunList site={site} found={found} page={page} />));
  });
}

const hasScheduledRun = (records: RunRecord[]): boolean => records.some(({ spec }) => spec.isScheduled);

interface OverviewProps {
  site: Site;
  monitors: MonitorStatus[];
  evaluations: (RunsOfKey & { count: number })[];
}

const Overview = ({ site, monitors, evaluations }: OverviewProps) => (
  <>
    <h1>Evaluations and monitors</h1>
    {monitors.length + evaluations.length === 0 && (
      <p class="card empty verdict">
        This namespace has no runs yet. Start one with <code>temporal-evals run FILE</code>.
      </p>
    )}
    {monitors.map((status) => (
      <MonitorOverview site={site} status={status} />
    ))}
    {evaluations.map(({ key, kind, count, runs, records, status }) => (
      <section id={`key-${key}`} class={status && 'monitor-overview'}>
        <h2>
          <a href={homeOf({ key, kind })}>{key}</a> <Badge tone="neutral">{`${kind}, ${plural(count, 'run')}`}</Badge>
        </h2>
        {status && <ScheduleCard site={site} status={status} />}
        {runs.length > 0 && <RunTable runs={runs} baselines={records} />}
      </section>
    ))}
  </>
);

const RunList = ({
  site,
  found: { key, kind, runs, records, status },
  page,
}: {
  site: Site;
  found: RunsOfKey;
  page: number;
}) => (
  <>
    <h1>{key}</h1>
    {status && <ScheduleCard site={site} status={status} />}
    {records.length > 1 && <CompareForm runs={records} {...defaultPair(records)} />}
    {records.length > 1 && <RunPicker runs={records} />}
    {kind === 'evaluation' && <History runs={runs.slice(0, PAGE_RUNS)} />}
    <h2>Runs</h2>
    {runs.length === 0 ? (
      <p class="muted">None yet.</p>
    ) : (
      <RunTable runs={runs} shown={PAGE_RUNS} baselines={records} />
    )}
    <div class="controls pager">
      {page > 1 && <a href={links.runs(key, page - 1)}>Newer runs</a>}
      {runs.length > PAGE_RUNS && <a href={links.runs(key, page + 1)}>Older runs</a>}
    </div>
  </>
);

const OVERVIEW_WINDOWS = 3;

/** The monitors with these keys, and those that have a schedule but no run yet. */
async function readMonitors(site: Site, keys: string[], schedules: AnySchedule[]): Promise<MonitorStatus[]> {
  const allKeys = new Set([...keys, ...schedules.filter(({ kind }) => kind === 'monitor').map(({ key }) => key)]);
  // In a fixed order, since the one that ran last changes while the page is open.
  return Promise.all([...allKeys].sort().map((key) => readStatus(site, key)));
}

/** A monitor's part of the home page. */
const MonitorOverview = ({ site, status }: { site: Site; status: MonitorStatus }) => (
  <section id={`key-${status.key}`} class="monitor-overview">
    <h2>
      <a href={links.monitor(status.key)}>{status.key}</a> <Badge tone="neutral">monitor</Badge>
    </h2>
    <HealthCard site={site} status={status} />
    {status.windows.length > 0 && <WindowTable site={site} windows={status.windows.slice(0, OVERVIEW_WINDOWS)} />}
  </section>
);
