import { listNames, problemAt, quoteName } from './messages';

/** A name without what people spell differently: case, spaces, `_` and `-`. */
export const loosely = (name: string): string =>
  name
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_\p{Cf}-]/gu, '');

/** A column's name, or all the names that it may have, the usual one first. */
export type WantedColumn = string | readonly string[];

export function missingColumns(wanted: readonly WantedColumn[], names: readonly string[]): WantedColumn[] {
  const present = new Set(names.map(loosely));
  return wanted.filter((column) => ![column].flat().some((name) => present.has(loosely(name))));
}

/** The position of `name` among `names`, or -1. An exact spelling wins over a loose one. */
export function findName(name: string, names: readonly string[], place: string): number {
  if (names.includes(name)) return names.indexOf(name);
  const key = loosely(name);
  const [match, ...others] = names.filter((other) => loosely(other) === key);
  if (match === undefined) return -1;
  if (others.length === 0) return names.indexOf(match);
  const matches = listNames([match, ...others]);
  throw problemAt(place, `${quoteName(name)} could mean any of the columns ${matches}. Spell it exactly`);
}

/** Gives `earlier` again if the names are the same, so that records with the same columns share one array. */
export function shareNames(earlier: readonly string[], names: readonly string[]): readonly string[] {
  return names.length === earlier.length && names.every((name, at) => name === earlier[at]) ? earlier : names;
}
