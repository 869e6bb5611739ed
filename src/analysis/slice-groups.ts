import { asText, hashJson, type Json } from '../text/json';

const MAX_VALUES = 50;
export const OTHER = 'other';

export const keyOf = (value: Json): string => (typeof value === 'object' ? hashJson(value) : JSON.stringify(value));

const inNaturalOrder = new Intl.Collator('en', { numeric: true }).compare;

/**
 * Sorts rows into a group for each value of a field. Count every row's value first: the 50 commonest get groups of
 * their own, the rest share `"other"`, and rows that lack the field share `null`.
 */
export class SliceGroups<Group> {
  private readonly counts = new Map<string, number>();
  private readonly groups = new Map<string, { value: Json; group: Group }>();
  private commonest?: Set<string>;

  constructor(private readonly newGroup: () => Group) {}

  count(value: Json = null): void {
    if (value === null) return;
    const key = keyOf(value);
    this.counts.set(key, (this.counts.get(key) ?? 0) + 1);
  }

  /** Whether any row has the field. */
  get hasValues(): boolean {
    return this.counts.size > 0;
  }

  groupOf(given: Json = null): Group {
    this.commonest ??= new Set(
      [...this.counts]
        .sort(([, a], [, b]) => b - a)
        .slice(0, MAX_VALUES)
        .map(([key]) => key),
    );
    const value = given === null || this.commonest.has(keyOf(given)) ? given : OTHER;
    const entry = this.groups.get(keyOf(value)) ?? { value, group: this.newGroup() };
    this.groups.set(keyOf(value), entry);
    return entry.group;
  }

  /** In the order of their values, with `"other"` and `null` last. */
  all(): { value: Json; group: Group }[] {
    const rank = (value: Json): number => [OTHER, null].findIndex((last) => last === value);
    const order = (a: Json, b: Json): number =>
      typeof a === 'number' && typeof b === 'number' ? a - b : inNaturalOrder(asText(a), asText(b));
    return [...this.groups.values()].sort((a, b) => rank(a.value) - rank(b.value) || order(a.value, b.value));
  }
}
