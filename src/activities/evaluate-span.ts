import { Context } from '@temporalio/activity';
import { enterRun, type StepScope } from '../engine/run-scope';
import { runSpan } from '../engine/span';
import { type evaluateSpan as contract, RELEASE_SIGNAL } from '../steps/contracts';
import type { InputOf, OutputOf } from '../steps/define-step';

export async function evaluateSpan(
  input: InputOf<typeof contract>,
  step: StepScope,
): Promise<OutputOf<typeof contract>> {
  const { client } = Context.current();
  return runSpan(await enterRun(step), input, (next) => {
    const workflow = client.workflow.getHandle(step.workflowId, step.execution);
    // If the signal is lost, the rows are only freed later, when this step returns.
    workflow.signal(RELEASE_SIGNAL, { from: input.from, next }).catch(() => undefined);
  });
}
