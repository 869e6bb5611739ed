import { createHash, hash, type Hash } from 'node:crypto';
import canonicalize from 'canonicalize';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

/** The most that one row or one output may take as UTF-8 JSON. */
export const MAX_VALUE_BYTES = 8 * 1024 * 1024;
export const MAX_DEPTH = 64;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Gives `undefined` for text that is not JSON. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

/** Text as it is, and any other value as JSON. */
export function asText(value: unknown): string {
  if (value === undefined) return '';
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A deep copy. Unlike `structuredClone`, it makes objects of the caller's realm, which matters under Jest. */
export function copyJson<Value>(value: Value): Value {
  return typeof value === 'object' ? (JSON.parse(JSON.stringify(value)) as Value) : value;
}

/** Hex SHA-256 of the value's RFC 8785 form, so the order of keys does not matter. */
export function hashJson(value: unknown): string {
  let running: Hash | undefined;
  let text = '';
  // A piece at a time: for a million small values, canonicalize's one string takes thirty times its length in memory.
  function write(item: unknown): void {
    if (Array.isArray(item)) {
      text += '[';
      item.forEach((child, at) => {
        if (at > 0) text += ',';
        write(child);
      });
      text += ']';
    } else if (isRecord(item) && typeof item.toJSON !== 'function') {
      text += '{';
      const keys = Object.keys(item).filter((key) => item[key] !== undefined && typeof item[key] !== 'symbol');
      keys.sort().forEach((key, at) => {
        text += `${at > 0 ? ',' : ''}${JSON.stringify(key)}:`;
        write(item[key]);
      });
      text += '}';
    } else {
      text += typeof item === 'function' ? 'undefined' : (canonicalize(item) ?? 'null');
    }
    if (text.length < 65_536) return;
    (running ??= createHash('sha256')).update(text);
    text = '';
  }
  write(typeof value === 'function' ? null : value);
  return running?.update(text).digest('hex') ?? hash('sha256', text);
}

/**
 * Says why `value` would not survive as JSON or is past the limits, as in `input.when is a Date, …`.
 * An `undefined` property counts as absent. Gives `undefined` for a sound value.
 */
export function findJsonProblem(value: unknown, name: string): string | undefined {
  const ancestors = new Set<object>();
  const path: (string | number)[] = [];
  const tooLarge = `${name} is larger than the limit of 8 MiB`;
  // A lower bound on the size, which stops the walk early in huge or heavily shared structures.
  let size = 0;

  const at = (problem: string): string => {
    const steps = path.slice(0, 8).map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.slice(0, 40)}`));
    return `${name}${steps.join('')}${path.length > 8 ? '…' : ''} ${problem}`;
  };

  function visit(item: unknown): string | undefined {
    size += typeof item === 'string' ? item.length + 1 : 1;
    if (size > MAX_VALUE_BYTES) return tooLarge;
    const kind = foreignKind(item);
    if (kind !== undefined) return at(`is ${kind}, which JSON cannot hold`);
    if (typeof item !== 'object' || item === null) return undefined;
    if (ancestors.has(item)) return at('contains itself (a cycle), which JSON cannot hold');
    if (ancestors.size >= MAX_DEPTH) return at(`is nested deeper than the limit of ${MAX_DEPTH} levels`);

    ancestors.add(item);
    const entries: Iterable<[string | number, unknown]> = Array.isArray(item) ? item.entries() : Object.entries(item);
    for (const [key, child] of entries) {
      if (typeof key === 'string') {
        if (child === undefined) continue;
        size += key.length;
      }
      path.push(key);
      const problem = visit(child);
      if (problem !== undefined) return problem;
      path.pop();
    }
    ancestors.delete(item);
    return undefined;
  }

  const problem = visit(value);
  if (problem !== undefined) return problem;
  // No counted unit takes more than 26 bytes (the longest number), so small values need no exact count.
  const mayBeTooLarge = size * 26 > MAX_VALUE_BYTES;
  return mayBeTooLarge && Buffer.byteLength(JSON.stringify(value)) > MAX_VALUE_BYTES ? tooLarge : undefined;
}

function foreignKind(value: unknown): string | undefined {
  switch (typeof value) {
    case 'string':
    case 'boolean':
      return undefined;
    case 'number':
      return Number.isFinite(value) ? undefined : String(value);
    case 'bigint':
      return 'a BigInt';
    case 'undefined':
      return 'undefined';
    case 'object': {
      const tag = Object.prototype.toString.call(value).slice(8, -1);
      if (tag === 'Null' || tag === 'Array') return undefined;
      if (tag !== 'Object') return `${/^[AEIO]/.test(tag) ? 'an' : 'a'} ${tag}`;
      return typeof (value as { toJSON?: unknown }).toJSON === 'function' ? 'an object with its own toJSON' : undefined;
    }
    default:
      return `a ${typeof value}`;
  }
}

/** Tests a field for `--where`. Values are compared as text, since a flag has no other type. A list matches by any of its items. */
export function hasValue(field: Json | undefined, wanted: Json): boolean {
  const textsOf = (value: Json): string[] => (Array.isArray(value) ? value : [value]).map((item) => asText(item));
  return field !== undefined && textsOf(field).some((text) => textsOf(wanted).includes(text));
}
