import type { ScorerConfig } from '../runs/config';
import { type Mark, markOf, type RowHead } from '../runs/row-head';
import { holm } from '../stats/holm';
import { type PairedComparison, PairedSample } from '../stats/paired';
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
  /** Set for a pairwise judge, whose marks are of one run only. */
  outcome?: 'won' | 'lost';
}

/** A row with its trials. */
interface Scored {
  trials: Pick<RowHead, 'scores'>[];
}

/** How a row did on one scorer, over its trials. */
export interface Standing {
  mark: Mark;
  /** Of each trial that counts, and their mean. A row that was skipped has none, and the value 0. */
  values: number[];
  value: number;
  /** The share of those trials that pass. */
  passRate: number;
  /** Whether any trial has a score. */
  isScored: boolean;
}

/** Whether most of a row's trials pass. */
export const passes = ({ passRate }: Standing): boolean => passRate > 0.5;

/** One test before Holm's correction. `gain` is positive when the evidence favours the candidate. */
interface Evidence {
  better: number;
  worse: number;
  p: number;
  gain: number;
}

/** A test of all pairs, and of those that both runs scored. The two are the same where no score is missing. */
interface Question {
  all: Evidence;
  shared: Evidence;
}

/** A scorer's tests: of its mean and, if that is another question, of whether rows pass. */
export interface ScorerTest {
  figures: Omit<ScorerComparison, 'adjustedP' | 'verdict'>;
  questions: [mean: Question] | [mean: Question, passes: Question];
}

/** How two runs' rows stand on one scorer. */
export class PairedStandings {
  private readonly means;
  private readonly passRates = { all: new PairedSample('score'), shared: new PairedSample('score') };
  private readonly only = { base: 0, candidate: 0 };
  private hasPartialScores = false;

  constructor(private readonly scorer: ScorerConfig) {
    const kind = scorer.kind === 'metric' ? 'metric' : 'score';
    this.means = { all: new PairedSample(kind), shared: new PairedSample(kind) };
  }

  add(was: Standing, is: Standing): void {
    if (!isPair(was, is, this.scorer)) return;
    for (const rows of was.isScored && is.isScored ? (['all', 'shared'] as const) : (['all'] as const)) {
      this.means[rows].add(was.value, is.value);
      this.passRates[rows].add(was.passRate, is.passRate);
    }
    if (was.isScored !== is.isScored) this.only[was.isScored ? 'base' : 'candidate']++;
    this.hasPartialScores ||= was.values.some(isPartial) || is.values.some(isPartial);
  }

  test(): ScorerTest {
    const { name, kind, direction } = this.scorer;
    const { means, only } = this;
    const ofMean = means.all.compare();
    const evidenceOf = ({ higher, lower, delta, p }: PairedComparison): Evidence => {
      const [better, worse] = direction === 'lower' ? [lower, higher] : [higher, lower];
      return { better, worse, p, gain: Math.sign(delta) * SIGNS[direction] };
    };
    const questionOf = (all: PairedComparison, shared: PairedSample): Question => ({
      all: evidenceOf(all),
      shared: evidenceOf(only.base + only.candidate === 0 ? all : shared.compare()),
    });
    const mean = questionOf(ofMean, means.shared);
    const { pairs, delta, ci95, test, p } = ofMean;
    const figures = {
      name,
      kind,
      direction,
      pairs,
      baseMean: means.all.meanOf('base'),
      candidateMean: means.all.meanOf('candidate'),
      delta,
      ci95,
      better: mean.all.better,
      worse: mean.all.worse,
      test,
      p,
      ...(only.base > 0 && { onlyBase: only.base }),
      ...(only.candidate > 0 && { onlyCandidate: only.candidate }),
    };
    if (kind === 'metric' || !this.hasPartialScores) return { figures, questions: [mean] };
    return { figures, questions: [mean, questionOf(this.passRates.all.compare(), this.passRates.shared)] };
  }
}

const isPartial = (score: number): boolean => score !== 0 && score !== 1;

/**
 * A score that only one run has counts against the other, so that failing or skipping the hard rows cannot look better.
 * A metric needs both values, as a latency of 0 would look better too.
 */
function isPair(was: Standing, is: Standing, { kind }: ScorerConfig): boolean {
  if (kind === 'metric') return was.isScored && is.isScored;
  return was.isScored || is.isScored || (was.mark !== 'skipped' && is.mark !== 'skipped');
}

/** One scorer that both runs have, with its paired values. */
export class Column {
  private readonly standings;

