import type { Execution } from './history';
import type { WorkflowRun } from './read-run';

/** Gives a run of that workflow, or nothing if it is not at hand. */
type FindRun = (workflow: Execution, runId: string) => Promise<WorkflowRun | undefined> | WorkflowRun | undefined;

/** The runs of the trace that ends with this run: its chain of continue-as-new from the first on, and then the children. */
export async function familyOf(last: WorkflowRun, findRun: FindRun): Promise<WorkflowRun[]> {
  async function chainTo(end: WorkflowRun | undefined): Promise<WorkflowRun[]> {
    const chain: WorkflowRun[] = [];
    for (let run = end; run !== undefined;) {
      chain.push(run);
      const previous = run.previousRunId === undefined ? undefined : await findRun(run, run.previousRunId);
      // A reset replaces the run that its predecessor names.
      run = previous && { ...previous, nextRunId: run.runId };
    }
    return chain.reverse();
  }

  const runs = await chainTo(last);
  // The loop also comes to the runs that it adds.
  for (const { children } of runs) {
    for (const child of children) {
      let chain: WorkflowRun[] = [];
      for (let run = await findRun(child, child.runId); run !== undefined;) {
        chain.push(run);
        run = run.nextRunId === undefined ? undefined : await findRun(child, run.nextRunId);
      }
      // No run leads to the one that a reset has made.
      if (child.lastRunId !== undefined && !chain.some(({ runId }) => runId === child.lastRunId)) {
        child.runId = child.lastRunId;
        chain = await chainTo(await findRun(child, child.runId));
      }
      runs.push(...chain);
    }
  }
  return runs;
}
