import { z } from 'zod';
import { usageTotals } from './usage';

export const count = z.int().nonnegative();

export const runStatus = z.enum(['running', 'completed', 'failed', 'cancelled']);
export type RunStatus = z.infer<typeof runStatus>;

export const rowStatus = z.enum(['passed', 'failed', 'error', 'skipped', 'pending']);
export type RowStatus = z.infer<typeof rowStatus>;

export const rowCounts = z.object({
  total: count,
  passed: count,
  failed: count,
  error: count,
  skipped: count,
  pending: count,
});
export type RowCounts = z.infer<typeof rowCounts>;

export const runFailure = z.object({ type: z.string(), message: z.string() });
export type RunFailure = z.infer<typeof runFailure>;

const chances = z.array(z.number().nullable()).optional();

export const DEFAULT_ALPHA = 0.05;

export const scorerSummary = z.object({
  name: z.string(),
  kind: z.enum(['scorer', 'judge', 'metric']),
  scored: count,
  errors: count.describe('Rows where it failed, or the task did.'),
  skipped: count,
  mean: z.number().nullable(),
  ci95: z.tuple([z.number(), z.number()]).nullable().describe('Wilson for 0/1 scores, else t.'),
  passRate: z.number().nullable().describe('Passed rows over all rows that it did not skip. Null for a metric.'),
  minPassRate: z.number().nullable().describe('The gate that applies. Null for a metric.'),
  passAt: chances.describe('With trials: item k − 1 is pass@k, the chance that any of k trials of a row passes.'),
  passAll: chances.describe('With trials: item k − 1 is pass^k, the chance that all of k trials pass.'),
  p50: z.number().nullable().optional().describe('For a metric: its median.'),
  p95: z.number().nullable().optional().describe('For a metric: its 95th percentile.'),
  maxMean: z.number().optional().describe("A metric's gate on `mean`."),
  maxP95: z.number().optional().describe("A metric's gate on `p95`."),
  pairwise: z
    .object({
      wins: count,
      losses: count.describe('An error counts as a loss.'),
      ties: count,
      inconsistent: count.describe('Rows in which the two orders gave different answers.'),
      longerWon: count.describe('Wins and losses in which the longer output won.'),
      p: z.number().describe('Of the two-sided binomial test of wins against losses.'),
    })
    .optional()
    .describe("For a pairwise judge. It counts the dataset's rows, each with all its trials."),
  alpha: z.number().optional().describe("A pairwise judge's gate: with more losses than wins, `p` must be over it."),
});
export type ScorerSummary = z.infer<typeof scorerSummary>;

export const windowSummary = z.object({
  from: z.iso.datetime(),
  to: z.iso.datetime(),
  sessions: z.literal(true).optional().describe('Set when its rows and these counts are of sessions.'),
  seen: count.describe('Traces in the window.'),
  filtered: count.describe('Traces left out: by the filter, as judge calls, or as forgotten.'),
  sampled: count,
  late: count.optional().describe('Sampled traces that came too late for an earlier window.'),
  alreadyScored: count.describe('Sampled traces that had every score before this pass.'),
  reused: z.record(z.string(), count).optional().describe('By scorer: the scores that other runs had made.'),
});
export type WindowSummary = z.infer<typeof windowSummary>;

const remoteSummary = z.object({
  url: z.string(),
  counts: z.object({ total: count, passed: count, failed: count, error: count, pending: count }),
  passed: z.boolean(),
  finished: z.boolean().describe('Whether the service has counted every row.'),
  reason: z.string().optional().describe('Why it has not passed.'),
});
export type RemoteSummary = z.infer<typeof remoteSummary>;

export const callCounts = z.object({
  made: count.describe('Model calls that were answered, and calls of `context.cached` that did their work.'),
  reused: count.describe('Calls that the cache or a rescored run spared.'),
  unanswered: count.optional().describe('Calls that were sent and may be billed, but timed out or were lost.'),
});

const costSummary = z.object({
  usd: z.number().nullable().describe('Dollars, for the calls that had a price. Null when none had.'),
  task: z.number().nullable(),
  user: z.number().nullable().optional().describe('The model that played the user. It is not in `task`.'),
  scorers: z.record(z.string(), z.number().nullable()).describe('By name, for those that made or reused a call.'),
  unpricedCalls: count.describe('Calls whose price is unknown, and so is not in `usd`.'),
});

export const batchWait = z.object({
  reason: z.string().describe('Completes "waiting for".'),
  since: z.iso.datetime(),
  batches: z.array(z.string()).describe("The providers' ids."),
});
export type BatchWait = z.infer<typeof batchWait>;

const stoppedEarly = z.object({
  rows: count.describe('The rows that settled the verdict.'),
  alpha: z.number().describe('The most that the chance of a wrong verdict can be. It is 0 for a certain one.'),
  reason: z.string(),
  outcome: z.enum(['passed', 'missed', 'regressed']),
  scorer: z.string().optional().describe('The scorer that failed the run.'),
});
export type StoppedEarly = z.infer<typeof stoppedEarly>;

export const runSummary = z.object({
  runId: z.string(),
  key: z.string(),
  status: runStatus,
  passed: z.boolean(),
  rows: rowCounts.extend({ persisted: count }),
  trials: count.optional().describe('How often each row ran, if more than once. `rows` then counts trials.'),
  flaky: count.optional().describe('With trials: the rows of which some trials passed and others did not.'),
  scorers: z.array(scorerSummary),
  usage: usageTotals.describe('Of tasks and judges, over every attempt.'),
  calls: callCounts.optional(),
  passCalls: callCounts.optional().describe('The calls of the latest pass alone.'),
  cost: costSummary.optional().describe('What this run paid, over every attempt.'),
  errors: z
    .array(z.object({ cause: z.string(), scorer: z.string().optional(), count, firstIndex: count }))
    .describe('The commonest causes first. Without `scorer`, the task failed.'),
  params: z.record(z.string(), z.unknown()).optional().describe("With the schema's defaults."),
  labels: z.record(z.string(), z.string()),
  edited: z
    .array(z.string())
    .optional()
    .describe('The code that changed between its passes, so that its rows come from more than one version.'),
  stoppedEarly: stoppedEarly.optional(),
  notStoppedEarly: z.string().optional().describe('Why a run that could have stopped early took every row.'),
  failure: runFailure.optional(),
  waiting: batchWait.optional().describe('Set while it has batches open at a provider, also if its command has ended.'),
  window: windowSummary.optional(),
  remote: remoteSummary.optional(),
});
export type RunSummary = z.infer<typeof runSummary>;

/** What the `progress` query gives. It counts the rows that the current pass has gone through. */
export interface RunProgress extends RowCounts {
  phase: 'loading' | 'evaluating' | 'finishing' | 'ended';
  /** Spent in this pass. */
  tokens: number;
  /** Dollars paid for those rows, in any pass. Absent while no call has had a price. */
  usd?: number;
  /** Set once a call has been made whose price is unknown. */
  unpriced?: boolean;
  /** Whether the run existed before this pass. */
  continued: boolean;
  /** Set while rows wait, as for an outage to end. Times are ISO. A provider's batch has `since`, and is asked for again at `until`. */
  waiting?: { rows: number; reason: string; until: string; since?: string };
}
