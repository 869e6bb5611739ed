import { z } from 'zod';
import { count, rowCounts, scorerSummary } from './summary';

export const comparisonOptions = z.strictObject({
  alpha: z.number().gt(0).lt(1).default(0.05).describe('The significance level.'),
  minPaired: z.number().min(0).max(1).default(0.8).describe("The share of the baseline's rows that must pair."),
});

export const scorerComparison = z.object({
  name: z.string(),
  kind: z.enum(['scorer', 'judge', 'metric']),
  direction: z.enum(['higher', 'lower', 'neutral']),
  pairs: count,
  baseMean: z.number().nullable().describe('Over the pairs.'),
  candidateMean: z.number().nullable(),
  delta: z.number().describe('The mean of candidate − base.'),
  ci95: z.tuple([z.number(), z.number()]).nullable().describe('The paired t interval of `delta`.'),
  better: count.describe('For a metric with no direction, the pairs that rose.'),
  worse: count,
  test: z.enum(['mcnemar', 'wilcoxon', 'paired-t']),
  p: z.number(),
  adjustedP: z.number().describe("After Holm's correction."),
  verdict: z.enum(['improved', 'regressed', 'unchanged']),
});
export type ScorerComparison = z.infer<typeof scorerComparison>;

const comparedRun = z.object({ runId: z.string(), key: z.string(), rows: count, pending: count });
const ids = z.array(z.string());

export const comparison = z.object({
  base: comparedRun,
  candidate: comparedRun,
  passed: z
    .boolean()
    .describe(
      'Whether the candidate is finished, no scorer regressed and its new rows meet their gates. Metrics have no say.',
    ),
  alpha: z.number(),
  paired: count,
  scorers: z.array(scorerComparison),
  correctedTests: count
    .optional()
    .describe("With several candidates: how many tests of scorers Holm's correction covers, those of the others too."),
  notCompared: z.array(z.string()).describe('Scorers that are new, and metrics that are new, gone or changed.'),
  unpaired: z
    .object({ base: count, candidate: count, baseIds: ids, candidateIds: ids })
    .describe('Rows that only one of the runs has.'),
  flipped: z
    .object({ worse: count, better: count, worseIds: ids, betterIds: ids })
    .describe('Rows that stopped passing a scorer, and other rows that began to pass one.'),
  newRows: z
    .object({ rows: rowCounts, scorers: z.array(scorerSummary), failedIds: ids })
    .optional()
    .describe('How the rows did that only the candidate has. `minPassRate` is set where a gate applies to them.'),
  edited: z
    .array(z.string())
    .optional()
    .describe('Scorers and tools that differ between the runs although no version says so.'),
});
export type Comparison = z.infer<typeof comparison>;

/** A copy in which each list of row ids stops at `most`. The counts stay whole. */
export function withFirstIds(whole: Comparison, most: number): Comparison {
  const { unpaired, flipped, newRows } = whole;
  const first = (list: string[]): string[] => list.slice(0, most);
  return {
    ...whole,
    unpaired: { ...unpaired, baseIds: first(unpaired.baseIds), candidateIds: first(unpaired.candidateIds) },
    flipped: { ...flipped, worseIds: first(flipped.worseIds), betterIds: first(flipped.betterIds) },
    ...(newRows && { newRows: { ...newRows, failedIds: first(newRows.failedIds) } }),
  };
}
