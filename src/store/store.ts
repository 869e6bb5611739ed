import { resolve } from 'node:path';
import { BlobStore } from './blobs';
import type { Database } from './database';
import { DeliveryStore } from './deliveries';
import { EvaluationStore } from './evaluations';
import { Notes } from './notes';
import { ResultStore } from './results';
import { RowStore } from './rows';
import { RunStore } from './runs';
import { SpanStore } from './spans';
import { TraceScoreStore } from './trace-scores';

/** Holds the SQLite store and the state of `dev`, in the working folder. */
export const STATE_FOLDER = '.evals';

/** `EVALS_DATABASE_URL`, else SQLite under `.evals/`. */
export function defaultStoreLocation(): string {
  const url = process.env.EVALS_DATABASE_URL?.trim() ?? '';
  return url === '' ? resolve(STATE_FOLDER, 'evals.db') : url;
}

/** The sign of life of a command that runs a worker of its own. */
export interface CommandLease {
  host: string;
  pid: number;
  seenAt: number;
}

/** One Temporal namespace's part of the database. */
export class Store {
  readonly evaluations;
  readonly runs;
  readonly rows;
  readonly results;
  readonly deliveries;
  readonly blobs;
  readonly spans;
  readonly traceScores;
  /** By the Temporal run id that a segment continued from: the first one that did. */
  readonly segments;
  /** By task queue. */
  readonly commands;
  /** By workflow id: the full text of the last failure of a step, which history may not hold. */
  readonly stepErrors;

  constructor(
    private readonly db: Database,
    readonly namespace: string,
  ) {
    this.evaluations = new EvaluationStore(db, namespace);
    this.runs = new RunStore(db, namespace);
    this.rows = new RowStore(db, namespace);
    this.results = new ResultStore(db);
    this.deliveries = new DeliveryStore(db);
    this.blobs = new BlobStore(db);
    this.spans = new SpanStore(db, namespace);
    this.traceScores = new TraceScoreStore(db, namespace);
    this.segments = new Notes<string>(db, namespace, 'segments');
    this.commands = new Notes<CommandLease>(db, namespace, 'commands');
    this.stepErrors = new Notes<{ type: string; message: string }>(db, namespace, 'step-errors');
  }

  backendState(runId: string): Notes {
    return new Notes(this.db, this.namespace, `backend:${runId}`);
  }
}
