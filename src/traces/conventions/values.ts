import { isRecord, type Json, type JsonObject, parseJson } from '../../text/json';

/** OpenInference's mask for hidden content. */
export const REDACTED = '__REDACTED__';

/** Leaves room for the trace and the row that hold a value, within a row's own limit. */
export const MAX_VALUE_DEPTH = 48;

export const objectOf = (value: unknown): JsonObject => (isRecord(value) ? (value as JsonObject) : {});
export const listOf = (value: unknown): Json[] => (Array.isArray(value) ? (value as Json[]) : []);
export const nameOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined;
export const nonEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

/** The first value that is a count. Some stores give numbers back as text. */
export function countOf(...values: unknown[]): number | undefined {
  return values
    .map((value) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value))
    .find((value): value is number => Number.isSafeInteger(value) && (value as number) >= 0);
}

/** Whether the value can be written as JSON again: its numbers are finite and it is not nested too deep. */
export function isStorable(value: unknown, depth = MAX_VALUE_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return typeof value !== 'number' || Number.isFinite(value);
  return depth > 0 && Object.values(value).every((child) => isStorable(child, depth - 1));
}

/**
 * An attribute that is a JSON string or already structured. JSON that a store cut short gives `undefined` and is
 * never repaired: its last message would be an earlier question, or half an answer.
 */
export function parsed(value: Json | undefined): Json | undefined {
  if (typeof value !== 'string') return value;
  const result = parseJson(value);
  return result !== undefined && isStorable(result) ? result : undefined;
}

/** A value that may be JSON or plain text, such as a tool's result. */
export function decoded(value: Json | undefined): Json | undefined {
  if (value === REDACTED) return undefined;
  return typeof value === 'string' && /^\s*[[{"]/.test(value) ? (parsed(value) ?? value) : value;
}

/** An id, which some applications give as a number. */
export const idOf = (value: unknown): string | undefined => (typeof value === 'number' ? String(value) : nameOf(value));

const PYTHON_REPRS = [
  /^[a-z_]+=['"[<N].* [a-z_]+=/s, // content='Hi' additional_kwargs={}
  /^[[(]*[A-Z]\w*\([a-z_]+=.*[)\]]$/s, // [HumanMessage(content='Hi')]
  /^[[(]*\{'\w+': .*[})\]]$/s, // {'messages': […]}
  /^\[?\('\w+', .*[)\]]$/s, // [('user', 'Hi')]
  /^\[?<[\w. <>]{1,200} at 0x[\da-f]+>/i, // <generator object answer at 0x7f3a>
];

/** Python's instrumentations print an object that they cannot write as JSON. */
export const isPythonRepr = (value: unknown): boolean =>
  typeof value === 'string' && PYTHON_REPRS.some((pattern) => pattern.test(value));

/** The value inside an object that has just one of these keys and no other, or else the value itself. */
export function unwrapped(value: Json | undefined, ...keys: string[]): Json | undefined {
  const [only, ...others] = Object.entries(objectOf(value));
  return only !== undefined && others.length === 0 && keys.includes(only[0]) ? only[1] : value;
}

/** Gathers `prefix.N.rest` keys into one object for each N, in order. An N is never used as an array's index. */
export function indexed(attributes: JsonObject, prefix: string): JsonObject[] {
  const groups = new Map<number, [string, Json][]>();
  for (const key of Object.keys(attributes)) {
    const match = key.startsWith(prefix) ? /^\.(\d+)\.(.+)$/.exec(key.slice(prefix.length)) : null;
    if (match === null) continue;
    const index = Number(match[1]);
    const group = groups.get(index) ?? [];
    group.push([match[2] ?? '', attributes[key] ?? null]);
    groups.set(index, group);
  }
  return [...groups].sort(([a], [b]) => a - b).map(([, entries]) => Object.fromEntries(entries));
}
