import type { Json } from '../common/json';
import type { Row } from '../datasets/row';
import type { RunConfig } from '../runs/config';
import type { RowResult } from '../runs/row-result';
import type { RemoteSummary, RunStatus } from '../steps/summary';

export interface BackendContext {
  runId: string;
  config: RunConfig;
  signal: AbortSignal;
  /** Values that the backend keeps with the run. They outlive attempts, passes and workers. */
  state: {
    get(name: string): Promise<Json | undefined>;
    set(name: string, value: Json): Promise<void>;
  };
}

export interface RunContext extends BackendContext {
  /** The run's rows as they were snapshotted, unrendered. */
  rows(): AsyncIterable<Row>;
  total: number;
}

/**
 * A service that gets a run beside the store. Each method is called from the step of the same name, and again
 * when that step is retried; errors go through the retry allow-list.
 */
export interface Backend {
  readonly name: string;
  /** How long a run waits for the service to count every row, unless its input says otherwise. */
  readonly waitForSummaryMs?: number;
  /** Called by loadRows before it reads any row. It must create nothing. */
  prepare?(context: BackendContext): Promise<void>;
  /** Throws for a row that the service would refuse. */
  checkRow?(row: Row): void;
  reconcile(context: RunContext): Promise<void>;
  /**
   * Gives the id of the service's run. A new id makes every row count as undelivered.
   * `deliveredErrors` tells whether the current one has got errors that this pass will redo.
   */
  createRun(context: RunContext & { pass: number; deliveredErrors: boolean }): Promise<string>;
  /** Resolves once the service has acknowledged the rows. */
  persistScores(context: RunContext, rows: RowResult[]): Promise<void>;
  fetchSummary(context: RunContext): Promise<RemoteSummary>;
  closeRun(context: RunContext, status: RunStatus): Promise<void>;
}
