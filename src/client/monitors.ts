import { type Client, ScheduleAlreadyRunning, type ScheduleHandle, ScheduleNotFoundError } from '@temporalio/client';
import type { Definition } from '../definitions/definition';
import type { Evaluation } from '../definitions/evaluation';
import type { Monitor } from '../definitions/monitor';
import { checkParams } from '../definitions/params';
import { evalsError, invalidDefinition, invalidInput } from '../errors/errors';
import { SCHEDULE_PREFIX } from '../steps/inputs';
import { type AnySchedule, describeSchedule, firingTimes } from './schedules';
import { stillRunning } from './start-run';
import { describeWorkflow } from './workflow-status';

const DAY_MS = 86_400_000;
/** A schedule holds no more windows than this while they wait for their turn. */
const MAX_BACKFILL_WINDOWS = 1000;

/** Manages the Temporal Schedules of monitors and evaluations, by key. */
export class Monitors {
  constructor(
    private readonly client: Client,
    readonly taskQueue: string,
  ) {}

  /**
   * Creates the definition's schedule, or updates it. A paused one stays paused.
   *
   * @param catchUpMs Runs that Temporal itself was down for are still run if they are no older. Default: 30 days.
   */
  async apply(definition: Definition, catchUpMs = 30 * DAY_MS): Promise<'created' | 'updated'> {
    const { key } = definition;
    const { spec, overlap, ...workflow } =
      definition.kind === 'evaluation' ? evaluationPlan(definition) : monitorPlan(definition);
    const schedule = {
      spec,
      action: {
        type: 'startWorkflow' as const,
        ...workflow,
        workflowId: key,
        taskQueue: this.taskQueue,
        staticSummary: key,
      },
      policies: { overlap, catchupWindow: catchUpMs },
    };
    try {
      await this.client.schedule.create({ scheduleId: SCHEDULE_PREFIX + key, ...schedule });
      return 'created';
    } catch (error) {
      // That is how the SDK passes on the server's refusal of a cron expression.
      if (error instanceof TypeError)
        throw invalidDefinition(`Temporal refuses the schedule of "${key}": ${error.message}`);
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
      await this.use(key, (handle) => handle.update(({ state }) => ({ ...schedule, state })));
      return 'updated';
    }
  }

  /** Temporal may take a moment to list a new schedule. */
  async list(): Promise<AnySchedule[]> {
    const monitors: AnySchedule[] = [];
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

  /** Runs that come due meanwhile are left out. A monitor's windows then need a backfill. */
  pause(key: string): Promise<void> {
    return this.use(key, (handle) => handle.pause());
  }

  resume(key: string): Promise<void> {
    return this.use(key, (handle) => handle.unpause());
  }

  /** Runs an evaluation now, unless its last run is still open, or a monitor's window that ends now, less the lag. */
  trigger(key: string): Promise<void> {
    return this.use(key, async (handle) => {
      const { kind, lastRunId } = await describeSchedule(handle);
      if (kind === 'monitor') return handle.trigger('BUFFER_ALL');
      if (lastRunId !== undefined && (await describeWorkflow(this.client, lastRunId))?.status.name === 'RUNNING')
        throw stillRunning(lastRunId);
      // The schedule may not have seen yet that the last run has ended, and would skip this one.
      return handle.trigger('BUFFER_ONE');
    });
  }

  /** Its runs and scores stay in the store. */
  delete(key: string): Promise<void> {
    return this.use(key, (handle) => handle.delete());
  }

  /** Runs, one after another, the scheduled windows that cover the trace times [from, to). Gives their number. */
  backfill(key: string, { from, to }: { from: Date; to: Date }): Promise<number> {
    return this.use(key, async (handle) => {
      if (!(from < to)) throw invalidInput('A backfill needs a "from" that is before its "to".');
      const schedule = await describeSchedule(handle);
      if (schedule.kind === 'evaluation')
        throw invalidInput(
          `"${key}" is an evaluation, which has no past to run. To run it now: temporal-evals monitor trigger ${key}`,
        );
      const { window, lag } = schedule;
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
      throw evalsError('UnknownKey', `"${key}" has no schedule. Create it with "temporal-evals monitor apply FILE".`);
    }
  }
}

const monitorPlan = ({ key, every, window, lag }: Monitor) => ({
  // The offset makes windows end on round times: an hourly one with a minute's lag runs at one minute past.
  spec: { intervals: [{ every, offset: offsetOf({ every, lag }) }] },
  // Any other policy drops the windows that come due while a run is open.
  overlap: 'BUFFER_ALL' as const,
  workflowType: 'runMonitor',
  args: [{ monitor: key }],
  memo: { every, window, lag },
});

function evaluationPlan(evaluation: Evaluation) {
  const { key, schedule } = evaluation;
  if (schedule === undefined)
    throw invalidInput(`"${key}" has no schedule. Give it one, as in schedule: { cron: '0 3 * * *' }.`);
  checkParams(evaluation, schedule.params ?? {});
  const { cron = '', timeZone, every } = schedule;
  return {
    spec: every === undefined ? { cronExpressions: [cron], timezone: timeZone } : { intervals: [{ every }] },
    // Runs that waited behind a slow one would all test the same code, each at full cost.
    overlap: 'SKIP' as const,
    workflowType: 'runEvaluation',
    args: [{ evaluation: key }],
    memo: { cron },
  };
}

/** Schedules count in whole seconds. */
const offsetOf = ({ every, lag }: Pick<Monitor, 'every' | 'lag'>): number => (Math.ceil(lag / 1000) * 1000) % every;
