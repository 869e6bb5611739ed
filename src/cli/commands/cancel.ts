import { settleIfAbandoned } from '../../client/abandoned-runs';
import { RunHandle } from '../../client/run-handle';
import { Session } from '../../client/session';
import { describeWorkflow } from '../../client/workflow-status';
import { evalsError } from '../../errors/errors';
import { isOpen } from '../../runs/provider-batch';
import type { RunRecord } from '../../runs/run';
import { isCommandQueue } from '../../steps/inputs';
import { findRun } from '../../store/find-run';
import { Lease, runLease } from '../../store/leases';
import { holdDatabase } from '../../store/shared-database';
import { note, oneLine, print } from '../terminal';

interface CancelOptions {
  file?: string;
}

export function cancel(reference: string, options: CancelOptions): Promise<void> {
  return Session.use(async (session) => {
    const run = reference.includes('@latest')
      ? await findRun(await session.store(), reference)
      : await findIfAtHand(session, reference);
    if (run?.spec.batchApi && (await cancelLeftBatches(session, run, options))) return;

    const id = run?.spec.workflowId ?? reference;
    await new RunHandle((await session.client()).workflow.getHandle(id)).cancel();
    await print(`Asked run ${oneLine(id, 200)} to stop. Its finished rows are kept.`);
  });
}

/** A run that no worker has loaded yet is not in the store, and whoever cancels may have no way into that. */
async function findIfAtHand(session: Session, id: string): Promise<RunRecord | undefined> {
  const store = session.hasStore() ? await session.store().catch(() => undefined) : undefined;
  return store?.runs.find(id);
}

/** A batch outlives its workflow. Gives false if the run has none open, or has a workflow that can cancel them. */
async function cancelLeftBatches(session: Session, found: RunRecord, options: CancelOptions): Promise<boolean> {
  const store = await session.store();
  const client = await session.findClient();
  const run = await settleIfAbandoned(store, found, session.findClient);
  const openBatches = async () => (await store.providerBatches.list(run.ref)).filter(isOpen);
  const workflow = client && (await describeWorkflow(client, run.spec.workflowId));
  const isReachable = workflow?.status.name === 'RUNNING' || !isCommandQueue(run.spec.taskQueue);
  if ((run.status === 'running' && isReachable) || (await openBatches()).length === 0) return false;

  const lease = await store.leases.acquire(runLease(run.id));
  if (!(lease instanceof Lease)) {
    throw evalsError(
      'RunInProgress',
      `Process ${lease.pid} on ${lease.host} has run "${run.id}" on a server of its own. Stop it with Ctrl-C, then cancel again.`,
    );
  }
  session.cleanup.add(() => lease.release());
  const [{ fileToRun }, { Catalog }, { loadDefinitions }, { WorkerState }, { cancelBatches }] = await Promise.all([
    import('./retry'),
    import('../../definitions/definition'),
    import('../../definitions/load-files'),
    import('../../engine/worker-state'),
    import('../../engine/provider-batches/cancel'),
  ]);
  const file = fileToRun(`run "${run.id}"`, run.spec.file, options);
  const catalog = new Catalog(await loadDefinitions([file]), file);
  const worker = new WorkerState(catalog, await holdDatabase(session.storeLocation), () => false);
  session.cleanup.add(() => worker.close());

  note('Cancelling its batches. A provider may take 10 minutes to hand over what they have finished.');
  await cancelBatches(worker, store.namespace, run);
  if ((await openBatches()).length > 0) {
    throw evalsError(
      'UpstreamFailed',
      `Run "${run.id}" has a batch whose creation got no reply. Until it ends, nothing tells it from another user's, so it was not cancelled.`,
    );
  }
  await print(`Cancelled run ${oneLine(run.id, 200)}. What its batches had finished is kept for a retry.`);
  return true;
}
