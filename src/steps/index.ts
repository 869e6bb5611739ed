/** The step contracts, and `defineStep` for your own. This entry does no I/O, so workflows may import it. */
export {
  closeRun,
  compareRuns,
  createRun,
  evaluateRow,
  fetchSummary,
  loadRows,
  persistScores,
  publishEvents,
  reconcile,
  sampleTraces,
} from './contracts';
export type { Comparison } from './comparison';
export { defineStep, type ImplementedStep, type Step, type StepContext, type StepOptions } from './define-step';
export type { EvaluationInput, MonitorInput } from './inputs';
export type { RunProgress, RunSummary } from './summary';
