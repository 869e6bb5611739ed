import { invalidInput } from '../../errors/errors';
import { isRecord, type JsonObject } from '../../text/json';
import { nameOf, objectOf } from '../conventions/values';
import { readSpanId, readTraceId } from '../ids';

/** An object of an export, with the path to it that messages give. */
export interface Placed {
  fields: Record<string, unknown>;
  path: string;
}

const pathTo = ({ path }: Placed, key: string): string => (path === '' ? key : `${path}.${key}`);

export const badField = (parent: Placed, key: string, rule: string): Error =>
  invalidInput(`${pathTo(parent, key)} ${rule}`);

export function placed(value: unknown, path: string): Placed {
  if (!isRecord(value)) throw invalidInput(`${path || 'the export'} must be an object`);
  return { fields: value, path };
}

export const child = (parent: Placed, key: string): Placed => placed(parent.fields[key] ?? {}, pathTo(parent, key));

/** The objects that are listed under any of the keys. */
export function children(parent: Placed, ...keys: string[]): Placed[] {
  return keys.flatMap((key) => {
    const items = parent.fields[key] ?? [];
    if (!Array.isArray(items)) throw badField(parent, key, 'must be an array');
    return items.map((item, index) => placed(item, `${pathTo(parent, key)}[${index}]`));
  });
}

export function idsOf(parent: Placed, traceKey: string, spanKey: string): { traceId: string; spanId: string } {
  const traceId = readTraceId(parent.fields[traceKey]);
  if (traceId === undefined) throw badField(parent, traceKey, 'must be 16 bytes in hex or base64, not all zero');
  const spanId = readSpanId(parent.fields[spanKey]);
  if (spanId === undefined) throw badField(parent, spanKey, 'must be 8 bytes in hex or base64, not all zero');
  return { traceId, spanId };
}

/** The instrumentation that made a span, as the attribute that OpenTelemetry uses for it outside OTLP. */
export function scopeAttribute(scope: unknown): JsonObject {
  const name = nameOf(objectOf(scope).name);
  return name === undefined ? {} : { 'otel.scope.name': name };
}

const PER_MICROSECOND = { nanoseconds: 1000, microseconds: 1 };
type Unit = keyof typeof PER_MICROSECOND;

/** A time or duration in milliseconds, or `undefined` where it is absent or 0, which means "unknown". */
export function millisOf(parent: Placed, key: string, unit: Unit): number | undefined {
  const value = parent.fields[key] ?? 0;
  const count = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof count !== 'number' || count < 0 || count / PER_MICROSECOND[unit] > 2 ** 53)
    throw badField(parent, key, `must be a count of ${unit}`);
  // A double cannot hold today's nanoseconds, so text and numbers agree only down to microseconds.
  return count === 0 ? undefined : Math.round(count / PER_MICROSECOND[unit]) / 1000;
}

export function startOf(span: Placed, key: string, unit: Unit): number {
  const startMs = millisOf(span, key, unit);
  if (startMs === undefined) throw badField(span, key, 'is missing');
  return startMs;
}
