import { formatFigure } from '../common/figures';
import { warnOnce } from '../common/warn';
import type { Definition } from '../definitions/definition';
import { assertPriced } from '../models/price';
import type { RunSpec } from '../runs/run';
import type { Charges } from '../runs/spending';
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

/** Adds what a checkpoint has just stored to the running total of a run that has a budget. */
export async function chargeBudget({ store, run }: RunScope, { usd, unpriced }: Charges): Promise<void> {
  if (usd) await store.spending.add(run.id, usd);
  if (unpriced === 0) return;
  warnOnce(
    `"${run.key}" made a call with no price, which its costBudget cannot count. ` +
      'A call of your own needs record({ usage, cost }), and a model must report its tokens.',
  );
}

/** Says why no more rows may start, if so. The store tells, since it alone knows of all passes and workers. */
export async function budgetHalt({ definition: { costBudget }, store, run }: RunScope): Promise<string | undefined> {
  if (costBudget === undefined || (await store.spending.runningTotal(run.id)) < costBudget) return undefined;
  return `its costBudget of ${formatFigure(costBudget, { unit: 'usd', threshold: costBudget })} is spent`;
}
