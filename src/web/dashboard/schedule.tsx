import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { Monitors } from '../../client/monitors';
import { type AnySchedule, findSchedule, timingText } from '../../client/schedules';
import { hasPollers } from '../../client/workflow-status';
import type { Fact } from '../../report/html/page';
import { formatTime } from '../../report/wording';
import { DEFAULT_TASK_QUEUE, SCHEDULE_PREFIX } from '../../steps/inputs';
import { formatAge } from '../../text/duration';
import type { Site } from './site';

/** The store has most of what a page shows, so it does not wait long for Temporal. */
const TEMPORAL_WAIT_MS = 3000;

/** `unknown` when Temporal could not be asked. */
export type ScheduleStatus<Schedule = AnySchedule> = (Schedule & { hasWorker: boolean }) | 'none' | 'unknown';

/** Gives `undefined` if no server is known, or if it fails to answer in time. */
function askTemporal<Value>(site: Site, ask: (client: Client) => Promise<Value>): Promise<Value | undefined> {
  const answer = site
    .findClient()
    .then((client) => client?.withDeadline(Date.now() + TEMPORAL_WAIT_MS, () => ask(client)))
    .catch(() => undefined);
  return Promise.race([answer, sleep(TEMPORAL_WAIT_MS, undefined, { ref: false })]);
}

export const listSchedules = async (site: Site): Promise<AnySchedule[]> =>
  (await askTemporal(site, (client) => new Monitors(client, DEFAULT_TASK_QUEUE).list())) ?? [];

export async function readSchedule<Kind extends AnySchedule['kind']>(site: Site, kind: Kind, key: string) {
  const status = await askTemporal(site, async (client): Promise<ScheduleStatus> => {
    const schedule = await findSchedule(client, key);
    return schedule?.kind === kind ? { ...schedule, hasWorker: await hasPollers(client, schedule.taskQueue) } : 'none';
  });
  return (status ?? 'unknown') as ScheduleStatus<Extract<AnySchedule, { kind: Kind }>>;
}

export function scheduleFacts(site: Site, schedule: ScheduleStatus, now: number): Fact[] {
  if (schedule === 'none') return [['Schedule', 'none']];
  if (schedule === 'unknown') return [['Schedule', 'unknown, as Temporal cannot be reached']];
  const { key, paused, nextRunAt } = schedule;
  const next = nextRunAt?.getTime();
  const url = site.temporalUrl('schedules', SCHEDULE_PREFIX + key);
  return [
    ['Schedule', `${paused ? 'paused' : 'active'}, ${timingText(schedule)}`],
    ['Next run', next === undefined ? 'none' : `${formatTime(next)} UTC, ${formatAge(now - next)}`],
    ['Temporal', url && <a href={url}>Open the schedule</a>],
  ];
}
