import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { messageOf, UpstreamError } from '../../errors/errors';
import { redact, redactData } from '../../errors/secrets';
import type { BatchResult, BatchStatus, Model } from '../../models/model';
import { type Pricer, pricerOf } from '../../models/price';
import type { ProviderBatch } from '../../runs/provider-batch';
import { batchReceiptSlot, plainResult } from '../../runs/result';
import { NO_CHARGES, paidCall, type Spending } from '../../runs/spending';
import { sumUsage, totalTokens } from '../../steps/usage';
import type { RequestHead, RequestKey } from '../../store/provider-batches';
import { ResultWrite } from '../../store/result-writer';
import { classify } from '../allow-list';
import type { BatchOutcome } from '../row/batched-calls';
import { limitsOf } from '../row/enter-pass';
import { patiently } from '../row/holder';
import type { RowScope } from '../row/row-state';
import { batchApiOf } from './setting';

const PAGE = 200;

/** The id by which a provider knows a request. Anthropic allows 64 characters. */
export const customId = ({ key }: ProviderBatch, { idx, id }: RequestKey): string => `${key}-${idx}-${id}`;

/** What a result means for its request. With no outcome, it is sent again. */
interface Settlement {
  outcome?: BatchOutcome | undefined;
  spent?: Spending;
}

/** Moves the results of a batch that has ended into the store, and counts their cost. It is safe to repeat. */
export class Collection {
  private readonly measured = { replies: 0, uncounted: 0, bytes: 0, inputTokens: 0, outputTokens: 0 };

  private constructor(
    private readonly scope: RowScope,
    private readonly batch: ProviderBatch,
    private readonly costOf: Pricer,
  ) {}

  static async run(scope: RowScope, batch: ProviderBatch, model: Model, status: BatchStatus, signal: AbortSignal) {
    const { id = '' } = batch;
    const { state, finished } = status;
    const collection = new Collection(scope, batch, await pricerOf(model));
    const count = await collection.storeAll(batchApiOf(model).results(id, signal));

    // Its files are about to be deleted, so a download that seems short is made again first.
    const mayTryAgain = count === 0 || (batch.trouble?.count ?? 0) + 1 < scope.definition.retry.maximumAttempts;
    if (count < finished && mayTryAgain) {
      const message = `Batch ${id} has finished ${finished} requests, but only ${count} results could be read.`;
      throw new UpstreamError(message, { status: 502, code: 'unreadable_reply' });
    }
    const error = new UpstreamError(`Batch ${id} ended with no result for this request.`, {
      code: 'missing_from_batch',
    });
    const missing = count >= finished && (state === 'expired' || state === 'cancelled') ? { unsent: state } : { error };
    async function* leftOver(): AsyncIterable<BatchResult> {
      for await (const request of scope.store.providerBatches.sent(scope.run.ref, batch.key))
        yield { id: customId(batch, request), ...missing };
    }
    await collection.storeAll(leftOver());
    return collection.measured;
  }

  /** Gives the number of results. */
  private async storeAll(results: AsyncIterable<BatchResult>): Promise<number> {
    let page = new Map<string, BatchResult>();
    let count = 0;
    for await (const result of results) {
      count++;
      if (/^\w+-\d{1,9}-\w+$/.test(result.id) && !page.has(result.id)) page.set(result.id, result);
      if (page.size < PAGE) continue;
      await this.store(page);
      page = new Map();
    }
    if (page.size > 0) await this.store(page);
    return count;
  }

  private async store(results: Map<string, BatchResult>): Promise<void> {
    const { scope, batch } = this;
    const { store, run } = scope;
    const keys = [...results.keys()].map((id) => id.split('-')).map(([, idx, id = '']) => ({ idx: Number(idx), id }));
    const receipts: ResultWrite[] = [];
    const outcomes = (await patiently(() => store.providerBatches.stillSent(run.ref, batch.key, keys))).flatMap(
      (request) => {
        const result = results.get(customId(batch, request));
        if (result === undefined) return [];
        const { outcome, spent } = this.settlementOf(request, result);
        if (spent !== undefined) receipts.push(this.receiptOf(request, spent));
        return { ...request, data: outcome && JSON.stringify(redactData(outcome)) };
      },
    );
    // Receipts go first. After a kill between the two they are written again, which changes nothing.
    const limits = limitsOf(scope, scope.origin);
    await patiently(() => store.claims.exchange({ run, limits, holder: '', results: receipts }));
    for (const { hasWon, result } of receipts) if (hasWon) scope.metrics.countSpending(result);
    if (outcomes.length > 0) await patiently(() => store.providerBatches.settle(run.ref, batch.key, outcomes));
    await yieldToEventLoop();
  }

  private settlementOf(request: RequestHead, result: BatchResult): Settlement {
    const { batch, measured } = this;
    if ('unsent' in result) {
      if (batch.isCancelled) return {};
      if (result.unsent === 'expired') {
        const message = `The request expired in each of its batches. The last was ${batch.id ?? ''}.`;
        return this.failed(request, new UpstreamError(message, { code: 'batch_expired' }), true);
      }
      const message = `Batch ${batch.id ?? ''} was cancelled at the provider before it came to this request.`;
      return this.failed(request, new UpstreamError(message, { code: 'batch_cancelled' }));
    }
    if ('error' in result) {
      const mayBeBilled = ['missing_from_batch', 'unreadable_reply'].includes(classify(result.error).cause);
      const spent = { usage: sumUsage([]), charges: { ...NO_CHARGES, unanswered: 1 } };
      return { ...this.failed(request, result.error), ...(mayBeBilled && { spent }) };
    }

    const { error, ...reply } = { ...result.reply, billing: { ...result.reply.billing, isBatched: true } };
    const cost = this.costOf(reply);
    const spent = { usage: sumUsage([reply.usage]), charges: paidCall(cost) };
    if (reply.usage !== undefined) {
      measured.replies++;
      measured.bytes += request.bytes;
      measured.inputTokens += reply.usage.inputTokens;
      measured.outputTokens += reply.usage.outputTokens;
    } else if (error === undefined) measured.uncounted++;
    return error === undefined ? { outcome: { reply, cost }, spent } : { ...this.failed(request, error), spent };
  }

  private failed({ sends }: RequestHead, error: unknown, hasExpired = false): Settlement {
    const fault = classify(error);
    if ((fault.retryable || hasExpired) && sends + 1 < this.scope.definition.retry.maximumAttempts) return {};
    return { outcome: { message: redact(messageOf(error)), fault } };
  }

  private receiptOf(request: RequestHead, spent: Spending): ResultWrite {
    const { ref, pass } = this.scope.run;
    const { key, lane } = this.batch;
    const slot = batchReceiptSlot(lane.account ?? lane.slot, `${key}-${request.id}`);
    const receipt = plainResult(slot, 'done', pass, { startedAt: Date.now(), latencyMs: 0 });
    const write = new ResultWrite(ref, request.idx, { ...receipt, ...spent, passTokens: totalTokens(spent.usage) });
    // A slot takes each write id once.
    write.row.write_id = key;
    return write;
  }
}
