/**
 * Workflow code. Add this line to your worker's workflow file:
 *
 * ```ts
 * export * from 'temporal-evals/workflows';
 * ```
 */
export { runEvaluation } from './run-evaluation';
export { runMonitor } from './run-monitor';
export { steps } from './steps';
