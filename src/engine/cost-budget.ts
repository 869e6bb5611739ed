import { formatFigure } from '../common/figures';
import type { Definition } from '../definitions/definition';
import { assertPriced } from '../models/price';
import type { RunSpec } from '../runs/run';
import type { RunScope } from './run-scope';

/** Refuses a budget that could not hold, before anything is paid. A model inside a user's own code is refused when called. */
export async function checkCostBudget(definition: Definition, { config, rescore }: RunSpec): Promise<void> {
  if (definition.costBudget === undefined) return;
  const task = definition.kind === 'evaluation' && rescore === undefined ? definition.task : undefined;
  const taskModel = task?.model?.(config.params);
  for (const model of [taskModel, ...definition.scorers.map((scorer) => scorer.model)]) {
    if (model !== undefined) await assertPriced(model);
  }
}

/** Says why no more rows may start, if so. The store tells, since it alone knows of all passes and workers. */
export async function budgetHalt({ definition: { costBudget }, store, run }: RunScope): Promise<string | undefined> {
  if (costBudget === undefined || (await store.spending.runningTotal(run.id)) < costBudget) return undefined;
  return `its costBudget of ${formatFigure(costBudget, { unit: 'usd', threshold: costBudget })} is spent`;
}
