import type { ScoreHead } from './row-head';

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
