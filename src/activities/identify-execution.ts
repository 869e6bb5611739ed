import type { StepScope } from '../engine/run-scope';
import type * as contracts from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';

export async function identifyExecution(
  { continuedFrom }: InputOf<typeof contracts.identifyExecution>,
  { store, execution }: StepScope,
): Promise<OutputOf<typeof contracts.identifyExecution>> {
  return { execution: continuedFrom === undefined ? execution : await store.segments.claim(continuedFrom, execution) };
}
