import { z } from 'zod';
import { comparisonOptions } from './comparison';
import { MAX_TRIALS } from './limits';
import { count } from './summary';

export const KEY_RULE =
  'must start with a-z or 0-9, go on with those or ".", "_" and "-", and have at most 128 characters';

export const key = z.string().regex(/^[a-z0-9][a-z0-9._-]{0,127}$/, KEY_RULE);

export const labels = z.record(z.string(), z.string());

const fieldValue = z.union([z.string(), z.number(), z.boolean()]);

export const rowChoice = z.object({
  only: z.array(z.string()).min(1).optional().describe('Takes the rows with these ids.'),
  where: z
    .record(z.string(), z.union([fieldValue, z.array(fieldValue).min(1)]))
    .optional()
    .describe('Takes the rows whose metadata field or variable of each name has that value, or one of those values.'),
  failedIn: z
    .string()
    .min(1)
    .optional()
    .describe("Takes the rows that failed or were errors in this run, or in a bundle's folder on the worker."),
  sample: count.min(1).optional().describe('Takes this many of them, in a fixed random order.'),
});
export type RowChoice = z.infer<typeof rowChoice>;

export const trials = count.min(1).max(MAX_TRIALS);

export const evaluationInput = z.strictObject({
  evaluation: key.describe("The evaluation's key."),
  params: z.record(z.string(), z.unknown()).optional(),
  rows: z.array(z.unknown()).optional().describe('Replaces the dataset. These rows do enter history.'),
  labels: labels.optional(),
  ...rowChoice.shape,
  limit: count.min(1).optional().describe('Takes the first rows only, of those that are chosen.'),
  cache: z
    .boolean()
    .optional()
    .describe("Turns the cache on or off. Default: as in the run's last pass, else as the definition says."),
  batchApi: z
    .union([z.boolean(), z.strictObject({ poll: z.union([z.number(), z.string()]).optional() })])
    .optional()
    .describe(
      "Turns providers' batch APIs on or off. Default: as in the run's last pass, else as the definition says.",
    ),
  stopEarly: z
    .boolean()
    .optional()
    .describe('Stops once the verdict is settled. Default: as the definition says, but not in a retry.'),
  trials: trials.optional().describe("Runs each row this often, in place of the definition's number."),
  baseline: z
    .string()
    .min(1)
    .optional()
    .describe(
      "Compares the run with this one: an id, `@latest`, `@latest:label=value` or a bundle's folder on the worker.",
    ),
  alpha: comparisonOptions.shape.alpha
    .unwrap()
    .optional()
    .describe('The significance level of the comparison, and of stopping early. Default: 0.05.'),
  minPaired: comparisonOptions.shape.minPaired
    .unwrap()
    .optional()
    .describe("The share of the baseline's rows that must pair. Default: 0.8."),
  allowChanged: z.boolean().optional().describe('Continues an existing run although its configuration changed.'),
  retry: z
    .boolean()
    .optional()
    .describe(
      'If the run exists, continues it with its own key, params, limit and labels, whatever this input says, and with its own baseline unless this names another.',
    ),
  rescore: z
    .union([z.strictObject({ runId: z.string() }), z.strictObject({ bundle: z.string() })])
    .optional()
    .describe("Takes rows and outputs from this run, or from a bundle's folder on the worker, and calls no task."),
  waitForSummaryMs: count.optional().describe('How long to wait for a remote backend to count every row.'),
});
export type EvaluationInput = z.infer<typeof evaluationInput>;

const time = z.iso.datetime({ offset: true });

export const monitorInput = z.strictObject({
  monitor: key.describe("The monitor's key."),
  window: z
    .strictObject({ from: time, to: time })
    .optional()
    .describe('Trace times. By default they follow from the scheduled time.'),
  labels: labels.optional(),
});
export type MonitorInput = z.infer<typeof monitorInput>;

/** Starts the id of the Temporal Schedule of a monitor or an evaluation. */
export const SCHEDULE_PREFIX = 'temporal-evals-monitor-';

/** The task queue of deployed workers, unless they name another. */
export const DEFAULT_TASK_QUEUE = 'temporal-evals';

/** Starts the name of a queue that lives only as long as one command or one `evaluate()` call. */
export const COMMAND_QUEUE_PREFIX = 'temporal-evals-command-';
export const isCommandQueue = (taskQueue: string): boolean => taskQueue.startsWith(COMMAND_QUEUE_PREFIX);

/** One line for all of a schema's complaints, each with its field. */
export function describeIssues({ issues }: { issues: readonly z.core.$ZodIssue[] }): string {
  return issues
    .slice(0, 5)
    .map(({ path, message }) => (path.length > 0 ? `${z.core.toDotPath(path)}: ${message}` : message))
    .join('; ');
}

export const PROGRESS_QUERY = 'progress';
