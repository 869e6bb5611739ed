import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Row } from '../../datasets/row';
import { evalsError } from '../../errors/errors';
import type { Limits, RowEnding } from '../../runs/pass';
import type { Result, Slots } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import type { PassReport } from '../../steps/contracts';
import type { Answer, Exchange, Grant, Release } from '../../store/ledger';
import { isStoreError } from '../../store/database';
import { holderName, RENEW_MS, Term } from '../../store/leases';
import { rangesOf } from '../../store/pages';
import type { ResultWrite } from '../../store/result-writer';
import type { Store } from '../../store/store';
import { classify } from '../allow-list';
import { abortReason, RowAbort } from './abort';

/** How long a result that was paid for waits in memory for a lost store. */
const STORE_PATIENCE_MS = 60_000;
/** How often a holder that has room asks again. */
const POLL_MS = 250;
/** A batch with nothing to do for longer than this ends, and the workflow sleeps in its place. */
const IDLE_MS = 2000;

export const NOT_STARTED: RowEnding = { status: 'pending', worked: false };

/** A row that this holder may pay for, as it was stored when the claim began. */
export interface Claim extends Grant {
  row: Row;
  slots: Slots;
  controller: RowAbort;
  /** The commits of its results that nobody has waited for. */
  unsaved: Set<Promise<void>>;
}

/** Why an `evaluateRow` gets no claim. With no `dueInMs`, the pass has halted. */
export interface Refusal {
  dueInMs?: number;
}

interface Waiter {
  /** Absent for a batch, which takes any row. */
  index?: number;
  signal: AbortSignal;
  resolve: (answer: Claim | Refusal) => void;
  reject: (error: unknown) => void;
}

/** What goes into the next commit, and those who wait for it. */
class Commit {
  readonly results: ResultWrite[] = [];
  readonly releases: Release[] = [];
  readonly lastAttempts: number[] = [];
  resolve!: () => void;
  reject!: (error: unknown) => void;
  readonly done = new Promise<void>((resolve, reject) => Object.assign(this, { resolve, reject }));

  get size(): number {
    return this.results.length + this.releases.length;
  }
}

/** Repeats a query while the store is away. Failing the activity instead would throw away what was paid for. */
export async function patiently<Value>(query: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
  const deadline = Date.now() + STORE_PATIENCE_MS;
  for (;;) {
    try {
      return await query();
    } catch (error) {
      if (!isStoreError(error) || !classify(error).retryable || Date.now() > deadline) throw error;
      await sleep(250, undefined, { signal });
    }
  }
}

export const supersededPass = ({ id }: Pick<RunRecord, 'id'>): Error =>
  evalsError('PassSuperseded', `A later pass has taken over run "${id}".`);

/**
 * One worker's claims in one pass of a run. All of its rows' results, releases and requests share its commits, of
 * which one is under way at a time.
 */
export class Holder {
  /** As of the last exchange. */
  report?: PassReport;
  isSuperseded = false;
  private readonly name = holderName();
  private readonly claims = new Map<number, Claim>();
  private readonly waiters = new Set<Waiter>();
  private next?: Commit;
  private isCommitting = false;
  private timer?: NodeJS.Timeout;
  private term = new Term(0);
  private renewedAt = -Infinity;
  private storeAwayAt = -Infinity;

  constructor(
    private readonly store: Store,
    private readonly run: RunRecord,
    private readonly limits: Limits,
  ) {}

  get isIdle(): boolean {
    return this.claims.size + this.waiters.size === 0 && !this.isCommitting;
  }

  /** Waits for a claim on this row, or else on any. An abort ends the wait with a refusal. */
  claim(signal: AbortSignal, index?: number): Promise<Claim | Refusal> {
    return new Promise((resolve, reject) => {
      this.waiters.add({ index, signal, resolve, reject });
      this.nextCommit();
    });
  }

  /** Whether a call may be paid for now: the claim has not run out, and the row's earlier results are stored. */
  isGood(claim: Claim): boolean {
    return claim.unsaved.size === 0 && this.term.isRunning && this.holds(claim) && !this.isSuperseded;
  }

  /** Waits until the claim is good or lost. It renews only if the holder has been silent for most of its lease. */
  async makeGood(claim: Claim): Promise<boolean> {
    while (!this.isGood(claim)) {
      if (!this.holds(claim) || this.isSuperseded) return false;
      const [commit = this.refresh()] = claim.unsaved;
      await commit;
      claim.unsaved.delete(commit);
    }
    return true;
  }

  holds(claim: Claim): boolean {
    return this.claims.get(claim.index) === claim;
  }

  /** Checkpoints a result. That needs no claim: a late reply fills an empty slot. */
  commit(write: ResultWrite): Promise<void> {
    const commit = this.nextCommit();
    commit.results.push(write);
    return commit.done;
  }

  /** Records that the row is about to run alone, so that a death now is its last. */
  markLastAttempt({ index }: Claim): Promise<void> {
    const commit = this.nextCommit();
    commit.lastAttempts.push(index);
    return commit.done;
  }

  /**
   * Gives up a claim, and tells whether it still held. A row that is still pending is parked. The ending is stored with
   * the row's last results or after them, so that no row is counted without its scores.
   */
  async release(claim: Claim, ending: RowEnding): Promise<boolean> {
    try {
      for (const commit of claim.unsaved) if (commit !== this.next?.done) await commit;
    } catch (error) {
      this.queueRelease(claim, NOT_STARTED);
      throw error;
    }
    const wasHeld = this.queueRelease(claim, ending);
    await this.refresh();
    return wasHeld;
  }

