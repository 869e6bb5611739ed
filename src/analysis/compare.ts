import { loadBundle } from '../bundle/load-bundle';
import { checkComparable, type ComparableRun, readerOf } from '../runs/reader';
import type { Comparison } from '../steps/comparison';
import { type CompareOptions, compareRuns } from './compare-runs';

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
  const open = async (run: ComparableRun | string, role: string) =>
    typeof run === 'string' ? loadBundle(run) : readerOf(checkComparable(run, role));
  const { comparison } = await compareRuns(await open(base, 'baseline'), await open(candidate, 'candidate'), options);
  return comparison;
}
