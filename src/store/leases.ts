import { randomBytes } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import { type RawBuilder, sql } from 'kysely';
import type { Database } from './database';
import { isSqlite } from './vacuum';

/** How long a lease or a claim lasts unless it is renewed. */
export const LEASE_MS = 15_000;
export const RENEW_MS = 3000;
/** How long past its expiry a live process on this host is taken to be busy. Later, its pid may be another's. */
const BUSY_MS = 120_000;

/** The process that holds a lease or a claim. */
export interface Holder {
  host: string;
  pid: number;
}

function pidNamespace(): string {
  try {
    return readlinkSync('/proc/self/ns/pid').replace(/\D/g, '');
  } catch {
    return '';
  }
}

/** Containers can share a host's name and still not see each other's processes. */
const PID_NAMESPACE = pidNamespace();

/** Names a holder in the store. `id` tells apart the holders of one process. */
export const holderName = (pid = process.pid, id = randomBytes(6).toString('base64url')): string =>
  [hostname(), PID_NAMESPACE, pid, id].join('/');

export function parseHolder(name: string): Holder {
  const [host = '', , pid] = name.split('/');
  return { host, pid: Number(pid) };
}

const isLocal = (name: string): boolean => name.startsWith(`${hostname()}/${PID_NAMESPACE}/`);

/** Whether the holder is a process on this host that has ended. It need not be waited for. */
export function isDead(name: string): boolean {
  if (!isLocal(name)) return false;
  try {
    return !process.kill(parseHolder(name).pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** The database's time in epoch milliseconds, so that hosts need not agree on theirs. */
export const nowText = (db: Database): string =>
  isSqlite(db)
    ? `cast(unixepoch('subsec') * 1000 as integer)`
    : `cast(extract(epoch from clock_timestamp()) * 1000 as bigint)`;

export const databaseNow = (db: Database): RawBuilder<number> => sql.raw(nowText(db));

/** A holder's own view of its expiry. Make it before the write that renews, so that it runs out first. */
export class Term {
  private readonly monotonicStart = performance.now();
  // The monotonic clock stands still while a machine sleeps.
  private readonly wallStart = Date.now();

  constructor(private readonly ms = LEASE_MS) {}

  /** The last fifth is left for what the holder is about to do. */
  get isRunning(): boolean {
    return Math.max(performance.now() - this.monotonicStart, Date.now() - this.wallStart) < this.ms * 0.8;
  }
}

/** A lease that renews itself until it is released, or until another holder has taken it after an expiry. */
export class Lease {
  private readonly renewals;
  private readonly loss = new AbortController();
  /** Aborts when another holder turns out to have taken it. */
  readonly lost: AbortSignal = this.loss.signal;

  constructor(
    private term: Term | undefined,
    private readonly ms: number,
    private readonly write: { renew: () => Promise<boolean>; delete: () => Promise<unknown> },
  ) {
    this.renewals = setInterval(() => void this.renew().catch(() => undefined), Math.min(RENEW_MS, ms / 5)).unref();
  }

  /** Ask before each act that only the holder may do. It reads the store only after a stall. */
  async isHeld(): Promise<boolean> {
    if (this.term?.isRunning === false) await this.renew();
    return this.term !== undefined;
  }

  /** If the store cannot be reached, the lease expires by itself. */
  async release(): Promise<void> {
    this.end();
    await this.write.delete().catch(() => undefined);
  }

  private async renew(): Promise<void> {
    const term = new Term(this.ms);
    if (await this.write.renew()) this.term &&= term;
    else if (this.term !== undefined) {
      this.end();
      this.loss.abort();
    }
  }

  private end(): void {
    clearInterval(this.renewals);
    this.term = undefined;
  }
}

export interface LeaseOptions {
  /** How long it outlasts a holder that has gone silent. Default: 15 seconds. */
  ms?: number;
  /** From {@link holderName}. The same holder may acquire a lease again. Default: a new one in this process. */
  holder?: string;
}

/** The lease of the command whose own worker does a run. */
export const runLease = (runId: string): string => `run ${runId}`;

/** Names that one process at a time may hold. */
export class LeaseStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Gives the lease, or else the live process that has it. */
  async acquire(name: string, { ms = LEASE_MS, holder = holderName() }: LeaseOptions = {}): Promise<Lease | Holder> {
    const { db, namespace } = this;
    const held = { holder, expires_ms: sql<number>`${databaseNow(db)} + ${sql.lit(Math.ceil(ms))}` };
    const own = { namespace, name, holder };
    const write = {
      renew: async () =>
        (
          await db
            .updateTable('leases')
            .set(held)
            .where((row) => row.and(own))
            .executeTakeFirstOrThrow()
        ).numUpdatedRows > 0n,
      delete: () =>
        db
          .deleteFrom('leases')
          .where((row) => row.and(own))
          .execute(),
    };
    for (;;) {
      const before = await this.read(name);
      if (before?.isLive && before.holder !== holder) return parseHolder(before.holder);
      const term = new Term(ms);
      const taken = await db
        .insertInto('leases')
        .values({ namespace, name, ...held })
        .onConflict((conflict) =>
          conflict
            .columns(['namespace', 'name'])
            .doUpdateSet(held)
            .where('leases.holder', '=', before?.holder ?? holder)
            .where('leases.expires_ms', '=', before?.expires_ms ?? 0),
        )
        .returning('name')
        .executeTakeFirst();
      if (taken !== undefined) return new Lease(term, ms, write);
    }
  }

  /**
   * A lease that is not renewed, for a holder that is no process, such as a person. It has one at a time, so this ends
   * its last. Gives false if another has this one.
   */
  async reserve(name: string, holder: string, ms: number): Promise<boolean> {
    const { db, namespace } = this;
    const held = { holder, expires_ms: sql<number>`${databaseNow(db)} + ${sql.lit(ms)}` };
    const taken = await db
      .insertInto('leases')
      .values({ namespace, name, ...held })
      .onConflict((conflict) =>
        conflict
          .columns(['namespace', 'name'])
          .doUpdateSet(held)
          .where((row) => row('leases.holder', '=', holder).or('leases.expires_ms', '<=', databaseNow(db))),
      )
      .returning('name')
      .executeTakeFirst();
    if (taken === undefined) return false;
    await db
      .deleteFrom('leases')
      .where((row) => row.and({ namespace, holder }).and('name', '!=', name))
      .execute();
    return true;
  }

  /** The process that has the lease, or that has let it expire but is seen to live, and may renew it yet. */
  async holderOf(name: string): Promise<Holder | undefined> {
    const lease = await this.read(name);
    if (lease === undefined || isDead(lease.holder)) return undefined;
    const isBusy = isLocal(lease.holder) && lease.expires_ms + BUSY_MS > lease.now;
    return lease.isLive || isBusy ? parseHolder(lease.holder) : undefined;
  }

  private async read(name: string) {
    const lease = await this.db
      .selectFrom('leases')
      .select(['holder', 'expires_ms', databaseNow(this.db).as('now')])
      .where((row) => row.and({ namespace: this.namespace, name }))
      .executeTakeFirst();
    return lease && { ...lease, isLive: lease.expires_ms > lease.now && !isDead(lease.holder) };
  }
}
