import { invalidInput } from '../common/errors';
import type { ScorerConfig } from '../runs/config';
import { holm } from '../stats/holm';
import { comparePaired } from '../stats/paired';
import { type Comparison, comparisonOptions, type ScorerComparison } from '../steps/comparison';
import { describeIssues } from '../steps/inputs';
import { checkFinished, checkScorers, checkStillScoring, isSameScorer, pairRows } from './comparable';
import type { Mark, ScoreSheet } from './score-sheet';

export interface CompareOptions {
  /** The significance level. Default: 0.05. */
  alpha?: number;
  /** The share of the larger run's rows that must pair by id, from 0 to 1. Default: 0.8. */
  minPaired?: number;
}

/** A row in which the value of a scorer moved. Metrics are left out. */
export interface RowChange {
  id: string;
  worse: boolean;
  /** Whether a scorer crossed its threshold. */
  flipped: boolean;
  moves: { name: string; base: Mark; candidate: Mark }[];
  /** The sum of the moves. */
  delta: number;
}

export interface SheetComparison {
  comparison: Comparison;
  /** Those that got worse first, and of each kind the largest first. */
  changes: RowChange[];
}

/** One scorer's marks in both runs. */
interface Column {
  scorer: ScorerConfig;
  marksOf: (id: string) => [base: Mark, candidate: Mark];
}

export function checkCompareOptions(options: CompareOptions): Required<CompareOptions> {
  const checked = comparisonOptions.safeParse(options);
  if (!checked.success) throw invalidInput(`compare: ${describeIssues(checked.error)}`);
  return checked.data;
}

/** @param baseName How the user named the baseline, for messages. Default: its id. */
export function compareSheets(
  base: ScoreSheet,
  candidate: ScoreSheet,
  { alpha, minPaired }: Required<CompareOptions>,
  baseName?: string,
): SheetComparison {
  const [baseScorers, scorers] = [base.run.config.scorers, candidate.run.config.scorers];
  checkScorers(base.run, scorers, baseName);
  checkFinished(base.run, minPaired);
  const { paired, baseIds, candidateIds } = pairRows(base.marks, candidate.marks, minPaired);
  checkStillScoring(base.run, candidate.run);

  const columns = scorers.flatMap((scorer, position): Column[] => {
    const inBase = baseScorers.findIndex((other) => isSameScorer(scorer, other));
    const marksOf: Column['marksOf'] = (id) => [
      base.marks.get(id)?.[inBase] ?? 'pending',
      candidate.marks.get(id)?.[position] ?? 'pending',
    ];
    return inBase === -1 ? [] : [{ scorer, marksOf }];
  });
  const results = testColumns(columns, paired, alpha);
  const names = new Set([...scorers, ...baseScorers].map(({ name }) => name));
  for (const { name } of results) names.delete(name);

  const gating = columns.filter(({ scorer }) => scorer.kind !== 'metric');
  const changes = paired
    .flatMap((id) => changeOf(id, gating) ?? [])
    .sort((a, b) => Number(b.worse) - Number(a.worse) || Math.abs(b.delta) - Math.abs(a.delta));
  const flips = (worse: boolean) => changes.filter((row) => row.flipped && row.worse === worse).map(({ id }) => id);
  const [worseIds, betterIds] = [flips(true), flips(false)];

  const comparison: Comparison = {
    base: describe(base),
    candidate: describe(candidate),
    passed: !results.some(isRegression),
    alpha,
    paired: paired.length,
    scorers: results,
    notCompared: [...names],
    unpaired: { base: baseIds.length, candidate: candidateIds.length, baseIds, candidateIds },
    flipped: { worse: worseIds.length, better: betterIds.length, worseIds, betterIds },
  };
  return { comparison, changes };
}

const isRegression = ({ kind, verdict }: ScorerComparison): boolean => kind !== 'metric' && verdict === 'regressed';

function describe({ run: { summary } }: ScoreSheet): Comparison['base'] {
  return { runId: summary.runId, key: summary.key, rows: summary.rows.total, pending: summary.rows.pending };
}

/**
 * A missing score is 0, so that failing more cannot look better. A metric's is left out, as a latency of 0 would look
 * better too. A skip says nothing either way.
 */
function valueOf(mark: Mark, { kind }: ScorerConfig): number | undefined {
  if (typeof mark === 'number') return mark;
  return mark === 'skipped' || kind === 'metric' ? undefined : 0;
}

function testColumns(columns: Column[], ids: string[], alpha: number): ScorerComparison[] {
  const tests = columns.map((column) => testColumn(column, ids));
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

function testColumn({ scorer, marksOf }: Column, ids: string[]) {
  const base: number[] = [];
  const candidate: number[] = [];
  for (const id of ids) {
    const [was, is] = marksOf(id).map((mark) => valueOf(mark, scorer));
    if (was === undefined || is === undefined) continue;
    base.push(was);
    candidate.push(is);
  }
  const { name, kind, direction } = scorer;
  const { pairs, delta, ci95, higher, lower, test, p, shift } = comparePaired(base, candidate);
  const mean = (values: number[]) => (pairs === 0 ? null : values.reduce((sum, value) => sum + value, 0) / pairs);
  const [better, worse] = direction === 'lower' ? [lower, higher] : [higher, lower];
  const gain = shift * { higher: 1, lower: -1, neutral: 0 }[direction];
  const means = { baseMean: mean(base), candidateMean: mean(candidate) };
  return { name, kind, direction, pairs, ...means, delta, ci95, better, worse, test, p, adjustedP: p, gain };
}

function changeOf(id: string, columns: Column[]): RowChange | undefined {
  const moves: RowChange['moves'] = [];
  let [delta, broke, fixed] = [0, false, false];
  for (const { scorer, marksOf } of columns) {
    const [base, candidate] = marksOf(id);
    const [was, is] = [valueOf(base, scorer), valueOf(candidate, scorer)];
    if (was === undefined || is === undefined) continue;
    // The candidate's threshold serves both, so that a new threshold alone flips nothing.
    const passes = (mark: Mark): boolean => typeof mark === 'number' && mark >= scorer.threshold;
    if (was === is && passes(base) === passes(candidate)) continue;
    moves.push({ name: scorer.name, base, candidate });
    delta += is - was;
    broke ||= passes(base) && !passes(candidate);
    fixed ||= !passes(base) && passes(candidate);
  }
  if (moves.length === 0) return undefined;
  return { id, worse: broke || (!fixed && delta < 0), flipped: broke || fixed, moves, delta };
}
