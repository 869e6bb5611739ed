import { compareRuns as compare } from '../analysis/compare-runs';
import type { StepScope } from '../engine/run-scope';
import { withFirstIds } from '../steps/comparison';
import * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { findBaseline, findRun, noteBaselineUse } from '../store/find-run';
import { openToCompare } from '../store/stored-run';

export async function compareRuns(
  { base: baseName, candidate: candidateName, ...options }: InputOf<typeof contracts.compareRuns>,
  { store }: StepScope,
): Promise<OutputOf<typeof contracts.compareRuns>> {
  const candidate = await findRun(store, candidateName);
  const base = await findBaseline(store, baseName, candidate.id, { minPaired: options.minPaired });
  await noteBaselineUse(store, base);
  const { comparison } = await compare(
    await openToCompare(store, base),
    await openToCompare(store, candidate),
    options,
  );
  return withFirstIds(comparison, contracts.MAX_LISTED_IDS);
}
