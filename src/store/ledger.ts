// A row of a pass is in one of four places: not handed out yet, claimed, parked or counted. The ledger moves it between them.
import { isFarAhead } from '../runs/early-stop';
import {
  chargesOfRun,
  concurrencyOf,
  haltOf,
  type Limits,
  noteEnding,
  noteStart,
  type Pass,
  type RowEnding,
  singleOut,
  takeLast,
  takeNext,
} from '../runs/pass';
import type { RunRecord } from '../runs/run';
import type { PassReport } from '../steps/contracts';
import type { Database } from './database';
import { isDead, LEASE_MS } from './leases';
import { PROVIDER_BATCH } from './provider-batches';
import type { ResultWrite } from './result-writer';
import { execute, insert, placeholders } from './statements';
import type { Tables } from './tables';

/** After this many deaths a row runs alone, and so the next is certainly its own. */
export const SUSPECT_DEATHS = 2;
/** When to look again at a row that a holder of an earlier pass still has. */
const BUSY_MS = 500;
/** No new row starts while this many, or `concurrency` if that is more, are about to be retried. */
const MIN_BACKING_OFF = 10;
/** Parked rows that are read beyond those that could start. */
const PARKED_AHEAD = 110;

type ClaimRow = Tables['claims'];
type ParkedRow = Tables['parked_rows'];

export interface Grant {
  index: number;
  /** How often a holder has died with this row. */
  deaths: number;
  /** Whether it is for an `evaluateRow` and not for a batch. */
  isSingle: boolean;
  /** `expired`: its last holder was at work on it. `asked`: the pass did not have it as open. */
  from: 'order' | 'parked' | 'expired' | 'asked';
  /** The holder whose claim expired. */
  lastHolder?: string;
}

export interface Release {
  index: number;
  ending: RowEnding;
}

/** All that one holder has to tell and to ask. It is safe to send again after a lost connection. */
export interface Exchange {
  run: Pick<RunRecord, 'ref' | 'pass' | 'total'>;
  limits: Limits;
  holder: string;
  results?: ResultWrite[];
  releases?: Release[];
  /** Rows that are about to run alone. */
  lastAttempts?: number[];
  renew?: boolean;
  /** How many rows its batches have room for, and the rows that its `evaluateRow`s ask for. */
  room?: number;
  asked?: number[];
  /** Set just after the store was away, when other holders have had no chance to renew. */
  sparesExpired?: boolean;
}

export interface Answer {
  /** Every claim that the holder has now. */
  held: Grant[];
  /** The asked rows that are parked, with the time until they are due. */
  dueInMs: Map<number, number>;
  /** Absent once a later pass has begun. */
  report?: PassReport;
}

/** The claims of a run and its soonest parked rows, for the length of one exchange. */
export class Ledger {
  private claims = new Map<number, ClaimRow>();
  private parked = new Map<number, ParkedRow>();
  private readonly changed = { claims: new Set<number>(), parked: new Set<number>() };
  private readonly origins = new Map<number, Pick<Grant, 'from' | 'lastHolder'>>();
  private readonly deadHolders = new Map<string, boolean>();
  private readonly dueInMs = new Map<number, number>();

  constructor(
    private readonly db: Database,
    private readonly request: Exchange,
    private readonly pass: Pass,
    private readonly now: number,
  ) {}

  async settle(): Promise<Answer> {
    const { request, pass, now } = this;
    const isCurrent = pass.number === request.run.pass;
    await this.read();
    for (const release of request.releases ?? []) this.release(release, isCurrent);
    for (const claim of this.own()) {
      if (request.renew) this.setClaim({ ...claim, expires_ms: now + LEASE_MS });
      // No process can record its own death, so the one that convicts a row is counted beforehand.
      if (request.lastAttempts?.includes(claim.idx))
        this.setClaim({ ...claim, expires_ms: now + LEASE_MS, deaths: SUSPECT_DEATHS + 1 });
    }
    if (isCurrent && haltOf(pass, request.limits) === undefined) {
      for (const index of request.asked ?? []) this.takeAsked(index);
      this.takeForBatches(request.room ?? 0);
    }
    await this.write();
    const held = this.own().map(({ idx, deaths, is_single }) => ({
      index: idx,
      deaths,
      isSingle: is_single === 1,
      ...(this.origins.get(idx) ?? { from: 'parked' as const }),
    }));
    return { held, dueInMs: this.dueInMs, report: isCurrent ? this.report() : undefined };
  }

