import { ApplicationFailure, type Client } from '@temporalio/client';

/** `PENDING_ACTIVITY_STATE_STARTED`. */
const STARTED = 2;

/**
 * Tells Temporal that a workflow's only other worker is dead, which spares the wait for its timeouts.
 *
 * @param client Has the identity of the worker that lives, as both take theirs from the process.
 */
export async function reportDeadWorker(client: Client, workflowId: string): Promise<void> {
  const { namespace, identity } = client.options;
  await client.workflowService.resetStickyTaskQueue({ namespace, execution: { workflowId } });
  const { runId, raw } = await client.workflow.getHandle(workflowId).describe();
  const lost = (raw.pendingActivities ?? []).filter(
    ({ state, lastWorkerIdentity }) => Number(state) === STARTED && lastWorkerIdentity !== identity,
  );
  const failure = ApplicationFailure.create({ type: 'WorkerLost', message: 'The process of its worker ended' });
  failure.stack = '';
  await Promise.allSettled(
    lost.map(({ activityId }) => client.activity.fail({ workflowId, runId, activityId: activityId ?? '' }, failure)),
  );
}
