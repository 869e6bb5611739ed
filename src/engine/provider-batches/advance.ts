// The life of one batch. No provider takes an idempotency key, so the store says `creating` before the provider hears
// of the batch, and from then on it is created again only once the provider is known not to have it.
import { EvalsError, evalsError, messageOf } from '../../errors/errors';
import { redact } from '../../errors/secrets';
import { warn } from '../../errors/warn';
import { excerpt } from '../../http/http-error';
import type { BatchApi, BatchDraft, BatchStatus, Model } from '../../models/model';
import type { ProviderBatch } from '../../runs/provider-batch';
import { isStoreError } from '../../store/database';
import type { Lease } from '../../store/leases';
import { classify, describeFault } from '../allow-list';
import { patiently } from '../row/holder';
import type { RowScope } from '../row/row-state';
import { Collection, customId } from './collect';
import { batchApiOf } from './setting';

const MINUTE = 60_000;
/** How long a provider that has answered before, or that has no room, is waited for. */
export const PATIENCE_MS = 24 * 60 * MINUTE;
const REQUEST_MS = 2 * MINUTE;
const TRANSFER_MS = 60 * MINUTE;
/** How far a provider's clock may be from ours. */
const CLOCK_MS = 10 * MINUTE;
/** A file that was just uploaded can be missing for a while. */
const FILE_ATTEMPTS = 10;
const MISSING_FILE =
  /\bfile\b.{0,100}\b(not (be )?(exist|found)|doesn.t exist)|(cannot|could not) find file|no such file|file_not_found/i;
const FULL_QUEUE = /token_limit_exceeded|enqueued token limit/i;

/** One round over a run's batches. */
export interface Round {
  scope: RowScope;
  /** Held by the one process that may change the run's batches. */
  lease: Lease;
  /** All of the run's. */
  batches: ProviderBatch[];
  isCancelling: boolean;
  /** How long the provider's list must lack a batch, since its creation may still be under way there. */
  settleMs: number;
}

/** Why the run cannot go on. `cause` completes "The run halted because…", and only `text` may quote a row. */
export interface Halt {
  cause: string;
  text?: string;
}

export class BatchStep {
  private readonly api: BatchApi;
  /** Set once this step has asked the provider to create the batch. */
  private isOffering = false;
  /** Node collects a timeout that only `AbortSignal.any` refers to. */
  private deadline?: AbortSignal;

  constructor(
    private readonly round: Round,
    private readonly batch: ProviderBatch,
    private readonly model: Model,
  ) {
    this.api = batchApiOf(model);
  }

  /** Takes the batch as far as it can go now. A failure that may pass is left for the next round. */
  async advance(): Promise<Halt | undefined> {
    const { batch, round } = this;
    let halt: Halt | undefined;
    try {
      if (batch.state === 'creating') await this.find();
      if (batch.state === 'draft') {
        // A later pass may have other requests.
        await (round.isCancelling || batch.pass < round.scope.run.pass ? this.release() : this.create());
      } else if (batch.state === 'validating' || batch.state === 'running') halt = await this.poll();
    } catch (error) {
      halt = await this.noteFailure(error);
    }
    if (batch.state === 'collected') await this.deleteFiles();
    return halt;
  }

  private async create(): Promise<void> {
    const { batch, api } = this;
    const { store, run } = this.round.scope;
    const size = await store.providerBatches.countBodies(run.ref, batch.key);
    if (size === 0) return this.release();
    async function* requests(): ReturnType<BatchDraft['requests']> {
      for await (const request of store.providerBatches.bodies(run.ref, batch.key)) {
        yield { id: customId(batch, request), body: request.body };
      }
    }
    if (api.upload !== undefined && batch.fileId === undefined) {
      const fileId = await api.upload({ key: batch.key, requests }, this.within(TRANSFER_MS));
      await this.save({ fileId, trouble: undefined });
    }
    await this.save({ state: 'creating', requests: size, sentAt: Date.now(), missingSince: undefined });
    this.isOffering = true;
    const draft = { key: batch.key, fileId: batch.fileId, requests };
    const { id, fileId = batch.fileId } = await api.create(draft, this.within(api.upload ? REQUEST_MS : TRANSFER_MS));
    await this.save({ state: 'validating', id, fileId, trouble: undefined });
  }

  private async find(): Promise<void> {
    const { batch, round } = this;
    const { key, requests: size, sentAt, missingSince } = batch;
    const lost = { key, size, since: sentAt - CLOCK_MS, until: sentAt + TRANSFER_MS + CLOCK_MS };
    const askedAt = Date.now();
    const found = await this.api.find(lost, this.within(TRANSFER_MS));
    if (typeof found === 'object')
      await this.save({ state: 'validating', id: found.id, isUnsure: false, trouble: undefined });
    else if (found === 'unsure') await this.save({ isUnsure: true });
    else if (askedAt - (missingSince ?? askedAt) >= round.settleMs)
      await this.save({ state: 'draft', isUnsure: false });
    else await this.save({ missingSince: missingSince ?? askedAt, isUnsure: false });
  }

  private async poll(): Promise<Halt | undefined> {
    const { batch, api, round } = this;
    const { id = '' } = batch;
    const status = await api.status(id, this.within(REQUEST_MS));
    const { state, finished } = status;
    if (state === 'validating' || state === 'running') {
      if (round.isCancelling && !batch.isCancelled) await this.cancel(id);
      await this.save({ state, finished, trouble: undefined });
      return undefined;
    }
    if (state === 'failed' && finished === 0) return this.noteRejection(status);
    const measured = await Collection.run(round.scope, batch, this.model, status, this.within(TRANSFER_MS));
    await this.save({ state: 'collected', measured, trouble: undefined });
    return undefined;
  }

