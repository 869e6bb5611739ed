import { type Health, healthOf } from '../../../analysis/monitor-health';
import { type PresentAlerts, presentAlerts } from '../../../analysis/present-alerts';
import type { MonitorWindow } from '../../../analysis/window-result';
import { fullTextOf } from '../../../client/run-ending';
import type { MonitorSchedule } from '../../../client/schedules';
import { isLoaded } from '../../../runs/run';
import { isScheduled, type TimeRange, type WindowRun } from '../../../runs/window';
import { summarizeQuickly } from '../../../store/stored-run';
import { readSchedule, type ScheduleStatus } from '../schedule';
import type { Site } from '../site';

const HEALTH_WINDOWS = 100;

export interface MonitorStatus {
  key: string;
  schedule: ScheduleStatus<MonitorSchedule>;
  /** The latest first. */
  windows: MonitorWindow[];
  /** The window that `health` goes by. */
  latest?: WindowRun;
  health: Health;
  alerts: PresentAlerts;
  now: number;
}

/** How a monitor stands now, by its schedule and its latest windows. */
export async function readStatus(site: Site, key: string): Promise<MonitorStatus> {
  const schedule = await readSchedule(site, 'monitor', key);
  const windows = await readWindows(site, key, {}, HEALTH_WINDOWS);
  // `monitor run` may score any time, so it speaks only for a monitor that has nothing else.
  const scheduled = windows.filter(({ record }) => isScheduled(record));
  const telling = typeof schedule === 'object' || scheduled.length > 0 ? scheduled : windows;
  const latest = telling.find(({ record }) => record.status !== 'running')?.record;
  const failureText = latest && (await failureTextOf(site, latest));
  const alerts = await presentAlerts(site.store, key);
  const isAlerting = Boolean(alerts.active?.length);
  const now = Date.now();
  return {
    key,
    schedule,
    windows,
    latest,
    alerts,
    now,
    health: healthOf({ key, schedule, windows: telling, failureText, isAlerting, now }),
  };
}

/** The windows that end in a range, the latest first. */
export async function readWindows(
  site: Site,
  key: string,
  range: Partial<TimeRange>,
  most: number,
): Promise<MonitorWindow[]> {
  const windows: MonitorWindow[] = [];
  for await (const stored of site.store.runs.windows(key, range)) {
    const record = { ...(await site.settle(stored)), spec: stored.spec };
    windows.push({ record, summary: await summarizeQuickly(site.store, record) });
    if (windows.length === most) break;
  }
  return windows;
}

/** What the source said, for a window that could not be sampled. */
async function failureTextOf({ store }: Site, run: WindowRun): Promise<string | undefined> {
  if (run.failure === undefined || isLoaded(run)) return undefined;
  return fullTextOf(store, run.spec.workflowId, run.failure.type);
}
