import { invalidDataset, type EvalsError } from '../errors/errors';

const MAX_LISTED = 30;

/** A key or a column's name. It is cut short, since a file with no header has row data in its place. */
export function quoteName(name: string): string {
  return JSON.stringify(name.length > 40 ? `${name.slice(0, 40)}…` : name);
}

export function listNames(names: readonly string[]): string {
  if (names.length === 0) return 'none';
  const listed = names.slice(0, MAX_LISTED).map(quoteName).join(', ');
  return names.length > MAX_LISTED ? `${listed} and ${names.length - MAX_LISTED} more` : listed;
}

/** Says what a value is without quoting it. */
export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  const tag = Object.prototype.toString.call(value).slice(8, -1);
  const kind = typeof value !== 'object' ? typeof value : ['Object', 'Array'].includes(tag) ? tag.toLowerCase() : tag;
  return `${/^[aeio]/i.test(kind) ? 'an' : 'a'} ${kind}`;
}

export const TOO_LARGE = 'the row is larger than the limit of 8 MiB';

export const problemAt = (place: string, problem: string): EvalsError => invalidDataset(`${place}: ${problem}`);