  private constructor(
    readonly scorer: ScorerConfig,
    readonly positions: { base: number; candidate: number },
  ) {
    this.standings = new PairedStandings(scorer);
  }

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
    this.standings.add(...this.standingsOf(baseRow, candidateRow));
  }

  /** A metric makes no row better or worse, so it has no moves. */
  moveOf(baseRow: Scored, candidateRow: Scored): Move | undefined {
    const { name, threshold } = this.scorer;
    if (this.isMetric) return undefined;
    const [was, is] = this.standingsOf(baseRow, candidateRow);
    const flipped = passes(was) === passes(is) ? undefined : passes(was) ? 'worse' : 'better';
    if (was.value === is.value && flipped === undefined) return undefined;
    return { name, base: was.mark, candidate: is.mark, delta: is.value - was.value, threshold, flipped };
  }

  test(): ScorerTest {
    return this.standings.test();
  }

  /**
   * Each run gives as many trials as both have, since a mean of few differs from a mean of many in a skewed way, which
   * the test would take for a change. The candidate's threshold serves both, so that a new one alone flips nothing.
   */
  private standingsOf(baseRow: Scored, candidateRow: Scored): [Standing, Standing] {
    const { scorer, positions } = this;
    const trials = Math.min(baseRow.trials.length, candidateRow.trials.length);
    return [
      standingOf(marksOf(baseRow, positions.base).slice(0, trials), scorer),
      standingOf(marksOf(candidateRow, positions.candidate).slice(0, trials), scorer),
    ];
  }
}

/** @param position The scorer's place among those of the row's run. */
export const marksOf = ({ trials }: Scored, position: number): Mark[] =>
  trials.map(({ scores }) => markOf(scores[position]));

/** An error or a pending trial scores 0, and a skipped one does not count. Of a metric, only what it measured counts. */
export function standingOf(marks: Mark[], { kind, threshold }: ScorerConfig): Standing {
  const scores = marks.filter((mark) => typeof mark === 'number');
  const values =
    kind === 'metric' || scores.length === marks.length
      ? scores
      : marks.filter((mark) => mark !== 'skipped').map((mark) => (typeof mark === 'number' ? mark : 0));
  if (values.length === 0) return { mark: 'skipped', values, value: 0, passRate: 0, isScored: false };
  const value = meanOf(values);
  const [mark = value] = marks.length === 1 ? marks : [];
  const passRate = scores.filter((score) => score >= threshold).length / values.length;
  return { mark, values, value, passRate, isScored: scores.length > 0 };
}

/** What turns a rise of a value into a gain. */
export const SIGNS = { higher: 1, lower: -1, neutral: 0 };

/** Metrics are corrected among themselves, so that adding one never weakens the gate. */
const familyOf = (tests: ScorerTest[], ofMetrics: boolean): Question[] =>
  tests
    .filter(({ figures: { kind, pairs } }) => pairs > 0 && (kind === 'metric') === ofMetrics)
    .flatMap(({ questions }) => questions);

/** How many tests of scorers Holm's correction covers. */
export const countCorrected = (tests: ScorerTest[]): number => familyOf(tests, false).length;

/**
 * Corrects these tests together by Holm's method, and gives each scorer its verdict. It has regressed if any of its
 * tests says so. It has improved if a test says so both on all pairs and on those that both runs scored.
 */
export function withVerdicts(tests: ScorerTest[], alpha: number): ScorerComparison[] {
  const adjusted = new Map<Evidence, number>();
  for (const family of [familyOf(tests, false), familyOf(tests, true)]) {
    for (const evidence of [family.map(({ all }) => all), family.map(({ shared }) => shared)]) {
      const ps = holm(evidence.map(({ p }) => p));
      evidence.forEach((one, position) => adjusted.set(one, ps[position] ?? 1));
    }
  }
  const adjustedPOf = (evidence: Evidence): number => adjusted.get(evidence) ?? evidence.p;
  const shows = (gain: number) => (evidence: Evidence) => evidence.gain === gain && adjustedPOf(evidence) <= alpha;

  return tests.map(({ figures, questions }) => {
    const [mean, ofPasses] = questions;
    const fall = [...questions.map(({ all }) => all), ...questions.map(({ shared }) => shared)].find(shows(-1));
    const rise = questions.find(({ all, shared }) => [all, shared].every(shows(1)))?.all;
    const deciding = fall ?? rise ?? mean.all;
    const { better, worse } = deciding;
    const of = deciding === ofPasses?.all || deciding === ofPasses?.shared ? 'passes' : 'shared';
    return {
      ...figures,
      adjustedP: adjustedPOf(mean.all),
      verdict: fall ? 'regressed' : rise ? 'improved' : 'unchanged',
      ...(deciding !== mean.all && { decidedBy: { of, better, worse, adjustedP: adjustedPOf(deciding) } }),
    };
  });
}
