import type { Comparison } from '../steps/comparison';
import { loadBundle } from '../bundle/load-bundle';
import { checkCompareOptions, type CompareOptions, compareSheets } from './compare-sheets';
import { type ComparableRun, readScoreSheet } from './score-sheet';

/**
 * Pairs two runs' rows by id, and tests each scorer for a change that noise would not explain. Each run is a result
 * of `evaluate`, a loaded bundle or a bundle's folder. A regression is a result, with `passed: false`.
 *
 * @throws EvalsError `NotComparable` when too few rows pair, or a scorer of the base is missing or has changed.
 */
export async function compare(
  base: ComparableRun | string,
  candidate: ComparableRun | string,
  options: CompareOptions = {},
): Promise<Comparison> {
  const checked = checkCompareOptions(options);
  const read = async (run: ComparableRun | string) =>
    readScoreSheet(typeof run === 'string' ? await loadBundle(run) : run);
  const baseName = typeof base === 'string' ? base : undefined;
  return compareSheets(await read(base), await read(candidate), checked, baseName).comparison;
}
