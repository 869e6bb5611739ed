import type { Row } from '../datasets/row';
import type { Trace } from '../traces/trace';
import type { ResultPayload } from './result';

/** Stands where a forgotten trace's text was. */
export const FORGOTTEN = '[forgotten]';

// Each function here lists what stays, so that a field which is added later is erased unless someone decides otherwise.

export function rowWithoutText({ id, index, trial }: Row): Row {
  return { id, forgotten: true, index, trial, input: null, expectedOutput: undefined, metadata: {} };
}

/** Keeps times, counts, ids and hashes. */
export function payloadWithoutText<Payload extends Partial<ResultPayload> & { spansHash?: string }>(payload: Payload) {
  const { startedAt, latencyMs, lastStartMs, contentHash, spansHash, shared, wait, recorded, trace } = payload;
  return {
    ...{ startedAt, latencyMs, lastStartMs, contentHash, spansHash, shared, wait },
    pairwise: payload.pairwise,
    recorded: recorded && {
      usage: recorded.usage,
      cost: recorded.cost,
      unpricedCalls: recorded.unpricedCalls,
      isBatched: recorded.isBatched,
    },
    trace: trace && traceWithoutText(trace),
    reason: payload.reason === undefined ? undefined : FORGOTTEN,
    message: payload.message === undefined ? undefined : FORGOTTEN,
  } as Pick<Payload, 'startedAt' | 'latencyMs' | 'contentHash' | 'spansHash'> & Partial<ResultPayload>;
}

function traceWithoutText({ traceId, traceIds, spanId, usage, latencyMs }: Trace): Trace {
  const nothing = { input: null, output: null, messages: [], toolCalls: [], documents: [], model: null, service: null };
  return { traceId, traceIds, spanId, ...nothing, usage, latencyMs, attributes: {} };
}
