import { condition, defineSignal, executeChild, setHandler, workflowInfo } from '@temporalio/workflow';
import { runEvaluation, steps } from 'temporal-evals/workflows';
import { requestApproval } from './steps';

export * from 'temporal-evals/workflows';

export const approve = defineSignal('approve');

/** Lets a prompt roll out only if it is no worse than the baseline run, and a person agrees within a day. */
export async function gateRollout(prompt: string, baseline: string): Promise<'approved' | 'regressed' | 'expired'> {
  let approved = false;
  setHandler(approve, () => void (approved = true));

  const { runId } = await executeChild(runEvaluation, {
    workflowId: `${workflowInfo().workflowId}-evaluation`,
    args: [{ evaluation: 'greeting', params: { prompt } }],
  });
  const { passed, flipped } = await steps.compareRuns({ base: baseline, candidate: runId });
  if (!passed) return 'regressed';

  await steps.call(requestApproval, { runId, better: flipped.better, worse: flipped.worse });
  return (await condition(() => approved, '1 day')) ? 'approved' : 'expired';
}

/** Calls the steps itself, to stop at the first row that does not pass. The run's id is this workflow's id. */
export async function smokeTest(prompt: string) {
  await steps.loadRows({ evaluation: 'greeting', params: { prompt } });
  await steps.reconcile({});
  const { total } = await steps.createRun({});
  for (let index = 0; index < total; index++) {
    const { status } = await steps.evaluateRow({ index });
    if (status !== 'passed') break;
  }
  await steps.persistScores({});
  const { rows } = await steps.fetchSummary({});
  await steps.closeRun({ status: 'completed' });
  return rows;
}
