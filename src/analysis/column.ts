import type { ScorerConfig } from '../runs/config';
import { type Mark, markOf, type RowHead } from '../runs/row-head';
import { holm } from '../stats/holm';
import { comparePaired } from '../stats/paired';
import type { ScorerComparison } from '../steps/comparison';
import { isSameScorer } from './comparable';

/** How one scorer's mark of one row differs between the runs. */
export interface Move {
  name: string;
  base: Mark;
  candidate: Mark;
  delta: number;
  /** Set when it crossed the scorer's threshold. */
  flipped?: 'worse' | 'better';
}

type Scored = Pick<RowHead, 'scores'>;

/** One scorer that both runs have, with its paired values. */
export class Column {
  private readonly base: number[] = [];
  private readonly candidate: number[] = [];

  private constructor(
    private readonly scorer: ScorerConfig,
    private readonly positions: { base: number; candidate: number },
  ) {}

  static allOf(baseScorers: ScorerConfig[], scorers: ScorerConfig[]): Column[] {
    return scorers.flatMap((scorer, candidate) => {
      const base = baseScorers.findIndex((other) => isSameScorer(scorer, other));
      return base === -1 ? [] : new Column(scorer, { base, candidate });
    });
  }

  /** Tests every column, and gives each its verdict. */
  static testAll(columns: Column[], alpha: number): ScorerComparison[] {
    const tests = columns.map((column) => column.test());
    // Metrics are corrected among themselves, so that adding one never weakens the gate.
    for (const isMetric of [false, true]) {
      const family = tests.filter(({ kind, pairs }) => pairs > 0 && (kind === 'metric') === isMetric);
      const adjusted = holm(family.map(({ p }) => p));
      family.forEach((test, position) => (test.adjustedP = adjusted[position] ?? 1));
    }
    return tests.map(({ gain, ...test }) => ({
      ...test,
      verdict: test.adjustedP > alpha || gain === 0 ? 'unchanged' : gain > 0 ? 'improved' : 'regressed',
    }));
  }

  add(baseRow: Scored, candidateRow: Scored): void {
    const [was, is] = this.marksOf(baseRow, candidateRow).map((mark) => this.valueOf(mark));
    if (was === undefined || is === undefined) return;
    this.base.push(was);
    this.candidate.push(is);
  }

  /** A metric makes no row better or worse, so it has no moves. */
  moveOf(baseRow: Scored, candidateRow: Scored): Move | undefined {
    const { name, kind, threshold } = this.scorer;
    const [base, candidate] = this.marksOf(baseRow, candidateRow);
    const [was, is] = [this.valueOf(base), this.valueOf(candidate)];
    if (kind === 'metric' || was === undefined || is === undefined) return undefined;

    // The candidate's threshold serves both, so that a new threshold alone flips nothing.
    const passes = (mark: Mark): boolean => typeof mark === 'number' && mark >= threshold;
    const flipped = passes(base) === passes(candidate) ? undefined : passes(base) ? 'worse' : 'better';
    return was === is && flipped === undefined ? undefined : { name, base, candidate, delta: is - was, flipped };
  }

  private marksOf(baseRow: Scored, candidateRow: Scored): [base: Mark, candidate: Mark] {
    return [markOf(baseRow.scores[this.positions.base]), markOf(candidateRow.scores[this.positions.candidate])];
  }

  /**
   * A missing score is 0, so that failing more cannot look better. A metric's is left out, as a latency of 0 would look
   * better too. A skip says nothing either way.
   */
  private valueOf(mark: Mark): number | undefined {
    if (typeof mark === 'number') return mark;
    return mark === 'skipped' || this.scorer.kind === 'metric' ? undefined : 0;
  }

  private test() {
    const { name, kind, direction } = this.scorer;
    const { pairs, delta, ci95, higher, lower, test, p, shift } = comparePaired(this.base, this.candidate);
    const mean = (values: number[]) => (pairs === 0 ? null : values.reduce((sum, value) => sum + value, 0) / pairs);
    const [better, worse] = direction === 'lower' ? [lower, higher] : [higher, lower];
    const gain = shift * { higher: 1, lower: -1, neutral: 0 }[direction];
    const means = { baseMean: mean(this.base), candidateMean: mean(this.candidate) };
    return { name, kind, direction, pairs, ...means, delta, ci95, better, worse, test, p, adjustedP: p, gain };
  }
}
