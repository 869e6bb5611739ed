import type { RunSummary } from '../steps/summary';
import { type ResultHead, scorerNameOf } from './result';
import { addCharges, type Charges, NO_CHARGES, roundUsd } from './spending';

/** Adds up a run's charges, for its task and for each scorer. A scorer's include those of its earlier versions. */
export class CostTally {
  private task = NO_CHARGES;
  private readonly scorers = new Map<string, Charges>();

  add(results: Iterable<ResultHead>): void {
    for (const { slot, charges } of results) {
      if (charges.made + charges.reused + charges.unanswered === 0) continue;
      const name = scorerNameOf(slot);
      if (name === undefined) this.task = addCharges(this.task, charges);
      else this.scorers.set(name, addCharges(this.scorers.get(name) ?? NO_CHARGES, charges));
    }
  }

  totals(): Required<Pick<RunSummary, 'calls' | 'cost'>> {
    const { usd, made, reused, unpriced, unanswered } = [...this.scorers.values()].reduce(addCharges, this.task);
    const scorers = Object.fromEntries([...this.scorers].map(([name, charges]) => [name, roundUsd(charges.usd)]));
    return {
      calls: { made, reused, unanswered },
      cost: { usd: roundUsd(usd), task: roundUsd(this.task.usd), scorers, unpricedCalls: unpriced },
    };
  }
}
