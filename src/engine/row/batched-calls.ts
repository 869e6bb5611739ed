import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { evalsError } from '../../errors/errors';
import { redactData } from '../../errors/secrets';
import { modelHash, requestHash } from '../../models/call-model';
import type { ModelCall } from '../../models/engine-link';
import type { ModelReply, Question } from '../../models/model';
import type { BatchLane } from '../../runs/provider-batch';
import { type Result, TASK_SLOT, USER_ACCOUNT, type Wait } from '../../runs/result';
import { NOTHING_SPENT, reusedCalls } from '../../runs/spending';
import { PROVIDER_BATCH, type ProviderBatchStore } from '../../store/provider-batches';
import { hashJson } from '../../text/json';
import { ExplainedFault, type Fault } from '../allow-list';
import { batchApiOf } from '../provider-batches/setting';
import type { Call } from './call';
import type { Recorder } from './recorder';
import type { RowState } from './row-state';

/** A row is woken when its replies are there. This only bounds a wait that nothing ends. */
const LONGEST_WAIT_MS = 30 * 24 * 3_600_000;
/** How long a user's own code has to make its next call, so that calls side by side share a batch. */
const GATHER_MS = 25;

/** What came of a request. Its cost was counted when it came. */
export type BatchOutcome = { reply: ModelReply; cost?: number | undefined } | { message: string; fault: Fault };

type Stored = Awaited<ReturnType<ProviderBatchStore['requestsOf']>>[number];

/** The attempt that makes the calls. */
interface ParkableCall extends Call {
  readonly recorder: Recorder;
  beforePaying(): Promise<void>;
  park(wait: Wait): never;
}

/**
 * The model calls of one attempt of a task or a scorer, in a run that uses batch APIs. A call with no reply yet is
 * stored, and parks the row. Once the reply is there, the next attempt makes the same call and gets it.
 */
export class BatchedCalls {
  private stored?: Promise<Stored[]>;
  private readonly counts = new Map<string, number>();
  private readonly asked = new Set<string>();
  private readonly queued = new Set<string>();
  private readonly rejected = new Set<string>();
  private readonly writes: Promise<unknown>[] = [];
  /** Calls that are under way, and not waiting to park. */
  private busy = 0;
  private hasEnded = false;

  constructor(
    private readonly state: RowState,
    private readonly slot: string,
    private readonly call: ParkableCall,
  ) {}

  /**
   * @param cacheKey Requests that have the same one are sent once.
   * @param accept Reads a reply that has come in a batch.
   * @param otherwise Is called for a request that no batch has. It gets the way to put it in one, if the pass does so.
   */
  async ask<Value>(
    request: ModelCall,
    cacheKey: string | undefined,
    accept: (reply: ModelReply, cost: number | undefined) => Promise<Value>,
    otherwise: (enqueue?: () => Promise<never>) => Promise<Value>,
  ): Promise<Value> {
    const { store, run } = this.state.scope;
    const id = this.idOf(request);
    this.busy++;
    try {
      const stored = (await this.read()).find((each) => each.id === id);
      // The next attempt skips a reply that has reached a checkpoint, which must not look like a changed request.
      if (stored?.state === 'answered')
        await this.state.patiently(() => store.providerBatches.markUsed(run.ref, this.state.row.index, id));
      if (stored?.data) return await this.use(stored, JSON.parse(stored.data) as BatchOutcome, accept);
      if (stored?.state === 'sent' || stored?.pass === run.pass) return await this.park(this.laneOf(request));
      return await otherwise(run.spec.batchApi ? () => this.enqueue(id, request, cacheKey) : undefined);
    } finally {
      this.busy--;
    }
  }

  /** Comes after the attempt's result. It drops the replies that no later attempt should get. */
  async end(result: Result): Promise<void> {
    this.hasEnded = true;
    if (this.stored === undefined) return;
    await Promise.allSettled(this.writes);
    const { store, run } = this.state.scope;
    const { index } = this.state.row;
    const stored = await this.stored;
    if (result.payload.wait?.awaited === PROVIDER_BATCH) return;
    // A task that has failed by its own code may have refused any of its replies.
    const keepsReplies = result.state === 'retrying' || (result.state === 'error' && this.rejected.size > 0);
    const dropped = stored.flatMap(({ id, data }) =>
      keepsReplies && data !== null && !this.rejected.has(id) ? [] : id,
    );
    await this.state.patiently(() => store.providerBatches.drop(run.ref, index, [...dropped, ...this.queued]));
  }

