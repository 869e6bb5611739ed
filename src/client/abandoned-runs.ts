import type { Client } from '@temporalio/client';
import type { RunRecord } from '../runs/run';
import type { OwnFailure } from '../steps/failures';
import { isCommandQueue } from '../steps/inputs';
import type { RunFailure } from '../steps/summary';
import { runLease } from '../store/leases';
import type { Store } from '../store/store';

/** Gives a client if a server is known. It is asked only when one is needed. */
export type ClientSource = () => Promise<Client | undefined>;

/** A terminated workflow or a killed command cannot close its run, so whoever reads the run does. */
export async function settleIfAbandoned(store: Store, run: RunRecord, findClient: ClientSource): Promise<RunRecord> {
  if (run.status !== 'running') return run;
  // With no answer from Temporal, the run is shown as it was last known.
  const failure = await whyAbandoned(store, run, findClient).catch(() => undefined);
  if (failure === undefined) return run;
  const ending = { status: 'failed', failure: withRetryAdvice(run.id, failure), summary: undefined } as const;
  try {
    await store.runs.close(run.id, ending, run.updatedAt);
  } catch {
    // A reader may have no right to write.
    return { ...run, ...ending };
  }
  return store.runs.get(run.id);
}

export const withRetryAdvice = (runId: string, { type, message }: RunFailure): RunFailure => ({
  type,
  message: `${message} To go on from its finished rows, run "temporal-evals retry ${runId}".`,
});

async function whyAbandoned(store: Store, run: RunRecord, findClient: ClientSource): Promise<OwnFailure | undefined> {
  const { spec } = run;
  if (isCommandQueue(spec.taskQueue)) {
    const isLive = (await store.leases.holderOf(runLease(run.id))) !== undefined;
    return isLive ? undefined : { type: 'Interrupted', message: 'The command that ran it is gone.' };
  }
  const client = await findClient();
  if (client === undefined) return undefined;
  // Most commands that read a run need no client, whose library is slow to load.
  const { describeWorkflow } = await import('./workflow-status');
  const execution = spec.execution ?? run.execution;
  // Another server may not know the id, or know it for another workflow. Only the run's own knows its execution.
  if (execution === undefined || (await describeWorkflow(client, spec.workflowId, execution)) === undefined)
    return undefined;
  const status = (await describeWorkflow(client, spec.workflowId))?.status.name;
  if (status === undefined || status === 'RUNNING' || status === 'CONTINUED_AS_NEW' || status === 'PAUSED')
    return undefined;
  if (status === 'TERMINATED') return { type: 'Terminated', message: 'Its workflow was terminated.' };
  return { type: 'Interrupted', message: 'Its workflow ended without closing it.' };
}
