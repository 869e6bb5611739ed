import type { RowHead, ScoreHead } from '../runs/row-head';
import type { Comparison } from '../steps/comparison';
import type { Column } from './column';

/** Labels may differ in every row. */
export const MAX_KINDS = 20;

export interface FailureKind {
  label: string;
  count: number;
}

/** The labels of the scores that a row failed, each once. The label of a score that passes counts for nothing. */
export const labelsOf = (scores: (Pick<ScoreHead, 'status' | 'label'> | undefined)[]): string[] => [
  ...new Set(scores.flatMap((score) => (score?.status === 'failed' ? (score.label ?? []) : []))),
];

/** Counts failures by label. A row counts once for each label that it has, whichever scorers gave it. */
export class FailureKinds {
  private readonly counts = new Map<string, number>();
  /** The rows that failed a scorer, and have no label. */
  unlabelled = 0;

  add(scores: (ScoreHead | undefined)[]): void {
    const labels = labelsOf(scores);
    for (const label of labels) this.counts.set(label, this.countOf(label) + 1);
    if (labels.length === 0 && scores.some((score) => score?.status === 'failed')) this.unlabelled++;
  }

  countOf(label: string): number {
    return this.counts.get(label) ?? 0;
  }

  /** The commonest first. */
  list(): FailureKind[] {
    return [...this.counts]
      .map(([label, count]) => ({ label, count }))
      .sort((a, b) => b.count - a.count || (a.label < b.label ? -1 : 1));
  }
}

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
