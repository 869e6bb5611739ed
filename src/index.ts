/**
 * LLM evaluations as typed Temporal workflow steps.
 *
 * ```ts
 * import { defineEvaluation, evaluate, exactMatch } from 'temporal-evals';
 *
 * const capitals = defineEvaluation({
 *   key: 'capitals',
 *   dataset: [{ input: 'France', expectedOutput: 'Paris' }],
 *   task: ({ input }) => askYourAgent(`What is the capital of ${input}?`),
 *   scorers: [exactMatch()],
 * });
 *
 * const { passed } = await evaluate(capitals);
 * ```
 *
 * @module
 */

export { defineEvaluation, type Evaluation, type EvaluationOptions } from './definitions/evaluation';
export { defineMonitor, type Monitor, type MonitorOptions } from './definitions/monitor';
export type { Definition } from './definitions/definition';

export { fromFile } from './datasets/from-file';
export type { Dataset } from './datasets/dataset';
export type { Row, RowInput } from './datasets/row';

export { conversation } from './conversations/conversation';
export { llm } from './models/llm';
export type { BatchApi, ChatMessage, Model, ModelReply, ModelRequest, ToolRequest } from './models/model';
export { openaiCompatible } from './models/openai-compatible';
export type { Task, TaskContext, Tool } from './models/task';
export { type WorkflowTask, workflowTask } from './agents/workflow-task';
export type { Usage } from './steps/usage';

export {
  choice,
  classification,
  contains,
  correctness,
  cost,
  exactMatch,
  groundedness,
  inputTokens,
  judge,
  latency,
  levenshtein,
  matchesSchema,
  metric,
  numericMatch,
  outputTokens,
  pairwise,
  type PairwiseOptions,
  regex,
  retrieval,
  scorer,
  type Scorer,
  type ScorerArgs,
  skip,
  tokenF1,
  toolCalls,
  toolCallsMatch,
} from './scorers';

export { elasticsearch } from './traces/elasticsearch';
export { workflowExecutions } from './agents/workflow-executions';
export type { Span, TraceSource } from './traces/source';
export type { Trace } from './traces/trace';

export { evaluate, type EvaluationResult } from './runner/evaluate';
export { evalsPlugin, type EvalsPluginOptions } from './worker/plugin';
export { EvalsClient } from './client/client';
export type { RunHandle } from './client/run-handle';
export type { RowResult } from './runs/row-result';
export type { GatedSummary as RunSummary } from './steps/comparison';
export type { RunProgress } from './steps/summary';

export { type Bundle, loadBundle } from './bundle/load-bundle';
export { compare } from './analysis/compare';
export type { Comparison } from './steps/comparison';

export { EvalsError } from './errors/errors';

// Inferred types hold these, so a project that emits declarations must be able to name them.
export type { Json, JsonObject } from './text/json';
export type { DatasetSource } from './datasets/dataset';
export type { TextRow } from './datasets/from-file';
export type { JsonRow } from './datasets/row';
export type { LlmTask } from './models/llm';
export type { BuiltIn } from './scorers/built-in';
