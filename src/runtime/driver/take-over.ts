import type { Client } from '@temporalio/client';
import { isCommandQueue } from '../../steps/inputs';
import type { Store } from '../../store/store';
import { findLiveCommand } from '../command-lease';
import { stillRunning } from '../start-run';
import { describeWorkflow } from '../workflow-status';

/**
 * Makes a run this command's, for another pass. It refuses one whose command is alive, and terminates a workflow whose
 * command is gone. Gives the function that lets go of the run.
 *
 * @param ownQueue Stands for this command, which must hold its lease already.
 */
export async function takeOver(
  store: Store,
  client: Client,
  id: string,
  ownQueue: string,
): Promise<() => Promise<void>> {
  async function refuseIfLive(taskQueue: string): Promise<void> {
    const command = await findLiveCommand(store, taskQueue);
    if (command !== undefined) throw stillRunning(id, `, in process ${command.pid} on ${command.host}`);
  }

  // With embedded servers, the store is all that two commands have in common. Of two claims, it lets one stand.
  let owner = await store.owners.claim(id, ownQueue);
  while (owner !== ownQueue) {
    await refuseIfLive(owner);
    await store.owners.delete(id, owner);
    owner = await store.owners.claim(id, ownQueue);
  }

  // Commands of earlier versions make no claim.
  const [run, workflow] = await Promise.all([store.runs.find(id), describeWorkflow(client, id)]);
  const openQueue = workflow?.status.name === 'RUNNING' ? workflow.taskQueue : undefined;
  const taskQueue = openQueue ?? (run?.status === 'running' ? run.spec.taskQueue : undefined);
  if (taskQueue !== undefined && taskQueue !== ownQueue && isCommandQueue(taskQueue)) {
    await refuseIfLive(taskQueue);
    if (openQueue !== undefined)
      await client.workflow.getHandle(id, workflow?.runId).terminate('Its command is gone. A new pass takes over.');
  }
  return () => store.owners.delete(id, ownQueue);
}
