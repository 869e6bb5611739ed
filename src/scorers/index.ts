export type { BuiltInOptions } from './built-in';
export { choice } from './choice';
export { classification } from './classification';
export { type BuiltInJudgeOptions, correctness, groundedness, judge, type JudgeOptions } from './judges';
export { matchesSchema } from './matches-schema';
export { type BuiltInMetricOptions, cost, inputTokens, latency, outputTokens, toolCalls } from './metrics';
export { numericMatch, type NumericMatchOptions } from './numeric-match';
export { pairwise, type PairwiseOptions } from './pairwise';
export { regex } from './regex';
export { retrieval } from './retrieval';
export {
  type CustomScorerOptions,
  metric,
  type MetricOptions,
  type MetricReturn,
  scorer,
  type ScorerOptions,
  skip,
} from './scorer';
export { levenshtein, tokenF1 } from './similarity';
export { contains, type ContainsOptions, exactMatch, type ExactMatchOptions, type TextOptions } from './text';
export { toolCallsMatch } from './tool-calls';
export type { Scorer, ScorerArgs, ScorerReturn, Skip, Verdict } from './types';
