import { InvalidArgumentError } from 'commander';
import { warn } from '../../errors/warn';
import { MAX_TRIALS } from '../../steps/limits';
import { parseDuration } from '../../text/duration';
import { parseJson } from '../../text/json';
import { A_TIME, parseTime } from '../../text/time';

function splitPair(text: string): [name: string, value: string] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('It must look like name=value.');
  return [text.slice(0, equals), text.slice(equals + 1)];
}

/** Collects a repeated option. */
export const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text];

/** Collects a repeated `name=value` option, in which a name may have several values. */
export function condition(text: string, earlier: Record<string, string[]> = {}): Record<string, string[]> {
  const [name, value] = splitPair(text);
  return { ...earlier, [name]: repeated(value, Object.hasOwn(earlier, name) ? earlier[name] : []) };
}

/** Collects a repeated `name=a,b` option. Values that have commas go in a JSON list, as in `name=["a, b","c"]`. */
export function axis(text: string, earlier: Record<string, unknown[]> = {}): Record<string, unknown[]> {
  const [name, list] = splitPair(text);
  const isJson = list.trimStart().startsWith('[');
  const values = isJson ? parseJson(list) : list.split(',').map((value) => value.trim());
  if (!Array.isArray(values) || (!isJson && values.includes('')))
    throw new InvalidArgumentError(`It must look like name=a,b or, for any other text, 'name=["a, b",""]'.`);
  return { ...earlier, [name]: [...(Object.hasOwn(earlier, name) ? (earlier[name] ?? []) : []), ...values] };
}

/** Collects a repeated `name=value` option. */
export function pair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [name, value] = splitPair(text);
  if (Object.hasOwn(earlier, name)) warn(`"${name}" is given twice, and the last value counts.`);
  return { ...earlier, [name]: value };
}

export function positiveInteger(text: string): number {
  if (!/^[1-9]\d{0,14}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of at least 1.');
  return Number(text);
}

export function trialCount(text: string): number {
  if (positiveInteger(text) > MAX_TRIALS) throw new InvalidArgumentError(`It must be at most ${MAX_TRIALS}.`);
  return Number(text);
}

export function significance(text: string): number {
  if (!(Number(text) > 0 && Number(text) < 1))
    throw new InvalidArgumentError('It must be between 0 and 1, such as 0.01.');
  return Number(text);
}

export function kappa(text: string): number {
  if (!/^-?\d*\.?\d+$/.test(text) || Math.abs(Number(text)) > 1)
    throw new InvalidArgumentError('It must be a number from -1 to 1, such as 0.6.');
  return Number(text);
}

/** From 0 to 1, or a percentage with its sign. */
export function share(text: string): number {
  const [, digits, percent] = /^(\d*\.?\d+)(%?)$/.exec(text) ?? [];
  const value = Number(digits) / (percent ? 100 : 1);
  if (!(value <= 1)) throw new InvalidArgumentError('It must be a share such as 0.8 or 80%.');
  return value;
}

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError('It must be a port, up to 65535.');
  return Number(text);
}

/** In milliseconds. */
export function duration(text: string): number {
  const millis = parseDuration(text);
  if (millis === undefined) throw new InvalidArgumentError('It must be a duration with its unit, such as 30s or 5m.');
  return millis;
}

export function time(text: string): Date {
  const date = parseTime(text);
  if (date === undefined) throw new InvalidArgumentError(`It must be ${A_TIME}.`);
  return date;
}
