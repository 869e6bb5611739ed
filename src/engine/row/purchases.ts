import { codeVersionOf } from '../../definitions/code-version';
import { evalsError } from '../../errors/errors';
import type { Parking, PayingLink, Purchase } from '../../models/engine-link';
import type { ModelReply } from '../../models/model';
import type { Cached } from '../../models/task';
import { watchingFiles } from '../../project-files/files-read';
import { TASK_SLOT } from '../../runs/result';
import { NOTHING_SPENT, reusedCalls } from '../../runs/spending';
import type { CacheEntry } from '../../store/cache';
import { findJsonProblem, hashJson } from '../../text/json';
import { classify } from '../allow-list';
import { uncountedCalls } from '../provider-batches/budget';
import { latencyGateOf } from '../provider-batches/setting';
import { mayBeBilled } from './retry-plan';
import type { RowState } from './row-state';
import type { SlotCall } from './slot-call';

/** The paid calls of one attempt of a task or a scorer. With the cache on, it makes only those that no run has made. */
export class Purchases implements PayingLink {
  readonly isCaching;
  readonly hasCostBudget;
  private readonly maxAgeMs;
  private readonly requestCounts = new Map<string, number>();

  /** @param slot The task's or the scorer's, which holds the scorer's name and version. */
  constructor(
    private readonly state: RowState,
    private readonly slot: string,
    private readonly call: SlotCall,
  ) {
    this.maxAgeMs = state.scope.origin.cacheMaxAge;
    this.isCaching = this.maxAgeMs !== undefined;
    this.hasCostBudget = state.scope.definition.costBudget !== undefined;
  }

  readonly cached: Cached = async (key, work) => {
    const problem = findJsonProblem(key, 'cached: the key');
    if (problem !== undefined) throw evalsError('InvalidCheckpoint', problem);
    if (!this.isCaching) return this.payOnce({ key: undefined, pay: work, accept: (value) => value });

    const { definition, run } = this.state.scope;
    const version = codeVersionOf(definition, this.slot);
    const scope = [definition.key, version, run.spec.config.params, this.state.row.trial ?? 0, this.slot];
    const cacheKey = hashJson([scope, key]);
    return definition.version === undefined
      ? this.payOnce({ key: cacheKey, ...watchingFiles(work, assertJson) })
      : this.payOnce({ key: cacheKey, pay: work, accept: assertJson });
  };

  /** A task that sends one request several times wants several samples, so each repeat has a key of its own. */
  keyOfRequest(requestHash: string): string {
    this.call.recorder.requests.push(requestHash);
    return hashJson([requestHash, this.state.row.trial ?? 0, this.countRequest(requestHash)]);
  }

  /** Counts the requests of work that was not done again, so that later repeats get the keys that they had. */
  countSkipped(requestHashes: string[] = []): void {
    for (const requestHash of requestHashes) this.countRequest(requestHash);
  }

  /** Gives how often the row has now sent this request. */
  private countRequest(requestHash: string): number {
    const count = (this.requestCounts.get(requestHash) ?? 0) + 1;
    this.requestCounts.set(requestHash, count);
    return count;
  }

  offTheClock<Value>(work: () => Promise<Value>): Promise<Value> {
    return this.call.stopwatch.pausing(work);
  }

  park({ awaited, reason, until }: Parking): never {
    return this.call.park({ kind: 'external', awaited, reason, retryAt: until });
  }

  beforeEnding(work: Promise<unknown>): void {
    this.call.cleanups.push(work);
  }

  noteUncountedCall(model: string): void {
    const { scope, notes } = this.state;
    if (scope.definition.tokenBudget !== undefined) notes.halt ??= uncountedCalls(model);
  }

  payOnce<Bought, Value>(purchase: Purchase<Bought, Value>): Promise<Value> {
    const { batched } = this.call;
    if (batched === undefined || purchase.call === undefined) return this.reuseOr(purchase);
    const { model } = purchase.call;
    const { recorder } = this.call;
    const accept = async (reply: ModelReply, cost: number | undefined): Promise<Value> => {
      const counts = { calls: 1, unpricedCalls: cost === undefined ? 1 : 0 };
      const recorded = {
        usage: reply.usage,
        cost,
        model: reply.model ?? model.model,
        ...counts,
        isBatched: true as const,
      };
      const entry = { value: reply, recorded, conversation: [], requests: [], latencyMs: 0 };
      recorder.replay(entry);
      const value = await purchase.accept(reply as Bought);
      if (purchase.key !== undefined) await this.keep(purchase.key, entry);
      return value;
    };
    return batched.ask(purchase.call, purchase.key, accept, (enqueue) => this.reuseOr(purchase, enqueue));
  }

