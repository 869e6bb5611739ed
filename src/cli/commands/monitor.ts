import { type PresentAlerts, presentAlerts } from '../../analysis/present-alerts';
import { formatDuration } from '../../common/duration';
import { invalidInput, messageOf } from '../../common/errors';
import { redact } from '../../common/secrets';
import { plural } from '../../common/text';
import { warn } from '../../common/warn';
import { Catalog } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { alertName } from '../../publish/alert-wording';
import { findSchedule, gapWarning } from '../../runtime/monitor-schedule';
import { Monitors } from '../../runtime/monitors';
import { DEFAULT_TASK_QUEUE } from '../../steps/inputs';
import { warnIfNoWorker } from '../run-deployed';
import { Session } from '../../runtime/session';
import { note, oneLine, print, printJson, table } from '../terminal';

const withMonitors = (use: (monitors: Monitors) => Promise<void>): Promise<void> =>
  Session.use(async (session) => use(new Monitors(await session.client(), DEFAULT_TASK_QUEUE)));

function warnOfGaps(timing: Parameters<typeof gapWarning>[0]): void {
  const warning = gapWarning(timing);
  if (warning !== undefined) warn(warning);
}

export async function apply(files: string[], { taskQueue }: { taskQueue: string }): Promise<void> {
  const defined = new Catalog(await loadDefinitions(files), 'These files').all('monitor');
  if (defined.length === 0) throw invalidInput(`There is no monitor in ${files.join(', ')}.`);
  await Session.use(async (session) => {
    const monitors = new Monitors(await session.client(), taskQueue);
    for (const monitor of defined) await print(`${monitor.key}: schedule ${await monitors.apply(monitor)}`);
    defined.forEach(warnOfGaps);
    await warnIfNoWorker(session, taskQueue);
  });
}

export const list = ({ json }: { json?: boolean }): Promise<void> =>
  Session.use(async (session) => {
    const schedules = await new Monitors(await session.client(), DEFAULT_TASK_QUEUE).list();
    schedules.forEach(warnOfGaps);
    const alerts = await readAlerts(session, schedules);
    if (json) {
      for (const schedule of schedules) await printJson({ ...schedule, alerts: alertsJson(alerts.get(schedule.key)) });
      return;
    }
    if (schedules.length === 0) {
      note('No monitor has a schedule.');
      return;
    }
    const lines = schedules.map(({ key, every, window, lag, paused, taskQueue, nextRunAt, lastRunId = '–' }) => [
      key,
      ...[every, window, lag].map(formatDuration),
      oneLine(taskQueue),
      paused ? 'paused' : (nextRunAt?.toISOString() ?? '–'),
      lastRunId,
      alertsCell(alerts.get(key)),
    ]);
    await print(table(['Monitor', 'Every', 'Window', 'Lag', 'Task queue', 'Next run', 'Last run', 'Alerts'], lines));
  });

type Active = PresentAlerts['active'];

/** By key. Schedules are in Temporal, so they are listed also where there is no store to tell of their alerts. */
async function readAlerts(session: Session, schedules: { key: string }[]): Promise<Map<string, Active>> {
  const alerts = new Map<string, Active>();
  try {
    for (const { key } of session.hasStore() ? schedules : []) {
      const { active, failures } = await presentAlerts(await session.store(), key);
      alerts.set(key, active);
      for (const { text } of failures) warn(`${key}: ${text}`);
    }
  } catch (error) {
    warn(`The alerts are unknown. ${redact(messageOf(error))}`);
  }
  return alerts;
}

const alertsCell = (active: Active = null): string =>
  active === null ? '–' : oneLine(active.map(alertName).join(', '), 200) || 'none';

const alertsJson = (active: Active = null) =>
  active?.map((alert) => ({
    type: alert.type,
    ...(alert.type === 'evals.breached' && { scorer: alert.scorer }),
    since: new Date(alert.since).toISOString(),
  })) ?? null;

const changeSchedule = (method: 'pause' | 'resume' | 'trigger' | 'delete', done: string) => (key: string) =>
  withMonitors(async (monitors) => {
    await monitors[method](key);
    await print(`${key}: ${done}`);
  });

export const pause = changeSchedule('pause', 'paused. The windows that pass will need a backfill.');
export const resume = changeSchedule('resume', 'resumed');
export const trigger = changeSchedule('trigger', 'triggered');
export const remove = changeSchedule('delete', 'schedule deleted. Its runs and scores are kept.');

export const backfill = (key: string, range: { from: Date; to: Date }): Promise<void> =>
  Session.use(async (session) => {
    const client = await session.client();
    const schedule = await findSchedule(client, key);
    if (schedule !== undefined) warnOfGaps(schedule);
    const windows = await new Monitors(client, DEFAULT_TASK_QUEUE).backfill(key, range);
    await print(`${key}: ${plural(windows, 'window')} queued. To follow: temporal-evals list --key ${key}`);
  });
