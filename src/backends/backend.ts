import type { Dataset } from '../datasets/dataset';
import type { Row, RowInput } from '../datasets/row';
import type { TemplateRules } from '../datasets/template';
import type { Task, Tool } from '../models/task';
import type { RunConfig } from '../runs/config';
import type { RowResult } from '../runs/row-result';
import type { Scorer } from '../scorers/types';
import type { RemoteSummary, RunStatus, RunSummary } from '../steps/summary';
import type { Json } from '../text/json';

/** The code of a definition. A monitor has only scorers. */
export interface Parts {
  readonly task?: Task;
  readonly tools?: Record<string, Tool>;
  readonly scorers: Scorer[];
}

/** A tool or a scorer that lacks something until the backend of this name has bound it. */
export interface Unbound {
  readonly needsBackend: string;
}

export interface BackendContext {
  runId: string;
  /** The Temporal run id. A step's attempts share it; an operator's retry or reset has another. */
  execution: string;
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

/** How a run came by its rows. */
export interface Loading {
  /** Set when they have just been read, and are the whole of this dataset. */
  dataset?: Dataset<RowInput>;
  /** Set when the run existed already. */
  continued?: { allowChanged: boolean };
}

/**
 * A service that gets a run beside the store. From `reconcile` on, each method is called from the step of the same
 * name, and again when that step is retried; errors go through the retry allow-list.
 */
export interface Backend {
  readonly name: string;
  /** How long a run waits for the service to count every row, unless its input says otherwise. */
  readonly waitForSummaryMs?: number;
  /** Set if the service renders prompts and rows too, so that both sides read them alike. */
  readonly templateRules?: TemplateRules;
  /** Says why the service cannot take a definition, when that is defined. */
  findProblem?(parts: Parts): string | undefined;
  /** Throws for a row that the service would refuse. */
  checkRow?(row: Row, dataset?: Loading['dataset']): void;
  /** Called before every pass, once the rows are checked. It must create nothing, and no run is recorded if it throws. */
  prepare?(context: BackendContext & Loading, parts: Parts): Promise<void>;
  /** Gives the parts that this run uses in place of the definition's, from what `prepare` has kept in `state`. */
  bind?(context: BackendContext, parts: Parts): Promise<Partial<Parts>>;
  reconcile(context: RunContext): Promise<void>;
  /** Gives the id of the service's run. A new id makes every row count as undelivered. */
  createRun(context: RunContext & { pass: number }): Promise<string>;
  /** Resolves once the service has acknowledged the rows. */
  persistScores(context: RunContext, rows: RowResult[]): Promise<void>;
  fetchSummary(context: RunContext, local: RunSummary): Promise<RemoteSummary>;
  closeRun(context: RunContext, status: RunStatus): Promise<void>;
}
