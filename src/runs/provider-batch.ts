// A run's batches at its providers, and how large the next may be.
import type { BatchWait } from '../steps/summary';
import { formatCount, plural } from '../text/text';

/** The requests that may share a batch: those of one task or scorer, to one model. */
export interface BatchLane {
  slot: string;
  /** The model's name, and a hash of all that says who answers. */
  model: string;
  modelHash: string;
  group?: string | undefined;
  /** Who is charged, if not `slot`. */
  account?: string;
}

/** What a budget counts. */
export interface Amount {
  usd: number;
  tokens: number;
}

/** Times are epoch milliseconds. */
export interface ProviderBatch {
  /** Ours, and known before the provider hears of it. */
  key: string;
  lane: BatchLane;
  pass: number;
  /** Its place among the run's batches. */
  number: number;
  /**
   * `draft`: the provider has no such batch. `creating`: it may have. `validating` and `running`: it has.
   * `collected`: the store has all of it, and its files are still to delete.
   */
  state: 'draft' | 'creating' | 'validating' | 'running' | 'collected' | 'done';
  requests: number;
  /** Held against the budgets until it is collected. */
  estimate: Amount;
  /** When it was drafted, or last offered to the provider. */
  sentAt: number;
  /** The provider's ids. */
  id?: string | undefined;
  fileId?: string | undefined;
  /** The requests that the provider has finished. */
  finished?: number;
  /** While it is `creating`: when the provider's list was first seen to lack it, or that the list cannot tell yet. */
  missingSince?: number | undefined;
  isUnsure?: boolean;
  /** Whether we have cancelled it. */
  isCancelled?: boolean;
  /** Why the provider refused it, where another try may do better. */
  wasQueueFull?: boolean;
  lackedFile?: boolean;
  /** The failures, one after another, of its present step. */
  trouble?: { count: number; since: number; cause: string } | undefined;
  /** Of its replies, for the next estimate. `uncounted` is the number of those that reported no tokens. */
  measured?: { replies: number; uncounted: number; bytes: number; inputTokens: number; outputTokens: number };
}

/** Whether the provider may be at work on it, or has results that the store lacks. */
export const isOpen = ({ state }: ProviderBatch): boolean =>
  state === 'creating' || state === 'validating' || state === 'running';

/** The default delay until a provider is asked again. The longer a batch has taken, the longer it is likely to go on. */
export const batchPollMs = (waitedMs: number): number => Math.min(Math.max(waitedMs / 4, 5000), 5 * 60_000);

/** When a full queue began to refuse batches, if it has taken none since. */
export function queueFullSince(batches: ProviderBatch[]): number | undefined {
  const judged = batches.filter(({ state }) => !['draft', 'creating', 'validating'].includes(state));
  return judged[judged.findLastIndex(({ wasQueueFull }) => !wasQueueFull) + 1]?.sentAt;
}

/**
 * The most requests that a lane's next batch may have now, given those of this pass in order. A provider does not tell
 * the size of its queue, so after a refusal batches go one at a time: halved until one fits, and doubled after that.
 */
export function nextBatchSize(lane: ProviderBatch[]): number {
  const last = lane.at(-1);
  if (lane.some(({ state }) => state === 'draft')) return 0;
  if (last === undefined || !lane.some(({ wasQueueFull }) => wasQueueFull)) return Infinity;
  if (lane.some(({ state }) => state === 'creating' || state === 'validating')) return 0;
  const fitted = Math.max(0, ...lane.map(({ wasQueueFull, requests }) => (wasQueueFull ? 0 : requests)));
  if (!last.wasQueueFull) return 2 * fitted;
  if (lane.some(isOpen)) return 0;
  return fitted > 0 && fitted < last.requests ? fitted : Math.ceil(last.requests / 2);
}

/** What a run with these batches waits for, if anything. It holds none of a row's data. */
export function batchWaitOf(batches: ProviderBatch[], isRunning: boolean): BatchWait | undefined {
  const open = batches.filter((batch) => isOpen(batch) || (isRunning && batch.state === 'draft'));
  if (open.length === 0) return undefined;
  const models = [...new Set(open.map(({ lane }) => lane.model))].join(' and ');
  const fullSince = open.some(({ state }) => state === 'running') ? undefined : queueFullSince(batches);
  const since = new Date(fullSince ?? Math.min(...open.map(({ sentAt }) => sentAt))).toISOString();
  const ids = open.flatMap(({ id }) => id ?? []);
  if (fullSince !== undefined) return { reason: `room in the batch queue of ${models}`, since, batches: ids };

  const requests = open.reduce((sum, batch) => sum + batch.requests, 0);
  const finished = open.reduce((sum, batch) => sum + (batch.finished ?? 0), 0);
  const trouble = open.find((batch) => batch.trouble !== undefined)?.trouble;
  const details = [
    finished > 0 ? `${formatCount(finished)} of ${plural(requests, 'request')} done` : plural(requests, 'request'),
    open.some(({ state }) => state === 'creating') && 'not yet confirmed',
    trouble && `the last try got ${trouble.cause}`,
  ];
  const what = open.length === 1 ? 'a batch' : `${open.length} batches`;
  return { reason: `${what} of ${models} (${details.filter(Boolean).join(', ')})`, since, batches: ids };
}
