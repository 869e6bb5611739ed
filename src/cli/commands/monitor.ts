import ms from 'ms';
import { invalidInput } from '../../common/errors';
import { Catalog } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { Monitors } from '../../runtime/monitors';
import { DEFAULT_TASK_QUEUE } from '../../steps/inputs';
import { warnIfNoWorker } from '../run-deployed';
import { Session } from '../../runtime/session';
import { note, oneLine, print, printJson, table } from '../terminal';

const withMonitors = (use: (monitors: Monitors) => Promise<void>): Promise<void> =>
  Session.use(async (session) => use(new Monitors(await session.client(), DEFAULT_TASK_QUEUE)));

export async function apply(files: string[], { taskQueue }: { taskQueue: string }): Promise<void> {
  const defined = new Catalog(await loadDefinitions(files), 'These files').all('monitor');
  if (defined.length === 0) throw invalidInput(`There is no monitor in ${files.join(', ')}.`);
  await Session.use(async (session) => {
    const monitors = new Monitors(await session.client(), taskQueue);
    for (const monitor of defined) await print(`${monitor.key}: schedule ${await monitors.apply(monitor)}`);
    await warnIfNoWorker(session, taskQueue);
  });
}

export const list = ({ json }: { json?: boolean }): Promise<void> =>
  withMonitors(async (monitors) => {
    const schedules = await monitors.list();
    if (json) {
      for (const schedule of schedules) await printJson(schedule);
      return;
    }
    if (schedules.length === 0) {
      note('No monitor has a schedule.');
      return;
    }
    const lines = schedules.map(({ key, every, window, lag, paused, taskQueue, nextRunAt, lastRunId = '–' }) => [
      key,
      ...[every, window, lag].map(exactly),
      oneLine(taskQueue),
      paused ? 'paused' : (nextRunAt?.toISOString() ?? '–'),
      lastRunId,
    ]);
    await print(table(['Monitor', 'Every', 'Window', 'Lag', 'Task queue', 'Next run', 'Last run'], lines));
  });

/** `ms` rounds, and would show 90 seconds as 2m. */
const exactly = (millis: number): string =>
  ms(ms(millis) as ms.StringValue) === millis ? ms(millis) : `${millis / 1000}s`;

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
  withMonitors(async (monitors) => {
    const windows = await monitors.backfill(key, range);
    await print(
      `${key}: ${windows} ${windows === 1 ? 'window' : 'windows'} queued. To follow: temporal-evals list --key ${key}`,
    );
  });
