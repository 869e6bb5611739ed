import type { JsonObject } from '../common/json';
import type { EvaluationInput } from '../steps/inputs';
import type { RunFailure, RunStatus, RunSummary, WindowSummary } from '../steps/summary';
import type { RunConfig } from './config';
import type { EvidenceFile } from './result';
import type { RowResult } from './row-result';

/** What a run was asked to do, and where. */
export interface RunSpec {
  kind: 'evaluation' | 'monitor';
  config: RunConfig;
  /** As they were given, before the schema's defaults and transforms. */
  givenParams: JsonObject;
  labels: Record<string, string>;
  /** Set when it took the dataset's first rows only. */
  limit?: number;
  workflowId: string;
  taskQueue: string;
  /** The definition's file. */
  file?: string;
  /** The name of a backend other than the store. */
  backend?: string;
  rescore?: EvaluationInput['rescore'];
  window?: WindowSummary;
  /** The time that placed a monitor's first window. */
  scheduledAt?: string;
  /** Set when the process of the previous pass died: the first of the consecutive passes that ended so. */
  dyingSincePass?: number;
}

export interface RunRecord {
  id: string;
  /** Keys the run's rows and results in the store. */
  ref: string;
  key: string;
  status: RunStatus;
  pass: number;
  total: number;
  /** The id of the backend's run. */
  target?: string;
  evaluationVersion?: number;
  spec: RunSpec;
  failure?: RunFailure;
  /** As last fetched. */
  summary?: RunSummary;
  createdAt: number;
  updatedAt: number;
}

/** A run to read, whether it lies in the store or in a bundle. */
export interface RunReader {
  readonly config: RunConfig;
  readonly summary: RunSummary;
  /** In epoch milliseconds. */
  readonly startedAt: number;
  /** The definition's file. */
  readonly file?: string;
  /** Streams the rows in the dataset's order. */
  rows(): AsyncIterable<RowResult>;
  readEvidence(row: RowResult, file: EvidenceFile): Promise<Uint8Array>;
}
