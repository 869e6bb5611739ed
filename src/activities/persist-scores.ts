import { deliverRows, recordLostRow } from '../engine/delivery';
import { enterRun, type StepScope, targetOf } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';

export async function persistScores(
  { ranges, died = [] }: InputOf<typeof contracts.persistScores>,
  step: StepScope,
): Promise<OutputOf<typeof contracts.persistScores>> {
  const scope = await enterRun(step);
  const target = targetOf(scope);
  for (const { index, cause } of died) await recordLostRow(scope, index, cause);
  return deliverRows(scope, target, ranges ?? [{ from: 0, to: scope.run.total }]);
}
