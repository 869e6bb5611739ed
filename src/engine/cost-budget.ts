import type { Definition } from '../definitions/definition';
import { assertPriced } from '../models/price';
import type { RunSpec } from '../runs/run';

/** Refuses a budget that could not hold, before anything is paid. A model inside a user's own code is refused when called. */
export async function checkCostBudget(definition: Definition, { config, rescore }: RunSpec): Promise<void> {
  if (definition.costBudget === undefined) return;
  const task = definition.kind === 'evaluation' && rescore === undefined ? definition.task : undefined;
  const taskModel = task?.model?.(config.params);
  for (const model of [taskModel, ...definition.scorers.map((scorer) => scorer.model)]) {
    if (model !== undefined) await assertPriced(model);
  }
}
