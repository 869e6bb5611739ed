import { FailureKinds, MAX_KINDS } from '../runs/failure-kinds';
import type { RowHead } from '../runs/row-head';
import type { Comparison } from '../steps/comparison';
import type { Column } from './column';

/** The kinds of failure among the scores that both of two runs have, so that a crash does not pass for a cure. */
export class ComparedKinds {
  private readonly kinds = { base: new FailureKinds(), candidate: new FailureKinds() };

  constructor(private readonly columns: Column[]) {}

  add(base: { trials: RowHead[] }, candidate: { trials: RowHead[] }): void {
    for (const [trial, { scores }] of base.trials.entries()) {
      const pairs = this.columns
        .map(({ positions }) => [scores[positions.base], candidate.trials[trial]?.scores[positions.candidate]])
        .filter((pair) => pair.every((head) => head?.score !== undefined));
      this.kinds.base.add(pairs.map(([was]) => was));
      this.kinds.candidate.add(pairs.map(([, is]) => is));
    }
  }

  /** Those that changed most, from the one that grew most. Gives nothing if neither run has a label. */
  list(): Comparison['failureKinds'] {
    const { base, candidate } = this.kinds;
    const labels = new Set([...candidate.list(), ...base.list()].map(({ label }) => label));
    if (labels.size === 0) return undefined;
    const growth = (kind: { base: number; candidate: number }): number => kind.candidate - kind.base;
    const kinds = [...labels]
      .map((label) => ({ label, base: base.countOf(label), candidate: candidate.countOf(label) }))
      .sort((a, b) => Math.abs(growth(b)) - Math.abs(growth(a)))
      .slice(0, MAX_KINDS)
      .sort((a, b) => growth(b) - growth(a));
    // Without these, a baseline from before the labels would seem to have had no failures.
    const rest = { label: null, base: base.unlabelled, candidate: candidate.unlabelled };
    return rest.base + rest.candidate > 0 ? [...kinds, rest] : kinds;
  }
}