  private own(): ClaimRow[] {
    return [...this.claims.values()].filter(({ holder }) => holder === this.request.holder);
  }

  private isLive({ holder, expires_ms }: ClaimRow): boolean {
    if (holder === this.request.holder) return true;
    if (!this.deadHolders.has(holder)) this.deadHolders.set(holder, isDead(holder));
    return !this.deadHolders.get(holder) && (expires_ms > this.now || this.request.sparesExpired === true);
  }

  private freePlaces(): number {
    const live = [...this.claims.values()].filter((claim) => this.isLive(claim));
    return concurrencyOf(this.pass, this.request.limits) - live.length;
  }

  private release({ index, ending }: Release, isCurrent: boolean): void {
    const { pass, now, request } = this;
    const claim = this.claims.get(index);
    if (claim?.holder !== request.holder) return;
    this.claims.delete(index);
    this.changed.claims.add(index);
    if (!isCurrent) return;
    noteEnding(pass, request.limits, { index, claimedAt: claim.claimed_ms }, ending, now);
    // The workflow does not know when such a row is due, so a batch takes it then.
    const isSingle =
      ending.wait?.awaited !== PROVIDER_BATCH && (claim.is_single === 1 || singleOut(pass, index, ending));
    if (ending.status !== 'pending') return;
    // Only the holder's clock has timed the wait, so it is taken as a length.
    const dueMs = now + Math.max(0, (ending.wait?.retryAt ?? 0) - Date.now());
    this.park(index, dueMs, isSingle, Math.min(claim.deaths, SUSPECT_DEATHS), ending.wait);
  }

  private park(idx: number, dueMs: number, isSingle: boolean, deaths: number, wait?: RowEnding['wait']): void {
    const { kind = null, reason = null, until = null, awaited = null } = wait ?? {};
    const row = { idx, due_ms: dueMs, is_single: Number(isSingle), deaths, kind, reason, until_ms: until, awaited };
    this.parked.set(idx, { ref: this.request.run.ref, ...row });
    this.changed.parked.add(idx);
    this.pass.parked++;
  }

  private takeAsked(index: number): void {
    const [claim, parked] = [this.claims.get(index), this.parked.get(index)];
    if (claim !== undefined && this.isLive(claim)) return;
    if (parked !== undefined && parked.due_ms > this.now) this.dueInMs.set(index, parked.due_ms - this.now);
    // Whoever asks for rows by their index bounds their number, but not that of the batches beside them.
    else if (parked === undefined || !this.pass.failing.includes(index) || this.freePlaces() > 0) {
      noteStart(this.pass, this.now);
      this.take(index, parked === undefined ? 'asked' : 'parked', true);
    }
  }

  private takeForBatches(room: number): void {
    const { pass, now } = this;
    const due = [
      ...[...this.claims.values()].filter((claim) => claim.pass === pass.number && !this.isLive(claim)),
      ...[...this.parked.values()].filter((row) => dueForBatchAt(row) <= now),
    ];
    const takesNewRows = !this.holdsBackNewRows();
    for (let places = Math.min(room, this.freePlaces()); places > 0; places--) {
      const hasNewRow = takesNewRows && pass.next < pass.end;
      if ((pass.pause?.until ?? 0) > now || (due.length === 0 && !hasNewRow)) return;
      // Neighbours often fail alike, so every other probe is the row that is farthest from those that wait.
      const goesFar = (noteStart(pass, now) ?? 1) % 2 === 0 && hasNewRow;
      const row = goesFar ? undefined : due.shift();
      if (row !== undefined) this.take(row.idx, 'parked', row.is_single === 1);
      else this.take(goesFar ? takeLast(pass) : takeNext(pass), 'order', false);
    }
  }

  private take(idx: number, from: Grant['from'], isSingle: boolean): void {
    const { request, pass, now } = this;
    const [earlier, parked] = [this.claims.get(idx), this.parked.get(idx)];
    if (this.parked.delete(idx)) {
      this.changed.parked.add(idx);
      pass.parked--;
    }
    if (earlier !== undefined && this.isLive(earlier)) {
      this.park(idx, now + BUSY_MS, isSingle, 0);
      return;
    }
    const deaths =
      earlier === undefined ? (parked?.deaths ?? 0) : earlier.deaths + Number(earlier.deaths < SUSPECT_DEATHS);
    const times = { claimed_ms: now, expires_ms: now + LEASE_MS };
    const { holder, run } = request;
    this.setClaim({ ref: run.ref, idx, pass: pass.number, holder, ...times, deaths, is_single: Number(isSingle) });
    this.origins.set(idx, earlier === undefined ? { from } : { from: 'expired', lastHolder: earlier.holder });
  }

