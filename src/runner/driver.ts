import type { JudgedRun } from '../baselines/baselines';
import type { BundleLocation } from '../bundle/write-bundle';
import { type VariantRequest, variantRequests } from '../client/matrix';
import { keyOf, type RunRequest } from '../client/run-input';
import type { Session } from '../client/session';
import type { Definition } from '../definitions/definition';
import type { EvalsError } from '../errors/errors';
import { type ExportOptions, Exports, type RankedVariants, wantsExports } from '../exports/exports';
import { isLoaded, type RunRecord } from '../runs/run';
import type { RunSummary } from '../steps/summary';
import { type RunEnding, RunGroup, type Runner } from './run-group';

/** An evaluation's or a monitor's one run, or the runs of its variants. */
export interface Job extends RunRequest {
  key: string;
  variants?: VariantRequest[];
}

export function jobOf({ id, input }: RunRequest, matrix?: unknown): Job {
  const variants = matrix !== undefined && 'evaluation' in input ? variantRequests(id, input, matrix) : undefined;
  return { id, input, key: keyOf(input), variants };
}

export const runsOf = (job: Job): (Job | VariantRequest)[] => job.variants ?? [job];

export interface ConcludedRun extends JudgedRun {
  /** Whether its id named a run that had rows already. */
  continued: boolean;
  /** Set for a variant that could not begin. */
  refusal?: EvalsError;
  report?: BundleLocation;
}

/** What a command or `evaluate()` does at each stage of a job. */
export interface Observer {
  /** Before the start, for each run that will keep its rows and results. */
  onContinued?(run: RunRecord): void;
  /** Waits for the runs, and may cancel them. Giving nothing leaves them with no verdict and no export. */
  follow(runs: RunGroup): Promise<RunEnding[] | undefined>;
  /** Is called also when the run's bundle could not be written. */
  onConcluded?(run: ConcludedRun): Promise<void>;
  /** Having it asks for the variants to be ranked, also when nothing is exported. */
  onRanked?(ranked: RankedVariants): Promise<void>;
}

/** Takes jobs from their start to their verdict and exports, on whichever workers the runner stands for. */
export class Driver {
  private constructor(
    private readonly session: Session,
    private readonly exports: Exports,
    private readonly options: ExportOptions,
  ) {}

  /** Refuses what can be refused before any job starts. However `block` ends, the files about all jobs are written. */
  static async use<Value>(
    session: Session,
    jobs: Job[],
    options: ExportOptions,
    block: (driver: Driver) => Promise<Value>,
  ): Promise<Value> {
    const prepared = await Exports.prepare(session, options, jobs.flatMap(runsOf));
    try {
      return await block(new Driver(session, prepared, options));
    } finally {
      await prepared.finish();
    }
  }

  /** The definition for a worker of the command's own. It refuses a baseline with other scorers before any job starts. */
  guard(definition: Definition): Definition {
    return this.exports.baselines.guard(definition);
  }

  /** The baseline's evaluations that no job runs. */
  get dropped(): RunSummary[] {
    return this.exports.baselines.dropped;
  }

  /** Gives the job's runs in order, or none if the observer has left them. */
  async drive(job: Job, runner: Runner, observer: Observer): Promise<ConcludedRun[]> {
    const continued = await findContinued(this.session, job);
    for (const run of continued) observer.onContinued?.(run);

    const requests = runsOf(job).map((run) => this.exports.baselines.addTo(run, runner.isLocal));
    const endings = await observer.follow(new RunGroup(requests, runner));
    if (endings === undefined) return [];

    const runs: ConcludedRun[] = [];
    for (const { summary, refusal } of endings) {
      const judged = refusal === undefined ? await this.exports.add(summary) : this.exports.addRefused(summary);
      const run: ConcludedRun = { ...judged, refusal, continued: continued.some(({ id }) => id === summary.runId) };
      try {
        run.report = await this.exports.writeBundle(judged);
      } finally {
        // A full disk must not hide how the run went.
        await observer.onConcluded?.(run);
      }
      runs.push(run);
    }
    if (job.variants !== undefined && (observer.onRanked !== undefined || wantsExports(this.options))) {
      const ranked = await this.exports.rankVariants(job.key);
      await observer.onRanked?.(ranked);
    }
    return runs;
  }

  /** Counts in a job that an earlier process of this command drove. Runs other than `concludedIds` were refused. */
  async restore(job: Job, concludedIds: string[]): Promise<void> {
    for (const run of runsOf(job))
      await (concludedIds.includes(run.id) ? this.exports.addConcluded(run) : this.exports.addMissing(run));
    if (job.variants !== undefined) await this.exports.rankVariants(job.key);
  }
}

/** Those of a job's runs that exist and have rows. */
export async function findContinued(session: Session, job: Job): Promise<RunRecord[]> {
  const { runs } = await session.store();
  const found = await Promise.all(runsOf(job).map(({ id }) => runs.find(id)));
  return found.filter((run) => run !== undefined).filter(isLoaded);
}