  /** @param enqueue Puts the request in a batch, in place of paying for it now. */
  private reuseOr<Bought, Value>(purchase: Purchase<Bought, Value>, enqueue?: () => Promise<never>): Promise<Value> {
    const { key } = purchase;
    const pay = enqueue ?? ((): Promise<Value> => this.pay(purchase));
    if (key === undefined) return pay();
    const { store, worker } = this.state.scope;
    const askedAtMs = this.call.stopwatch.latencyMs;
    const reuseOrPay = async (): Promise<Value> => {
      const entry = await this.inStore(() => store.cache.read<Bought>(key, this.maxAgeMs));
      const reused = entry && (await this.reuse(entry, purchase, askedAtMs));
      return reused === undefined ? pay() : reused.value;
    };
    // A row parks only when all its calls can, so two rows with a lock each could wait for each other for good.
    if (enqueue !== undefined) return this.call.unlessStopped(reuseOrPay);
    // Rows that ask for the same thing at once pay once.
    return worker.inTurn(`cache ${store.namespace} ${key}`, () => this.call.unlessStopped(reuseOrPay));
  }

  /** Gives nothing for an entry that is no longer accepted, as after a change to the checks of an output format. */
  private async reuse<Bought, Value>(
    entry: CacheEntry<Bought>,
    { accept, costOf }: Purchase<Bought, Value>,
    askedAtMs: number,
  ): Promise<{ value: Value } | undefined> {
    if (entry.recorded.isBatched && this.slot === TASK_SLOT && latencyGateOf(this.state.scope.definition))
      return undefined;
    let value: Value;
    try {
      value = await accept(entry.value);
    } catch {
      return undefined;
    }
    const { recorder, stopwatch } = this.call;
    const lateCost = entry.recorded.cost === undefined ? costOf?.(entry.value) : undefined;
    const recorded = lateCost === undefined ? entry.recorded : { ...entry.recorded, cost: lateCost, unpricedCalls: 0 };
    this.countSkipped(entry.requests);
    recorder.replay({ ...entry, recorded });
    recorder.reusedMs += entry.latencyMs;
    stopwatch.advanceTo(askedAtMs + entry.latencyMs);
    recorder.expenses.add({ ...NOTHING_SPENT, charges: reusedCalls(recorded.calls ?? 1, recorded.cost) });
    return { value };
  }

  private async pay<Bought, Value>(purchase: Purchase<Bought, Value>): Promise<Value> {
    const { key, pay, accept } = purchase;
    const { call } = this;
    await call.beforePaying();
    const { recorder, stopwatch } = call;
    const part = recorder.forPart();
    const startedAtMs = stopwatch.workedMs;
    try {
      // Of work that makes calls of its own, only those count.
      call.inFlight.delete(recorder);
      call.inFlight.add(part);
      const bought = await call.recordingTo(part, pay);
      call.inFlight.delete(part);
      const latencyMs = stopwatch.workedMs - startedAtMs + part.reusedMs;
      // Work that tells nothing of its cost is still a call.
      if (part.recorded.calls === undefined) part.countCall();
      const value = await accept(bought);
      const { recorded, conversation, requests } = part;
      if (purchase.call && recorded.usage === undefined) this.noteUncountedCall(purchase.call.model.model);
      if (key !== undefined) await this.keep(key, { value: bought, recorded, conversation, requests, latencyMs });
      return value;
    } catch (error) {
      const wasInFlight = !call.signal.aborted && call.inFlight.delete(part) && part.recorded.calls === undefined;
      if (wasInFlight && mayBeBilled(classify(error))) call.countUnanswered(1);
      throw error;
    } finally {
      recorder.replay(part);
      recorder.reusedMs += part.reusedMs;
    }
  }

  private async keep(key: string, entry: CacheEntry<unknown>): Promise<void> {
    const { store, run } = this.state.scope;
    await this.inStore(() => store.cache.write(key, run.key, entry));
  }

  private inStore<Value>(query: () => Promise<Value>): Promise<Value> {
    return this.offTheClock(() => this.state.patiently(query));
  }
}

function assertJson<Value>(value: Value): Value {
  const problem = value === undefined ? undefined : findJsonProblem(value, 'cached: the value');
  if (problem !== undefined) throw evalsError('InvalidOutput', problem);
  return value;
}