  private async cancel(id: string): Promise<void> {
    try {
      await this.api.cancel(id, this.within(REQUEST_MS));
    } catch (error) {
      // It has just ended, or an earlier cancel has come through.
      if (![400, 409].includes(classify(error).status ?? 0)) throw error;
    }
    await this.save({ isCancelled: true });
  }

  /** Nothing of a batch that fails its validation has run. */
  private async noteRejection({ error }: BatchStatus): Promise<Halt | undefined> {
    const { batch } = this;
    const { code = '', message = '', line } = error ?? {};
    const words = `${code} ${message}`;
    await this.release({ wasQueueFull: FULL_QUEUE.test(words), lackedFile: MISSING_FILE.test(words) });
    const lostFiles = this.round.batches.filter(({ lackedFile, pass }) => lackedFile && pass === batch.pass).length;
    if (batch.wasQueueFull || (batch.lackedFile && lostFiles < FILE_ATTEMPTS)) return undefined;
    const cause = [/^\w{1,64}$/.test(code) ? code : 'an unknown cause', line !== undefined && `in line ${line}`];
    return {
      cause: `the provider rejected batch ${batch.id ?? ''} of ${batch.lane.model} for ${cause.filter(Boolean).join(' ')}`,
      text: `The provider said: ${excerpt(message) || 'nothing more'}`,
    };
  }

  private async noteFailure(error: unknown): Promise<Halt | undefined> {
    const { batch, round } = this;
    const { signal, definition } = round.scope;
    if (signal.aborted || EvalsError.is(error) || isStoreError(error)) throw error;
    const fault = classify(error);
    const { status = 0, retryable, rateLimited } = fault;
    const text = redact(messageOf(error));
    const { count = 0, since = Date.now() } = batch.trouble ?? {};
    const trouble = { count: count + 1, since, cause: describeFault(fault) };
    await this.save({ trouble });

    const isRefused = this.isOffering && status >= 400 && status < 500 && status !== 408;
    if (isRefused) await this.save({ state: 'draft' });
    if (isRefused && MISSING_FILE.test(text) && trouble.count < FILE_ATTEMPTS) return undefined;
    const isFull = isRefused && (status === 413 || FULL_QUEUE.test(text)) && batch.requests > 1;
    // A batch that the provider no longer has would otherwise hold up its run for good.
    const isGone = round.isCancelling && status === 404 && trouble.count >= definition.retry.maximumAttempts;
    if (isFull || isGone) return this.release({ wasQueueFull: isFull }).then(() => undefined);

    // A wrong address never answers, so only a provider that has taken the batch, or asks for time, is waited for.
    const isPatient = !round.isCancelling && (rateLimited || (batch.id !== undefined && status !== 404));
    const mayPass = isPatient ? Date.now() - since < PATIENCE_MS : trouble.count < definition.retry.maximumAttempts;
    if (retryable && mayPass) return undefined;
    await (batch.state === 'draft' ? this.release() : this.save({ trouble: undefined }));
    const what = batch.id === undefined ? 'sending a batch' : `asking for batch ${batch.id}`;
    const advice = batch.id === undefined ? 'Does it have a batch API?' : 'If the batch is gone, cancel the run first.';
    return {
      cause: `${what} of ${batch.lane.model} failed with ${trouble.cause}`,
      text: status === 404 ? `${text} ${advice}` : text,
    };
  }

  /** Puts the requests of a batch that did not run back in their queue. */
  private async release(change: Partial<ProviderBatch> = {}): Promise<void> {
    const { store, run } = this.round.scope;
    await this.save(change);
    await patiently(() => store.providerBatches.release(run.ref, this.batch.key));
    await this.save({ state: 'collected', trouble: undefined });
  }

  /** The results are safe by now, so a file that cannot be deleted is no reason to fail the run. */
  private async deleteFiles(): Promise<void> {
    const { batch, round } = this;
    try {
      await this.api.deleteFiles(batch, this.within(REQUEST_MS));
    } catch (error) {
      round.scope.signal.throwIfAborted();
      const fault = classify(error);
      const trouble = { count: (batch.trouble?.count ?? 0) + 1, since: Date.now(), cause: describeFault(fault) };
      if (fault.retryable && trouble.count < round.scope.definition.retry.maximumAttempts)
        return this.save({ trouble });
      warn(
        `the files of batch ${batch.id ?? batch.fileId ?? ''} could not be deleted at the provider: ${trouble.cause}.`,
      );
    }
    await this.save({ state: 'done', trouble: undefined });
  }

  private async save(change: Partial<ProviderBatch>): Promise<void> {
    const { scope, lease } = this.round;
    if (!(await patiently(() => lease.isHeld())))
      throw evalsError('StoreUnavailable', "Another worker has taken over the run's batches.");
    await patiently(() => scope.store.providerBatches.save(scope.run.ref, Object.assign(this.batch, change)));
  }

  private within(ms: number): AbortSignal {
    this.deadline = AbortSignal.timeout(ms);
    return AbortSignal.any([this.round.scope.signal, this.round.lease.lost, this.deadline]);
  }
}
