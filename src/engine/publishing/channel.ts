import { setTimeout as sleep } from 'node:timers/promises';
import { Declined } from '../../publish/post';
import type { RunRecord } from '../../runs/run';
import { Lease } from '../../store/leases';
import type { Store } from '../../store/store';
import { classify, type Fault } from '../allow-list';

const LEASE_POLL_MS = 100;

/** Makes a request to a destination, and gives its fault if it fails. A fault names no host, as even that may be secret. */
export async function faultOf(request: () => Promise<void>): Promise<Fault | undefined> {
  try {
    await request();
    return undefined;
  } catch (error) {
    const { host, ...fault } = classify(error);
    return Declined.is(error) ? { ...fault, cause: error.message, status: error.status } : fault;
  }
}

/** One step's dealings with one destination. */
export class Channel {
  /** The alerts or scores that it has taken. */
  sent = 0;
  fault?: Fault;

  constructor(
    readonly id: string,
    readonly store: Store,
    readonly run: RunRecord,
    private readonly signal: AbortSignal,
  ) {}

  /** Gives whether the items are dealt with: taken, or refused in a way that another attempt would not change. */
  async send(items: number, request: () => Promise<void>): Promise<boolean> {
    const fault = await faultOf(request);
    if (fault === undefined) this.sent += items;
    else this.fault = fault;
    return fault?.retryable !== true;
  }

  /** Lets one worker at a time read what is due, send it and mark it. */
  async withLease<Value>(work: () => Promise<Value>): Promise<Value> {
    for (;;) {
      this.signal.throwIfAborted();
      const lease = await this.store.leases.acquire(`destination ${this.run.key} ${this.id}`);
      if (lease instanceof Lease) return work().finally(() => lease.release());
      await sleep(LEASE_POLL_MS);
    }
  }
}
