import { compareSheets } from '../analysis/compare-sheets';
import { readScoreSheet } from '../analysis/score-sheet';
import * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';
import { findBaseline, findRun } from '../store/find-run';
import { openStoredRun } from '../store/stored-run';
import type { StepScope } from '../engine/run-scope';

export async function compareRuns(
  input: InputOf<typeof contracts.compareRuns>,
  { store }: StepScope,
): Promise<OutputOf<typeof contracts.compareRuns>> {
  const candidate = await findRun(store, input.candidate);
  const base = await findBaseline(store, input.base, candidate.id);
  const { comparison } = compareSheets(
    await readScoreSheet(await openStoredRun(store, base)),
    await readScoreSheet(await openStoredRun(store, candidate)),
    input,
  );
  const { unpaired, flipped } = comparison;
  for (const ids of [unpaired.baseIds, unpaired.candidateIds, flipped.worseIds, flipped.betterIds])
    ids.splice(contracts.MAX_LISTED_IDS);
  return comparison;
}
