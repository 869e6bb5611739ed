import {
  type Client,
  NamespaceNotFoundError,
  type ScheduleDescription,
  type ScheduleHandle,
  ScheduleNotFoundError,
  ServiceError,
} from '@temporalio/client';
import { millisOf, timestampOf } from '../activities/describe-firing';
import type { Monitor } from '../definitions/monitor';
import { evalsError } from '../errors/errors';
import type { TimeRange } from '../runs/window';
import { SCHEDULE_PREFIX } from '../steps/inputs';
import { formatDuration } from '../text/duration';

type Timing = Pick<Monitor, 'every' | 'window' | 'lag'>;

/** What Temporal has now of any schedule. */
interface ScheduleState {
  key: string;
  paused: boolean;
  taskQueue: string;
  nextRunAt?: Date;
  lastRunId?: string;
}

/** A monitor's schedule. Durations are milliseconds. */
export interface MonitorSchedule extends ScheduleState, Timing {
  kind: 'monitor';
  /** As Temporal has it now. If it was changed there to a calendar, the longest wait between its next runs. */
  every: number;
}

/** An evaluation's schedule. It has `cron`, as it was applied, or `every`. */
export interface EvaluationSchedule extends ScheduleState {
  kind: 'evaluation';
  cron?: string;
  timeZone?: string;
  every?: number;
  /** How many runs have been left out, because the one before was still open. */
  skippedRuns: number;
}

export type AnySchedule = MonitorSchedule | EvaluationSchedule;

/** As in `every 15m`, or `0 3 * * * (Europe/Paris)`. */
export function timingText(schedule: AnySchedule): string {
  if (schedule.every !== undefined) return `every ${formatDuration(schedule.every)}`;
  const { cron = 'as edited in Temporal', timeZone = 'UTC' } = schedule as EvaluationSchedule;
  return `${cron} (${timeZone})`;
}

export async function findSchedule(client: Client, key: string): Promise<AnySchedule | undefined> {
  try {
    return await describeSchedule(client.schedule.getHandle(SCHEDULE_PREFIX + key));
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}

export async function describeSchedule(handle: ScheduleHandle): Promise<AnySchedule> {
  try {
    return toSchedule(await handle.describe());
  } catch (error) {
    // The SDK wraps all that the server or the connection can do, so the rest comes from decoding.
    if ([ServiceError, ScheduleNotFoundError, NamespaceNotFoundError].some((type) => error instanceof type))
      throw error;
    throw evalsError(
      'InvalidInput',
      `The schedule "${handle.scheduleId}" cannot be decoded. If it was made with a data converter, use an EvalsClient whose client has that one.`,
      { cause: error },
    );
  }
}

function toSchedule(description: ScheduleDescription): AnySchedule {
  const { scheduleId, action, spec, state, info } = description;
  const common = {
    key: scheduleId.slice(SCHEDULE_PREFIX.length),
    paused: state.paused,
    taskQueue: action.taskQueue,
    nextRunAt: state.paused ? undefined : info.nextActionTimes[0],
    lastRunId: info.recentActions.at(-1)?.action.workflow.workflowId,
  };
  if (action.workflowType === 'runMonitor') {
    const { every, window, lag } = action.memo as Timing;
    return { ...common, kind: 'monitor', every: intervalOf(description) ?? every, window, lag };
  }
  // Temporal turns a cron expression into a calendar, and keeps no copy of it.
  const { cron } = (action.memo ?? {}) as Pick<EvaluationSchedule, 'cron'>;
  const timing = spec.calendars?.length
    ? { cron, timeZone: spec.timezone || undefined }
    : { every: intervalOf(description) };
  return { ...common, kind: 'evaluation', ...timing, skippedRuns: info.numActionsSkippedOverlap };
}

function intervalOf({ spec: { intervals = [], calendars = [] }, info }: ScheduleDescription): number | undefined {
  if (intervals.length === 1 && calendars.length === 0) return intervals[0]?.every;
  const times = info.nextActionTimes.map((time) => time.getTime());
  const waits = times.slice(1).map((time, position) => time - (times[position] ?? time));
  return waits.length === 0 ? undefined : Math.max(...waits);
}

/** The times in (from, to] at which the schedule fires. Temporal gives them, so any edit that was made there counts. */
export async function* firingTimes({ client, scheduleId }: ScheduleHandle, range: TimeRange): AsyncIterable<number> {
  let after: number | undefined = range.from;
  while (after !== undefined && after < range.to) {
    const page = await client.workflowService.listScheduleMatchingTimes({
      namespace: client.options.namespace,
      scheduleId,
      startTime: timestampOf(after),
      endTime: timestampOf(range.to),
    });
    const times: number[] = page.startTime.map(millisOf);
    yield* times;
    after = times.at(-1);
  }
}

/** A warning, if the schedule's windows do not meet. */
export function gapWarning({ key, every, window }: Timing & { key: string }): string | undefined {
  if (every <= window) return undefined;
  return (
    `The windows of "${key}" leave gaps: its runs are up to ${formatDuration(every)} apart, and each covers ` +
    `${formatDuration(window)}. Traces in between are never scored, even by a backfill. ` +
    'Apply the monitor again, with a window that is no shorter than its interval.'
  );
}
