import type { ScorerConfig } from '../runs/config';
import { type Mark, markOf, type RowHead } from '../runs/row-head';
import { holm } from '../stats/holm';
import { PairedSample } from '../stats/paired';
import { meanOf } from '../stats/trials';
import type { ScorerComparison } from '../steps/comparison';
import { isSameScorer } from './comparable';

/** How one scorer's mark of one row differs between the runs. */
export interface Move {
  name: string;
  base: Mark;
  candidate: Mark;
  delta: number;
  threshold: number;
  /** Set when it crossed the scorer's threshold. */
  flipped?: 'worse' | 'better';
}

/** A row with its trials. */
interface Scored {
  trials: Pick<RowHead, 'scores'>[];
}

/** How a row did on one scorer, over its trials. */
interface Standing {
  mark: Mark;
  /** Of each trial that counts, and their mean. */
  values: number[];
  value: number;
  /** Whether most of its trials pass. */
  passes: boolean;
}

/** A scorer's test before Holm's correction. `gain` is positive when the evidence favours the candidate. */
export type ScorerTest = Omit<ScorerComparison, 'adjustedP' | 'verdict'> & { gain: number };

/** One scorer that both runs have, with its paired values. */
export class Column {
  private readonly sample = new PairedSample();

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

  get isMetric(): boolean {
    return this.scorer.kind === 'metric';
  }

  add(baseRow: Scored, candidateRow: Scored): void {
    const [was, is] = this.standingsOf(baseRow, candidateRow);
    if (was !== undefined && is !== undefined) this.sample.add(was.value, is.value);
  }

  /** A metric makes no row better or worse, so it has no moves. */
  moveOf(baseRow: Scored, candidateRow: Scored): Move | undefined {
    const { name, threshold } = this.scorer;
    if (this.isMetric) return undefined;
    const [was, is] = this.standingsOf(baseRow, candidateRow);
    if (was === undefined || is === undefined) return undefined;

    const flipped = was.passes === is.passes ? undefined : was.passes ? 'worse' : 'better';
    if (was.value === is.value && flipped === undefined) return undefined;
    return { name, base: was.mark, candidate: is.mark, delta: is.value - was.value, threshold, flipped };
  }

  test(hasTrials: boolean): ScorerTest {
    return testScorer(this.scorer, this.sample, hasTrials);
  }

  /** The candidate's threshold serves both runs, so that a new threshold alone flips nothing. */
  private standingsOf(baseRow: Scored, candidateRow: Scored): (Standing | undefined)[] {
    const { scorer, positions } = this;
    return [standingOf(baseRow, scorer, positions.base), standingOf(candidateRow, scorer, positions.candidate)];
  }
}

/** @param position The scorer's place among those of the row's run. */
export function standingOf({ trials }: Scored, scorer: ScorerConfig, position: number): Standing | undefined {
  const marks = trials.map(({ scores }) => markOf(scores[position]));
  const values = marks.map((mark) => valueOf(mark, scorer)).filter((value) => value !== undefined);
  if (values.length === 0) return undefined;
  const value = meanOf(values);
  const passed = marks.filter((mark) => typeof mark === 'number' && mark >= scorer.threshold);
  const [only = value] = marks.length === 1 ? marks : [];
  return { mark: only, values, value, passes: passed.length > values.length / 2 };
}

/**
 * A missing score is 0, so that failing more cannot look better. A metric's is left out, as a latency of 0 would look
 * better too. A skip says nothing either way.
 */
function valueOf(mark: Mark, { kind }: ScorerConfig): number | undefined {
  if (typeof mark === 'number') return mark;
  return mark === 'skipped' || kind === 'metric' ? undefined : 0;
}

export function testScorer(scorer: ScorerConfig, sample: PairedSample, hasTrials: boolean): ScorerTest {
  const { name, kind, direction } = scorer;
  const { pairs, delta, ci95, higher, lower, test, p, shift } = sample.compare(hasTrials);
  const [better, worse] = direction === 'lower' ? [lower, higher] : [higher, lower];
  const gain = shift * SIGNS[direction];
  const means = { baseMean: sample.meanOf('base'), candidateMean: sample.meanOf('candidate') };
  return { name, kind, direction, pairs, ...means, delta, ci95, better, worse, test, p, gain };
}

/** What turns a rise of a value into a gain. */
export const SIGNS = { higher: 1, lower: -1, neutral: 0 };

/** Corrects these tests together by Holm's method, and gives each its verdict. */
export function withVerdicts(uncorrected: ScorerTest[], alpha: number): ScorerComparison[] {
  const tests = uncorrected.map((test) => ({ ...test, adjustedP: test.p }));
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
