import { z } from 'zod';
import { count, DEFAULT_ALPHA, rowCounts, runSummary, scorerSummary } from './summary';

export const comparisonOptions = z.strictObject({
  alpha: z.number().gt(0).lt(1).default(DEFAULT_ALPHA).describe('The significance level.'),
  minPaired: z.number().min(0).max(1).default(0.8).describe("The share of the baseline's rows that must pair."),
});

const scorerComparison = z.object({
  name: z.string(),
  kind: z.enum(['scorer', 'judge', 'metric']),
  direction: z.enum(['higher', 'lower', 'neutral']),
  pairs: count,
  baseMean: z.number().nullable().describe('Over the pairs.'),
  candidateMean: z.number().nullable(),
  delta: z.number().describe('The mean of candidate − base.'),
  ci95: z
    .tuple([z.number(), z.number()])
    .nullable()
    .describe('The paired t interval of `delta`. Null if all pairs have the same difference.'),
  better: count.describe('For a metric with no direction, the pairs that rose.'),
  worse: count,
  test: z
    .enum(['mcnemar', 'sign-flip', 'wilcoxon', 'paired-t'])
    .describe('The last two are only in stored comparisons of earlier releases.'),
  p: z.number(),
  adjustedP: z.number().describe("After Holm's correction."),
  verdict: z.enum(['improved', 'regressed', 'unchanged']),
  onlyBase: count.optional().describe('Pairs that only the baseline scored. The candidate counts as 0 in them.'),
  onlyCandidate: count.optional().describe('Pairs that only the candidate scored.'),
  decidedBy: z
    .object({ of: z.enum(['passes', 'shared']), better: count, worse: count, adjustedP: z.number() })
    .optional()
    .describe('Set when another test gave the verdict: that of whether rows pass, or of the rows that both scored.'),
});
export type ScorerComparison = z.infer<typeof scorerComparison>;

const comparedRun = z.object({
  runId: z.string(),
  key: z.string(),
  rows: count,
  pending: count,
  refusal: z.string().optional().describe('Why a later pass of it could not begin.'),
});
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
    .describe("How many tests of scorers Holm's correction covers, with those of any other candidates."),
  notCompared: z.array(z.string()).describe('Scorers that are new, and metrics that are new, gone or changed.'),
  pairwise: z
    .array(scorerSummary)
    .optional()
    .describe("The candidate's pairwise judges that were against this baseline."),
  notJudged: z.array(z.string()).optional().describe('Its pairwise judges that had another baseline, or none.'),
  unpaired: z
    .object({ base: count, candidate: count, baseIds: ids, candidateIds: ids })
    .describe('Rows that only one of the runs has.'),
  flipped: z
    .object({ worse: count, better: count, worseIds: ids, betterIds: ids })
    .describe('Rows that stopped passing a scorer, and other rows that began to pass one.'),
  newRows: z
    .object({ rows: rowCounts, scorers: z.array(scorerSummary), failedIds: ids, unscored: count.optional() })
    .optional()
    .describe(
      'How the rows did that only the candidate has, and the `unscored` ones that the baseline has no score for. `minPassRate` is set where a gate applies to them.',
    ),
  failureKinds: z
    .array(z.object({ label: z.string().nullable(), base: count, candidate: count }))
    .optional()
    .describe(
      "Failures by label in the rows that both scored, from the kind that grew most. A workflow's result has none.",
    ),
  edited: z.array(z.string()).optional().describe('Which of `tools` and `maxTurns` differ between the runs.'),
});
export type Comparison = z.infer<typeof comparison>;

export const gatedSummary = runSummary.extend({
  comparison: comparison.optional().describe('With its baseline, which `passed` covers.'),
  notComparable: z.string().optional().describe('Why it could not be compared with its baseline, and so is no pass.'),
});
/** A run's summary, with the outcome of its baseline if it had one. */
export type GatedSummary = z.infer<typeof gatedSummary>;

/**
 * A copy for history or a run's record, in which each list of row ids stops at `most`. The counts stay whole. It has no
 * labels, since a scorer may take them from a row, and neither place can be erased.
 */
export function withFirstIds({ failureKinds, ...whole }: Comparison, most: number): Comparison {
  const { unpaired, flipped, newRows } = whole;
  const first = (list: string[]): string[] => list.slice(0, most);
  return {
    ...whole,
    unpaired: { ...unpaired, baseIds: first(unpaired.baseIds), candidateIds: first(unpaired.candidateIds) },
    flipped: { ...flipped, worseIds: first(flipped.worseIds), betterIds: first(flipped.betterIds) },
    ...(newRows && { newRows: { ...newRows, failedIds: first(newRows.failedIds) } }),
  };
}
