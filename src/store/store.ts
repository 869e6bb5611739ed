import { AnnotationStore } from './annotations';
import { BlobStore } from './blobs';
import { CacheStore } from './cache';
import { ClaimStore } from './claims';
import type { Database } from './database';
import { DeliveryStore } from './deliveries';
import { EvaluationStore } from './evaluations';
import { ExpiringCopyStore } from './expiring-copies';
import { CachedTraceStore, ForgottenTraceStore } from './forgotten-traces';
import { LeaseStore } from './leases';
import { ListedTraceStore } from './listed-traces';
import { defaultStoreLocation } from './location';
import { NOTE_OWNERS, Notes } from './notes';
import { ProviderBatchStore } from './provider-batches';
import { PublishingStore } from './publishing';
import { ResultStore } from './results';
import { RowEraser } from './row-eraser';
import { RowIdStore } from './row-ids';
import { RowStore } from './rows';
import { RunStore } from './runs';
import { holdDatabase } from './shared-database';
import { SpanStore } from './spans';
import { TraceScoreStore } from './trace-scores';
import { isSqlite, vacuum } from './vacuum';

/** One Temporal namespace's part of the database. */
export class Store {
  readonly evaluations;
  readonly runs;
  readonly rows;
  readonly rowIds;
  readonly rowEraser;
  readonly results;
  readonly leases;
  readonly cache;
  readonly claims;
  readonly providerBatches;
  readonly deliveries;
  readonly blobs;
  readonly spans;
  readonly traceScores;
  readonly forgottenTraces;
  readonly cachedTraces;
  readonly listedTraces;
  readonly expiringCopies;
  readonly publishing;
  readonly annotations;
  /** By the Temporal run id that a segment continued from: the first one that did. */
  readonly segments;
  /** By workflow id: the full text of the last failure of a step, which history may not hold. */
  readonly stepErrors;
  /** By run id: when it last served as a baseline. */
  readonly baselineUses;

  constructor(
    private readonly db: Database,
    readonly namespace: string,
    readonly close: () => Promise<void> = () => db.destroy(),
  ) {
    this.evaluations = new EvaluationStore(db, namespace);
    this.runs = new RunStore(db, namespace);
    this.rows = new RowStore(db, namespace);
    this.rowIds = new RowIdStore(db);
    this.rowEraser = new RowEraser(db, namespace);
    this.results = new ResultStore(db);
    this.leases = new LeaseStore(db, namespace);
    this.cache = new CacheStore(db, namespace);
    this.claims = new ClaimStore(db);
    this.providerBatches = new ProviderBatchStore(db);
    this.deliveries = new DeliveryStore(db);
    this.blobs = new BlobStore(db);
    this.spans = new SpanStore(db, namespace);
    this.traceScores = new TraceScoreStore(db, namespace);
    this.forgottenTraces = new ForgottenTraceStore(db, namespace);
    this.cachedTraces = new CachedTraceStore(db, namespace);
    this.listedTraces = new ListedTraceStore(db, namespace);
    this.expiringCopies = new ExpiringCopyStore(db, namespace);
    this.annotations = new AnnotationStore(db, namespace);
    this.publishing = new PublishingStore(db, namespace);
    this.segments = new Notes<string>(db, namespace, 'segments');
    this.stepErrors = new Notes<{ type: string; message: string }>(db, namespace, NOTE_OWNERS.stepErrors);
    this.baselineUses = new Notes<number>(db, namespace, NOTE_OWNERS.baselineUses);
  }

  static async open(namespace: string, location = defaultStoreLocation()): Promise<Store> {
    const { db, release } = await holdDatabase(location);
    return new Store(db, namespace, release);
  }

  backendState(runId: string): Notes {
    return new Notes(this.db, this.namespace, NOTE_OWNERS.backend(runId));
  }

  /** Clears what was deleted out of a SQLite store's files. Gives false for PostgreSQL, where that is left to its owner. */
  async vacuum(): Promise<boolean> {
    if (isSqlite(this.db)) await vacuum(this.db);
    return isSqlite(this.db);
  }
}
