/** What is left over once as many items as possible are paired, each at most once. */
export interface Unpaired<Item> {
  missing: Item[];
  extra: Item[];
}

/** Pairs items whose keys are equal. */
export function pairByKey<Item>(expected: Item[], actual: Item[], keyOf: (item: Item) => string): Unpaired<Item> {
  function without(items: Item[], others: Item[]): Item[] {
    const counts = new Map<string, number>();
    for (const key of others.map(keyOf)) counts.set(key, (counts.get(key) ?? 0) + 1);
    return items.filter((item) => {
      const left = counts.get(keyOf(item)) ?? 0;
      counts.set(keyOf(item), left - 1);
      return left <= 0;
    });
  }
  return { missing: without(expected, actual), extra: without(actual, expected) };
}

/**
 * A maximum bipartite matching, by Kuhn's augmenting paths. Taking the first fit would not do: a loose expectation
 * could use up the only item that fits a strict one. The items must be distinct objects.
 */
export function pairByFit<Item extends object>(
  expected: Item[],
  actual: Item[],
  fits: (expected: Item, actual: Item) => boolean,
): Unpaired<Item> {
  const free = new Set(actual);
  const holders = new Map<Item, Item>();

  /** Finds `wanted` an item: a free one, or one whose holder can be moved to another. */
  function place(wanted: Item, tried: Set<Item>): boolean {
    for (const item of free) {
      if (!fits(wanted, item)) continue;
      free.delete(item);
      holders.set(item, wanted);
      return true;
    }
    for (const [item, holder] of holders) {
      if (tried.has(item) || !fits(wanted, item)) continue;
      tried.add(item);
      if (!place(holder, tried)) continue;
      holders.set(item, wanted);
      return true;
    }
    return false;
  }

  // An item that led nowhere stays a dead end until the pairs change.
  const tried = new Set<Item>();
  const missing: Item[] = [];
  for (const wanted of expected) {
    if (free.size > 0 && place(wanted, tried)) tried.clear();
    else missing.push(wanted);
  }
  return { missing, extra: [...free] };
}
