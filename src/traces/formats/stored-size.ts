import { evalsError } from '../../errors/errors';
import type { OtlpBatch } from './otlp';

const MIB = 1024 * 1024;
const MAX_RECORD_MIB = 32;
const MAX_BATCH_MIB = 256;

/**
 * Rejects the records that are too large to store, and throws `TooLarge` if the batch is. Both can be far larger than
 * the request: each span is stored with a copy of its resource, and JSON takes six characters for a control character.
 */
export function withinStoredSize(batch: OtlpBatch): OtlpBatch {
  let total = 0;
  function fits(record: object): boolean {
    const size = jsonLength(record);
    total += size;
    if (total <= MAX_BATCH_MIB * MIB) return size <= MAX_RECORD_MIB * MIB;
    throw evalsError(
      'TooLarge',
      `The records take more than ${MAX_BATCH_MIB} MiB as JSON, each with its resource. Send smaller batches.`,
    );
  }
  const [spans, logs] = [batch.spans.filter(fits), batch.logs.filter(fits)];
  const oversized = batch.spans.length + batch.logs.length - spans.length - logs.length;
  if (oversized === 0) return batch;
  const problem = batch.problem ?? `A span or log record takes more than ${MAX_RECORD_MIB} MiB as JSON`;
  return { spans, logs, rejected: batch.rejected + oversized, problem };
}

/** About the length of the value's JSON, found without writing it. */
function jsonLength(value: unknown): number {
  let length = 4;
  if (typeof value === 'string') {
    for (let at = 0; at < value.length; at++) length += escapedLength(value.charCodeAt(at));
  } else if (Array.isArray(value)) {
    for (const item of value) length += jsonLength(item);
  } else if (typeof value === 'object' && value !== null) {
    for (const key in value) length += jsonLength(key) + jsonLength(value[key as keyof typeof value]);
  }
  return length;
}

function escapedLength(code: number): number {
  if (code === 0x22 || code === 0x5c || code === 0x0a) return 2;
  return code < 0x20 ? 6 : 1;
}
