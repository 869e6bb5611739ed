// Models hold keys, so the store has only a hash of a batch's model. This finds the model again.
import { evalsError } from '../../errors/errors';
import { modelHash } from '../../models/call-model';
import type { Model } from '../../models/model';
import type { BatchLane } from '../../runs/provider-batch';
import { TASK_SLOT } from '../../runs/result';
import { PROVIDER_BATCH } from '../../store/provider-batches';
import type { RowScope } from '../row/row-state';
import { workRow } from '../row/work-row';

export async function modelOf(scope: RowScope, lane: BatchLane): Promise<Model> {
  const { worker, run, origin, scorers } = scope;
  const own = lane.slot === TASK_SLOT ? origin.model : scorers.get(lane.slot)?.model;
  const among = (models: (Model | undefined)[]) => models.find((model) => model && modelHash(model) === lane.modelHash);
  const called = () => worker.batchModels.get(run.ref, lane);
  const model =
    among([own]) ??
    called() ??
    (await replayRow(scope, lane).then(called)) ??
    // An edit gives a judge another slot.
    among([origin.model, ...[...scorers.values()].map((scorer) => scorer.model)]);
  if (model !== undefined) return model;
  throw evalsError(
    'ConfigurationChanged',
    `Run "${run.id}" has a batch of the model "${lane.model}", which its definition no longer calls at that address. ` +
      'Put the model back until the batch is collected or cancelled.',
  );
}

/** Only a user's own code may know the model. A row that waits for it runs up to its call, and parks again. */
async function replayRow(scope: RowScope, lane: BatchLane): Promise<void> {
  const { store, run, holder, signal } = scope;
  const index = await store.providerBatches.rowOf(run.ref, lane);
  if (index === undefined) return;
  await store.claims.wake(run.ref, PROVIDER_BATCH, index);
  const claim = await holder.claim(signal, index);
  if ('row' in claim) await holder.release(claim, await workRow(scope, claim));
}
