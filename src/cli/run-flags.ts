import type { Matrix } from '../runs/variants';
import type { EvaluationInput, RowChoice } from '../steps/inputs';
import type { OutputOptions } from './conclude';

export interface Selection {
  key?: string[];
  id?: string;
  label?: Record<string, string>;
}

export interface RunOptions extends Selection, RowChoice, OutputOptions {
  param?: Record<string, string>;
  matrix?: Matrix;
  limit?: number;
  trials?: number;
  stopEarly?: boolean;
  cache?: boolean;
  batchApi?: boolean;
  allowChanged?: boolean;
  waitForSummary?: number;
}

/** What the flags that `run` and `start` share put into a run's input. */
export function inputFromFlags(options: RunOptions): Omit<EvaluationInput, 'evaluation'> {
  const {
    label: labels,
    only,
    where,
    failedIn,
    limit,
    sample,
    stopEarly,
    trials,
    cache,
    batchApi,
    allowChanged,
    waitForSummary: waitForSummaryMs,
  } = options;
  return {
    labels,
    only,
    where,
    failedIn,
    limit,
    sample,
    stopEarly,
    trials,
    cache,
    batchApi,
    allowChanged,
    waitForSummaryMs,
  };
}
