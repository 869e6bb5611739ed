import type { Range } from '../steps/contracts';

/** Rows read at once with their data. Small, because one row and its output may take 16 MiB. */
export const DATA_PAGE = 25;

/** Rows read at once without their data. */
export const HEAD_PAGE = 1000;

export function* pages({ from, to }: Range, size: number): Iterable<Range> {
  for (let start = from; start < to; start += size) yield { from: start, to: Math.min(start + size, to) };
}
