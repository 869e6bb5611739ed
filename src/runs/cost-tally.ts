import type { RunSummary } from '../steps/summary';
import { isUserReceipt, type ResultHead, scorerNameOf } from './result';
import { addCharges, type Charges, NO_CHARGES, roundUsd } from './spending';

/** Adds up a run's charges, for its task, a simulated user and each scorer. A scorer's include those of its earlier versions. */
export class CostTally {
  private task = NO_CHARGES;
  private user?: Charges;
  private readonly scorers = new Map<string, Charges>();

  add(results: Iterable<ResultHead>): void {
    for (const { slot, charges } of results) {
      if (charges.made + charges.reused + charges.unanswered === 0) continue;
      const name = scorerNameOf(slot);
      if (isUserReceipt(slot)) this.user = addCharges(this.user ?? NO_CHARGES, charges);
      else if (name === undefined) this.task = addCharges(this.task, charges);
      else this.scorers.set(name, addCharges(this.scorers.get(name) ?? NO_CHARGES, charges));
    }
  }

  totals(): Required<Pick<RunSummary, 'calls' | 'cost'>> {
    const parts = [this.task, this.user ?? NO_CHARGES, ...this.scorers.values()];
    const { usd, made, reused, unpriced, unanswered } = parts.reduce(addCharges);
    const user = this.user && { user: roundUsd(this.user.usd) };
    const scorers = Object.fromEntries([...this.scorers].map(([name, charges]) => [name, roundUsd(charges.usd)]));
    return {
      calls: { made, reused, unanswered },
      cost: { usd: roundUsd(usd), task: roundUsd(this.task.usd), ...user, scorers, unpricedCalls: unpriced },
    };
  }
}
