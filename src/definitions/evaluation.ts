import { z } from 'zod';
import type { Dataset } from '../datasets/dataset';
import type { JsonRow, RowInput } from '../datasets/row';
import { invalidDefinition } from '../errors/errors';
import { aFunction, type Duration, duration, parseOptions } from '../errors/options';
import type { Task, Tool } from '../models/task';
import { type ToolOption, withJsonSchema } from '../models/tool';
import { callerFile } from '../project-files/caller-file';
import { type Destination, takesAlerts } from '../publish/destination';
import type { RunReader } from '../runs/reader';
import type { Scorer } from '../scorers/types';
import { trials } from '../steps/inputs';
import { isRecord, type JsonObject } from '../text/json';
import { checkBackend } from './check-backend';
import { type CheckedRunOptions, defaultMaxOutage, ownerOf, type RunOptions, runOptions } from './run-options';
import { destinations, type Schedule, type ScheduleOptions, scheduleOptions } from './schedule';

type DatasetOption<Data extends RowInput, Params> =
  Dataset<Data> | ((params: Params) => Dataset<Data> | Promise<Dataset<Data>>);

export interface EvaluationOptions<Data extends RowInput, Output, Params, GivenParams> extends RunOptions {
  /** Checks the values of `--param` or of the workflow's input. They are recorded, so keep secrets out of them. */
  params?: z.ZodType<Params, GivenParams>;
  /** Optional, because rows passed at the start of a run replace it. */
  dataset?: DatasetOption<Data, NoInfer<Params>>;
  task: Task<Data, Output, NoInfer<Params>>;
  /** With none, a row passes when its task gives an output. */
  scorers?: Scorer<NoInfer<Output>, NoInfer<Data>, NoInfer<Params>>[];
  /** Runs each row this often, up to 200, to tell chance from skill. `--trials` replaces it. Default: 1. */
  trials?: number;
  /** Runs it on deployed workers at these times, with no cache, once `monitor apply` or `dev` has seen it. */
  schedule?: ScheduleOptions<NoInfer<GivenParams>>;
  /** Where the alerts of its scheduled runs go: `slack()` and `webhook()` from `temporal-evals/publish`. Default: nowhere. */
  publish?: readonly Destination[];
  /** Takes the rows in a fixed random order, and stops once the verdict is settled. Default: false. */
  stopEarly?: boolean;
  /** Handed to the task, by name. */
  tools?: Record<string, ToolOption>;
  /**
   * Reuses the replies of earlier runs for requests that are the same, or with `maxAge`, those that are no older.
   * `--cache` and `--no-cache` overrule it. Default: false.
   */
  cache?: boolean | { maxAge: Duration };
  /**
   * Sends the calls of `llm` and of judges through their provider's batch API, which costs half and may take a day.
   * `poll` is how often it asks for them: by default 5 seconds, growing to 5 minutes. `--batch-api` and `--no-batch-api`
   * overrule it. Default: false.
   */
  batchApi?: boolean | { poll?: Duration };
}

/** Made by {@link defineEvaluation}. */
export interface Evaluation<Data extends RowInput = RowInput, GivenParams = unknown> extends CheckedRunOptions {
  readonly kind: 'evaluation';
  /** Where it was defined. A dataset's relative path starts from here. */
  readonly file?: string;
  /** The file that the command line loaded it from, which may only export it. */
  readonly entryFile?: string;
  /** @internal Set by the command line: a hash of `entryFile` and of the project's files that it loads or reads. */
  readonly filesHash?: string;
  readonly params?: z.ZodType<unknown, GivenParams>;
  readonly dataset?: DatasetOption<Data, JsonObject>;
  readonly trials?: number;
  readonly stopEarly?: boolean;
  readonly schedule?: Schedule;
  readonly publish: readonly Destination[];
  readonly task: Task;
  readonly tools: Record<string, Tool>;
  readonly cache?: boolean | { maxAge: number };
  readonly batchApi?: z.output<typeof batchApiOption>;
  /** @internal The baselines that its worker's own process has opened, by name. Some lie in no store or folder. */
  readonly openedBaselines?: ReadonlyMap<string, RunReader>;
}

export const batchApiOption = z
  .union([z.boolean(), z.strictObject({ poll: duration.pipe(z.number().min(1).max(3_600_000)).optional() })], {
    error: "must be true, false or { poll: '1m' }, with at most an hour",
  })
  .optional();

const evaluationOptions = runOptions.extend({
  params: z
    .custom<z.ZodType>((value) => isRecord(value) && 'safeParse' in value, 'must be a zod schema, such as z.object({})')
    .optional(),
  dataset: z
    .custom(
      (value) => typeof value === 'function' || (typeof value === 'object' && value !== null),
      'must be an array of rows, an iterable, fromFile(path) or a function that gives one',
    )
    .optional(),
  trials: trials.optional(),
  stopEarly: z.boolean().optional(),
  schedule: scheduleOptions.optional(),
  publish: destinations.refine(
    (all) => all.every(takesAlerts),
    'takes slack() and webhook(). otlp() is for the traces of a monitor',
  ),
  task: aFunction,
  tools: z
    .record(
      z.string(),
      z.custom<ToolOption>(
        (value) => isRecord(value) && typeof value.execute === 'function',
        'must be a tool: { description, schema, execute }',
      ),
    )
    .transform((tools) =>
      Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, withJsonSchema(name, tool)])),
    )
    .default({}),
  cache: z
    .union([z.boolean(), z.strictObject({ maxAge: duration })], { error: "must be true, false or { maxAge: '7d' }" })
    .optional(),
  batchApi: batchApiOption,
});

/**
 * Defines an evaluation: a task to run on each row of a dataset, and scorers for its outputs.
 * Types flow from the dataset through the task to the scorers.
 */
export function defineEvaluation<
  Data extends RowInput = JsonRow,
  Output = unknown,
  Params = JsonObject,
  GivenParams = JsonObject,
>(options: EvaluationOptions<Data, Output, Params, GivenParams>): Evaluation<Data, GivenParams> {
  const owner = ownerOf('defineEvaluation', options);
  const checked = parseOptions(owner, evaluationOptions, options);
  checked.maxOutage ??= defaultMaxOutage(options);
  if (checked.publish.length > 0 && checked.schedule === undefined)
    throw invalidDefinition(
      `${owner}: only scheduled runs publish. Add a schedule, as in schedule: { cron: '0 3 * * *' }.`,
    );
  const task = checked.task as Task;
  checkBackend(owner, { ...checked, task });
  return { ...checked, task, kind: 'evaluation', file: callerFile(defineEvaluation) } as Evaluation<Data, GivenParams>;
}