  /** The same for every attempt, whichever checkpoints it skips. A repeated request wants another sample. */
  private idOf({ model, question }: ModelCall): string {
    const request = hashJson([
      this.state.row.index,
      this.slot,
      this.call.recorder.checkpoint ?? null,
      requestHash(model, question),
    ]);
    const count = (this.counts.get(request) ?? 0) + 1;
    this.counts.set(request, count);
    const id = hashJson([request, count]).slice(0, 24);
    this.asked.add(id);
    return id;
  }

  private read(): Promise<Stored[]> {
    const { store, run } = this.state.scope;
    return (this.stored ??= this.call.stopwatch.pausing(() =>
      this.state.patiently(() => store.providerBatches.requestsOf(run.ref, this.state.row.index, this.slot)),
    ));
  }

  private async use<Value>(
    { id, state, sends }: Stored,
    outcome: BatchOutcome,
    accept: (reply: ModelReply, cost: number | undefined) => Promise<Value>,
  ): Promise<Value> {
    try {
      // It has had its retries. And since it is over, there is no call that a halt or a pause could spare.
      if ('fault' in outcome)
        throw new ExplainedFault(outcome.message, {
          ...outcome.fault,
          retryable: false,
          rateLimited: false,
          shared: false,
        });
      const value = await accept(outcome.reply, outcome.cost);
      if (state === 'answered' && sends === 0)
        this.call.recorder.expenses.add({ ...NOTHING_SPENT, charges: reusedCalls(1, outcome.cost) });
      return value;
    } catch (error) {
      this.rejected.add(id);
      throw error;
    }
  }

  /** It also tells the worker of the model, which a user's own code may be alone in knowing. */
  private laneOf({ model }: ModelCall): BatchLane {
    const { worker, run } = this.state.scope;
    const account = this.call.recorder.isUser && { account: USER_ACCOUNT };
    const lane = { slot: this.slot, model: model.model, modelHash: modelHash(model), ...account };
    worker.batchModels.add(run.ref, lane, model);
    return lane;
  }

  private async enqueue(id: string, request: ModelCall, cacheKey: string | undefined): Promise<never> {
    const { state, slot, call } = this;
    const { store, run } = state.scope;
    const { model, question } = request;
    const { body, group } = await batchApiOf(model).encode(question);
    if (redactData(body) !== body) {
      throw evalsError(
        'SecretMasked',
        'A request of this row holds a secret, and it would wait for its batch in the store. Leave the secret out, or use --no-batch-api.',
      );
    }
    await call.beforePaying();
    if (!this.hasEnded) {
      const sizes = { bytes: Buffer.byteLength(body), max_output: outputLimitOf(question) };
      const row = {
        ref: run.ref,
        idx: state.row.index,
        id,
        slot,
        pass: run.pass,
        cache_key: cacheKey ?? null,
        data: body,
        ...sizes,
      };
      const write = state.patiently(() => store.providerBatches.enqueue(row, { ...this.laneOf(request), group }));
      this.queued.add(id);
      this.writes.push(write);
      await call.stopwatch.pausing(() => write);
    }
    return this.park(this.laneOf(request));
  }

  private async park({ model }: BatchLane): Promise<never> {
    const { origin, scorers } = this.state.scope;
    const isOwnCode = (this.slot === TASK_SLOT ? origin.model : scorers.get(this.slot)?.model) === undefined;
    this.busy--;
    try {
      await this.call.stopwatch.pausing(async () => {
        await (isOwnCode ? sleep(GATHER_MS) : nextTurn());
        while (this.busy > 0 && !this.hasEnded && !this.call.signal.aborted) await sleep(1);
      });
      this.call.signal.throwIfAborted();
      await this.refuseChangingRequests();
      const wait = { awaited: PROVIDER_BATCH, reason: `a batch of ${model}`, retryAt: Date.now() + LONGEST_WAIT_MS };
      return this.call.park({ kind: 'external', ...wait });
    } finally {
      this.busy++;
    }
  }

  /** A request with the time or a random number in it would be paid for again after every batch, without end. */
  private async refuseChangingRequests(): Promise<void> {
    const { pass } = this.state.scope.run;
    const fresh = (await this.read()).filter(({ state }) => state === 'answered');
    if (
      this.queued.size === 0 ||
      !fresh.some((reply) => reply.pass === pass) ||
      fresh.some(({ id }) => this.asked.has(id))
    )
      return;
    const error = evalsError(
      'InvalidCheckpoint',
      'Its model request was another when its batch came back. With batchApi a row starts again after each batch, ' +
        'so put whatever varies, such as the time or a search, in context.checkpoint().',
    );
    // The user's code may catch what it is thrown.
    this.call.fail(error);
    throw error;
  }
}

function outputLimitOf({ parameters = {} }: Question): number | null {
  const limit = parameters.max_completion_tokens ?? parameters.max_tokens ?? parameters.maxOutputTokens;
  return typeof limit === 'number' ? Math.ceil(limit) : null;
}
