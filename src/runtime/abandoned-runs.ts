import type { Client } from '@temporalio/client';
import type { RunRecord } from '../runs/run';
import { isCommandQueue } from '../steps/inputs';
import type { RunFailure } from '../steps/summary';
import type { Store } from '../store/store';
import { findLiveCommand } from './command-lease';
import { stillRunning } from './start-run';
import { describeWorkflow } from './workflow-status';

/** Gives a client if a server is known. It is asked only when one is needed. */
export type ClientSource = () => Promise<Client | undefined>;

/** A terminated workflow or a killed command cannot close its run, so whoever reads the run does. */
export async function settleIfAbandoned(store: Store, run: RunRecord, findClient: ClientSource): Promise<RunRecord> {
  if (run.status !== 'running') return run;
  // With no answer from Temporal, the run is shown as it was last known.
  const failure = await whyAbandoned(store, run, findClient).catch(() => undefined);
  if (failure === undefined) return run;
  await store.runs.close(run.id, 'failed', withRetryAdvice(run.id, failure), run.updatedAt);
  return store.runs.get(run.id);
}

export const withRetryAdvice = (runId: string, { type, message }: RunFailure): RunFailure => ({
  type,
  message: `${message} To go on from its finished rows, run "temporal-evals retry ${runId}".`,
});

async function whyAbandoned(
  store: Store,
  { spec }: RunRecord,
  findClient: ClientSource,
): Promise<RunFailure | undefined> {
  if (isCommandQueue(spec.taskQueue)) {
    const isLive = (await findLiveCommand(store, spec.taskQueue)) !== undefined;
    return isLive ? undefined : { type: 'Interrupted', message: 'The command that ran it is gone.' };
  }
  const client = await findClient();
  if (client === undefined) return undefined;
  const status = (await describeWorkflow(client, spec.workflowId))?.status.name;
  if (status === 'RUNNING' || status === 'CONTINUED_AS_NEW' || status === 'PAUSED') return undefined;
  if (status === 'TERMINATED') return { type: 'Terminated', message: 'Its workflow was terminated.' };
  return { type: 'Interrupted', message: 'Its workflow ended without closing it.' };
}

/** Makes way for another pass: refuses a run whose command is alive, and terminates a workflow whose command is gone. */
export async function takeOver(store: Store, client: Client, id: string): Promise<void> {
  const [run, workflow] = await Promise.all([store.runs.find(id), describeWorkflow(client, id)]);
  const openQueue = workflow?.status.name === 'RUNNING' ? workflow.taskQueue : undefined;
  // With embedded servers, the store is all that two commands have in common.
  const taskQueue = openQueue ?? (run?.status === 'running' ? run.spec.taskQueue : undefined);
  if (taskQueue === undefined || !isCommandQueue(taskQueue)) return;

  const command = await findLiveCommand(store, taskQueue);
  if (command !== undefined) throw stillRunning(id, `, in process ${command.pid} on ${command.host}`);
  if (openQueue !== undefined) {
    await client.workflow.getHandle(id, workflow?.runId).terminate('Its command is gone. A new pass takes over.');
  }
}
