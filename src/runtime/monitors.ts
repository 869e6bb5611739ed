import { type Client, ScheduleAlreadyRunning, type ScheduleHandle, ScheduleNotFoundError } from '@temporalio/client';
import { evalsError, invalidInput } from '../common/errors';
import type { Monitor } from '../definitions/monitor';
import { describeSchedule, firingTimes, type MonitorSchedule, SCHEDULE_PREFIX } from './monitor-schedule';

const DAY_MS = 86_400_000;
/** A schedule holds no more windows than this while they wait for their turn. */
const MAX_BACKFILL_WINDOWS = 1000;

/** Manages the Temporal Schedules of monitors, by key. */
export class Monitors {
  constructor(
    private readonly client: Client,
    readonly taskQueue: string,
  ) {}

  /**
   * Creates the monitor's schedule, or updates it. A paused one stays paused.
   *
   * @param catchUpMs Windows that Temporal itself was down for are still run if they are no older. Default: 30 days.
   */
  async apply({ key, every, window, lag }: Monitor, catchUpMs = 30 * DAY_MS): Promise<'created' | 'updated'> {
    const schedule = {
      // The offset makes windows end on round times: an hourly one with a minute's lag runs at one minute past.
      spec: { intervals: [{ every, offset: offsetOf({ every, lag }) }] },
      action: {
        type: 'startWorkflow' as const,
        workflowType: 'runMonitor',
        workflowId: key,
        taskQueue: this.taskQueue,
        args: [{ monitor: key }],
        memo: { every, window, lag },
        staticSummary: key,
      },
      // Any other policy drops the windows that come due while a run is open.
      policies: { overlap: 'BUFFER_ALL' as const, catchupWindow: catchUpMs },
    };
    try {
      await this.client.schedule.create({ scheduleId: SCHEDULE_PREFIX + key, ...schedule });
      return 'created';
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      await this.use(key, (handle) => handle.update(({ state }) => ({ ...schedule, state })));
      return 'updated';
    }
  }

  /** Temporal may take a moment to list a new schedule. */
  async list(): Promise<MonitorSchedule[]> {
    const monitors: MonitorSchedule[] = [];
    for await (const { scheduleId } of this.client.schedule.list()) {
      if (!scheduleId.startsWith(SCHEDULE_PREFIX)) continue;
      try {
        monitors.push(await describeSchedule(this.client.schedule.getHandle(scheduleId)));
      } catch (error) {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      }
    }
    return monitors.sort((a, b) => a.key.localeCompare(b.key));
  }

  /** Windows that pass meanwhile are not run, and need a backfill. */
  pause(key: string): Promise<void> {
    return this.use(key, (handle) => handle.pause());
  }

  resume(key: string): Promise<void> {
    return this.use(key, (handle) => handle.unpause());
  }

  /** Runs the window that ends now, less the lag. */
  trigger(key: string): Promise<void> {
    return this.use(key, (handle) => handle.trigger('BUFFER_ALL'));
  }

  /** Its runs and scores stay in the store. */
  delete(key: string): Promise<void> {
    return this.use(key, (handle) => handle.delete());
  }

  /** Runs, one after another, the scheduled windows that cover the trace times [from, to). Gives their number. */
  backfill(key: string, { from, to }: { from: Date; to: Date }): Promise<number> {
    return this.use(key, async (handle) => {
      if (!(from < to)) throw invalidInput('A backfill needs a "from" that is before its "to".');
      const { window, lag } = await describeSchedule(handle);
      // A run at time t covers [t − lag − window, t − lag), and only one whose time has come can be queued.
      const candidates = { from: from.getTime() + lag, to: Math.min(to.getTime() + lag + window - 1, Date.now()) };
      const times: number[] = [];
      for await (const time of firingTimes(handle, candidates)) {
        times.push(time);
        if (time - lag >= to.getTime() || times.length > MAX_BACKFILL_WINDOWS) break;
      }
      const [first, last] = [times.at(0), times.at(-1)];
      if (first === undefined || last === undefined)
        throw invalidInput(`No window of "${key}" that has ended covers that time.`);
      if (times.length > MAX_BACKFILL_WINDOWS) {
        throw invalidInput(
          `That is more than the ${MAX_BACKFILL_WINDOWS} windows that one backfill takes. ` +
            `End it at ${new Date((times.at(-2) ?? last) - lag).toISOString()}, and go on from there with another.`,
        );
      }
      // Half a second early, because older servers leave out a backfill's start.
      await handle.backfill({ start: new Date(first - 500), end: new Date(last), overlap: 'BUFFER_ALL' });
      return times.length;
    });
  }

  private async use<Value>(key: string, action: (handle: ScheduleHandle) => Promise<Value>): Promise<Value> {
    try {
      return await action(this.client.schedule.getHandle(SCHEDULE_PREFIX + key));
    } catch (error) {
      if (!(error instanceof ScheduleNotFoundError)) throw error;
      throw evalsError(
        'UnknownKey',
        `The monitor "${key}" has no schedule. Create it with "temporal-evals monitor apply FILE".`,
      );
    }
  }
}

/** Schedules count in whole seconds. */
const offsetOf = ({ every, lag }: Pick<Monitor, 'every' | 'lag'>): number => (Math.ceil(lag / 1000) * 1000) % every;