  /** Brings the claims and the report up to date. */
  refresh(): Promise<void> {
    return this.nextCommit().done;
  }

  private queueRelease(claim: Claim, ending: RowEnding): boolean {
    if (!this.holds(claim)) return false;
    this.nextCommit().releases.push({ index: claim.index, ending });
    return this.claims.delete(claim.index);
  }

  private nextCommit(): Commit {
    if (this.next === undefined) {
      this.next = new Commit();
      this.next.done.catch(() => undefined);
      if (!this.isCommitting) void this.commitAll();
    }
    return this.next;
  }

  private async commitAll(): Promise<void> {
    this.isCommitting = true;
    for (let commit = this.next; commit !== undefined; commit = this.next) {
      // SQLite answers at once, so rows share a commit only if it waits for as long as more of them keep coming.
      for (let size = -1; size < commit.size;) {
        size = commit.size;
        await nextTurn();
      }
      this.next = undefined;
      await this.exchange(commit).then(commit.resolve, (error: unknown) => {
        commit.reject(error);
        for (const waiter of this.waiters) waiter.reject(error);
        this.waiters.clear();
      });
    }
    this.isCommitting = false;
    clearTimeout(this.timer);
    if (!this.isIdle) this.timer = setTimeout(() => this.nextCommit(), this.waiters.size > 0 ? POLL_MS : RENEW_MS);
  }

  private async exchange({ results, releases, lastAttempts }: Commit): Promise<void> {
    const { store, run, limits, name: holder } = this;
    const waiters = [...this.waiters].filter(({ signal }) => !signal.aborted);
    const room = waiters.filter(({ index }) => index === undefined).length;
    const asked = waiters.flatMap(({ index }) => (index === undefined || this.claims.has(index) ? [] : index));
    const request: Exchange = { run, limits, holder, results, releases, lastAttempts, room, asked };
    const answer = await patiently(async () => {
      const [term, now] = [new Term(), performance.now()];
      const renew = now - this.renewedAt > RENEW_MS / 2 || !this.term.isRunning;
      const sparesExpired = now - this.storeAwayAt < 2 * RENEW_MS;
      const given = await store.claims.exchange({ ...request, renew, sparesExpired }).catch((error: unknown) => {
        this.storeAwayAt = performance.now();
        throw error;
      });
      this.dropLostClaims(given.held);
      if (renew) [this.term, this.renewedAt] = [term, now];
      return given;
    });
    this.report = answer.report ?? this.report;
    this.isSuperseded = answer.report === undefined;
    await this.handOut(answer.held);
    this.refuse(answer, new Set(waiters));
  }

  private dropLostClaims(held: Grant[]): void {
    const indexes = new Set(held.map(({ index }) => index));
    for (const [index, { controller }] of this.claims) {
      if (indexes.has(index)) continue;
      this.claims.delete(index);
      controller.abort(abortReason('shutdown', 'Another worker has taken over this row.'));
    }
  }

  private async handOut(held: Grant[]): Promise<void> {
    const { store, run } = this;
    const releasing = new Set(this.next?.releases.map(({ index }) => index));
    const grants = held.filter(({ index }) => !this.claims.has(index) && !releasing.has(index));
    const byIndex = new Map(grants.map((grant) => [grant.index, grant]));
    for (const range of rangesOf([...byIndex.keys()].sort((a, b) => a - b))) {
      const [rows, results] = await patiently(() =>
        Promise.all([store.rows.read(run.ref, range), store.results.read(run.ref, range)]),
      );
      for (const row of rows) {
        const grant = byIndex.get(row.index);
        const waiter = (grant?.isSingle ? this.waiterFor(row.index) : undefined) ?? this.waiterFor(undefined);
        if (grant === undefined || waiter === undefined) continue;
        const slots = results.get(row.index) ?? new Map<string, Result>();
        const claim = Object.assign(grant, { row, slots, controller: new RowAbort(), unsaved: new Set<never>() });
        this.claims.set(row.index, claim);
        byIndex.delete(row.index);
        this.waiters.delete(waiter);
        waiter.resolve(claim);
      }
    }
    // Their waiters have gone, or they came with an answer that was lost.
    for (const index of byIndex.keys()) this.nextCommit().releases.push({ index, ending: NOT_STARTED });
  }

  private waiterFor(index: number | undefined): Waiter | undefined {
    for (const waiter of this.waiters) if (waiter.index === index && !waiter.signal.aborted) return waiter;
    return undefined;
  }

  private refuse({ report, dueInMs, held }: Answer, asked: Set<Waiter>): void {
    const isIdle = held.every(({ isSingle }) => isSingle) && (report?.batchInMs ?? Infinity) > IDLE_MS;
    for (const waiter of this.waiters) {
      const { index, signal } = waiter;
      const isRefused = report?.halted !== undefined || (index === undefined ? isIdle : dueInMs.has(index));
      if (report === undefined) waiter.reject(supersededPass(this.run));
      else if (signal.aborted || (isRefused && asked.has(waiter)))
        waiter.resolve({ dueInMs: dueInMs.get(index ?? -1) });
      else continue;
      this.waiters.delete(waiter);
    }
  }
}