  private setClaim(claim: ClaimRow): void {
    this.claims.set(claim.idx, claim);
    this.changed.claims.add(claim.idx);
  }

  private holdsBackNewRows(): boolean {
    return this.isBackingOff() || this.awaitsEarlierRow();
  }

  /** Stopping early counts rows in their order. A gap that no open row can close must not hold the run up. */
  private awaitsEarlierRow(): boolean {
    return isFarAhead(this.pass.earlyStop) && this.claims.size + this.pass.parked > 0;
  }

  /** A service that fails every call would otherwise get all rows' first attempts before any row's second. */
  private isBackingOff(): boolean {
    const backingOff = [...this.parked.values()].filter(({ kind }) => kind === 'backoff').length;
    return backingOff >= Math.max(MIN_BACKING_OFF, concurrencyOf(this.pass, this.request.limits));
  }

  private report(): PassReport {
    const { pass, now, request } = this;
    const claims = [...this.claims.values()].filter((claim) => claim.pass === pass.number);
    const parked = [...this.parked.values()];
    const batchAt = Math.min(
      pass.next < pass.end ? now : Infinity,
      ...claims.map((claim) => (this.isLive(claim) ? claim.expires_ms : now)),
      ...parked.map(dueForBatchAt),
    );
    const pausedUntil = pass.pause?.until ?? now;
    // The wait that ends last is the one that holds the run up.
    const [longest] = parked
      .filter(({ kind, awaited }) => kind !== null && kind !== 'backoff' && awaited !== PROVIDER_BATCH)
      .sort((a, b) => (b.until_ms ?? 0) - (a.until_ms ?? 0));
    const { usd, unpriced } = chargesOfRun(pass);
    return {
      pass: pass.number,
      revision: pass.revision,
      counts: pass.counts,
      tokens: pass.tokens,
      usd: usd ?? undefined,
      unpriced: unpriced > 0 || undefined,
      concurrency: concurrencyOf(pass, request.limits),
      halted: haltOf(pass, request.limits),
      pausedMs: pass.pause && Math.max(0, pausedUntil - now),
      isBackingOff: this.holdsBackNewRows() || undefined,
      batchInMs: batchAt === Infinity ? undefined : Math.max(0, Math.max(batchAt, pausedUntil) - now),
      waiting: longest && {
        rows: pass.parked,
        reason: longest.reason ?? '',
        until: new Date(longest.until_ms ?? now).toISOString(),
      },
      failing: pass.failing,
    };
  }

  private async read(): Promise<void> {
    const { db, request, pass } = this;
    const { ref } = request.run;
    const claims = await execute<ClaimRow>(db, 'select * from claims where ref = ?', [ref]);
    this.claims = new Map(claims.map((claim) => [claim.idx, claim]));
    if (pass.parked === 0) return;
    const all = db.selectFrom('parked_rows').selectAll().where('ref', '=', ref);
    const limit = concurrencyOf(pass, request.limits) + PARKED_AHEAD;
    const parked = await all.orderBy('due_ms').orderBy('idx').limit(limit).execute();
    if (pass.parked > limit && request.asked?.length)
      parked.push(...(await all.where('idx', 'in', request.asked).execute()));
    this.parked = new Map(parked.map((row) => [row.idx, row]));
  }

  private async write(): Promise<void> {
    const { db, changed } = this;
    for (const [table, indexes, rows] of [
      ['claims', [...changed.claims], this.claims],
      ['parked_rows', [...changed.parked], this.parked],
    ] as const) {
      if (indexes.length === 0) continue;
      const text = `delete from ${table} where ref = ? and idx in ${placeholders(indexes.length)}`;
      await execute(db, text, [this.request.run.ref, ...indexes]);
      const kept = indexes.flatMap((index) => rows.get(index) ?? []);
      if (kept.length > 0) await insert(db, table, kept);
    }
  }
}

/** A batch takes the row of an `evaluateRow` only if that has not come for it. */
const dueForBatchAt = ({ due_ms, is_single }: ParkedRow): number => due_ms + is_single * LEASE_MS;
