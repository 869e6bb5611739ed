import { type PresentAlerts, presentAlerts } from '../../analysis/present-alerts';
import { Monitors } from '../../client/monitors';
import { type AnySchedule, findSchedule, gapWarning, timingText } from '../../client/schedules';
import { Session } from '../../client/session';
import { Catalog, type Definition } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { invalidInput, messageOf } from '../../errors/errors';
import { redact } from '../../errors/secrets';
import { warn } from '../../errors/warn';
import { alertName } from '../../publish/alert-wording';
import { DEFAULT_TASK_QUEUE } from '../../steps/inputs';
import { formatDuration } from '../../text/duration';
import { plural } from '../../text/text';
import { warnIfNoWorker } from '../run-deployed';
import { note, oneLine, print, printJson, table } from '../terminal';

const withMonitors = (use: (monitors: Monitors) => Promise<void>): Promise<void> =>
  Session.use(async (session) => use(new Monitors(await session.client(), DEFAULT_TASK_QUEUE)));

function warnOfGaps(timing: Definition | AnySchedule): void {
  const warning = timing.kind === 'monitor' ? gapWarning(timing) : undefined;
  if (warning !== undefined) warn(warning);
}

export async function apply(files: string[], { taskQueue }: { taskQueue: string }): Promise<void> {
  const defined = new Catalog(await loadDefinitions(files), 'These files').scheduled();
  if (defined.length === 0)
    throw invalidInput(`There is no monitor in ${files.join(', ')}, and no evaluation with a schedule.`);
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
      note('No monitor or evaluation has a schedule.');
      return;
    }
    const cellsOf = ({ key, paused, taskQueue, nextRunAt, lastRunId = '–' }: AnySchedule): string[] => [
      oneLine(taskQueue),
      paused ? 'paused' : (nextRunAt?.toISOString() ?? '–'),
      lastRunId,
      alertsCell(alerts.get(key)),
    ];
    const monitors = schedules
      .filter((one) => one.kind === 'monitor')
      .map((one) => [one.key, ...[one.every, one.window, one.lag].map(formatDuration), ...cellsOf(one)]);
    const evaluations = schedules
      .filter((one) => one.kind === 'evaluation')
      .map((one) => [one.key, oneLine(timingText(one)), ...cellsOf(one)]);
    const tableOf = (headings: string[], lines: string[][]): string[] =>
      lines.length === 0 ? [] : [table([...headings, 'Task queue', 'Next run', 'Last run', 'Alerts'], lines)];
    await print(
      [
        ...tableOf(['Monitor', 'Every', 'Window', 'Lag'], monitors),
        ...tableOf(['Evaluation', 'Schedule'], evaluations),
      ].join('\n\n'),
    );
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
    ...('scorer' in alert && { scorer: alert.scorer }),
    since: new Date(alert.since).toISOString(),
  })) ?? null;

const changeSchedule = (method: 'pause' | 'resume' | 'trigger' | 'delete', done: string) => (key: string) =>
  withMonitors(async (monitors) => {
    await monitors[method](key);
    await print(`${key}: ${done}`);
  });

export const pause = changeSchedule(
  'pause',
  "paused. The runs that come due are left out, and a monitor's windows will need a backfill.",
);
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
