// Decides, row by row, whether a run's verdict is settled. Its state is plain JSON, as a part of the pass.
import { coinEvidence, gateEvidence } from '../stats/sequential';
import type { RowStatus, RunSummary, StoppedEarly } from '../steps/summary';
import { formatCount, plural } from '../text/text';
import type { ScorerConfig } from './config';
import { hasLimits } from './gates';

const MAX_AHEAD = 1000;

type Counts = Record<Exclude<RowStatus, 'pending'>, number>;

/** How one trial went for one scorer, and for the same scorer in the baseline, if that scored it. */
export type Draw = [status: keyof Counts, baselinePassed?: boolean];

interface WatchedScorer {
  name: string;
  /** Null where only the comparison, or a pairwise judge's own test, judges it. */
  minPassRate: number | null;
  /** Of all finished trials, and of those in the start of the order that has no gaps. */
  finished: Counts;
  start: Counts;
  /** The rows of that start which flipped against the baseline. */
  worse: number;
  better: number;
  passedByTest?: boolean;
}

export interface EarlyStop {
  /** Of the run, counting each trial. */
  total: number;
  trials: number;
  alpha: number;
  /** Each test's share of it. */
  alphaEach: number;
  scorers: WatchedScorer[];
  /** Why only a failure can stop this run, if so. */
  needsEveryRow?: string;
  /** The trials in the start, and those that finished beyond a gap in it, by index. */
  started: number;
  ahead: Record<number, Draw[]>;
  finished: number;
  settled?: StoppedEarly;
}

export interface StopPlan extends Pick<EarlyStop, 'total' | 'trials' | 'alpha'> {
  scorers: readonly ScorerConfig[];
  /** The names of the scorers that a baseline has too. Absent with no baseline. */
  compared?: string[];
  minPersistedRatio?: number;
}

const noCounts = (): Counts => ({ passed: 0, failed: 0, error: 0, skipped: 0 });

export function newEarlyStop(plan: StopPlan): EarlyStop {
  const { total, trials, alpha, compared } = plan;
  const scorers = plan.scorers
    .filter(({ kind }) => kind !== 'metric')
    .map(({ name, minPassRate, against }) => ({
      name,
      minPassRate: minPassRate ?? (against !== undefined || compared?.includes(name) ? null : 1),
      finished: noCounts(),
      start: noCounts(),
      worse: 0,
      better: 0,
    }));
  // A gate of 0 or 1 is settled only with certainty, so it takes no share.
  const gates = scorers.filter(({ minPassRate }) => minPassRate !== null && minPassRate > 0 && minPassRate < 1);
  const forStopping = compared === undefined ? alpha : alpha - alphaAtTheEnd(alpha);
  const alphaEach = forStopping / Math.max(1, gates.length + (compared?.length ?? 0));
  const needsEveryRow = whyEveryRow(plan);
  return { total, trials, alpha, alphaEach, scorers, needsEveryRow, started: 0, ahead: {}, finished: 0 };
}

/** What is left for the comparison of a run that could have stopped for a regression, and did not. */
export const alphaAtTheEnd = (alpha: number): number => alpha / 2;

function whyEveryRow({ scorers, compared, minPersistedRatio = 0 }: StopPlan): string | undefined {
  const metric = scorers.find(hasLimits);
  if (metric !== undefined) return `no rule can settle the gate of the metric ${metric.name}`;
  const judge = scorers.find(({ against, minPassRate }) => against !== undefined && minPassRate === undefined);
  if (judge !== undefined) return `no rule can settle the gate of the pairwise judge ${judge.name}`;
  if (compared !== undefined) return 'a part of the rows can show a regression, but not that there is none';
  if (scorers.every(({ kind }) => kind === 'metric')) return 'with no scorer, its gate is that no row is an error';
  return minPersistedRatio > 0 ? 'no rule can settle minPersistedRatio' : undefined;
}

/** Rows beyond a gap in the order cannot settle a test, so only so many are paid for while the gap lasts. */
export const isFarAhead = (stop: EarlyStop | undefined): boolean =>
  stop !== undefined && stop.finished - stop.started > MAX_AHEAD;

/** Counts a finished trial, once. `draws` are in the order of the scorers, without the metrics. */
export function noteDraws(stop: EarlyStop, index: number, draws: Draw[]): void {
  const { ahead, scorers, trials } = stop;
  if (index < stop.started || index in ahead) return;
  ahead[index] = draws;
  stop.finished++;
  for (const [position, { finished }] of scorers.entries()) finished[draws[position]?.[0] ?? 'error']++;

  // The rows that finish first are no random sample, so the tests take them in order, and each with all its trials.
  for (;;) {
    const indexes = Array.from({ length: trials }, (_, trial) => stop.started + trial);
    if (!indexes.every((next) => next in ahead)) break;
    for (const [position, scorer] of scorers.entries())
      addRow(
        scorer,
        indexes.map((next) => ahead[next]?.[position] ?? ['error']),
      );
    for (const next of indexes) Reflect.deleteProperty(ahead, next);
    stop.started += trials;
    stop.settled ??= failureByTest(stop) ?? pass(stop);
  }
  // Rows that were in flight at the stop may still prove a test wrong.
  if (stop.settled?.outcome === 'passed') stop.settled = certainFailure(stop) ?? stop.settled;
  stop.settled ??= certainFailure(stop) ?? pass(stop);
}

function addRow(scorer: WatchedScorer, trials: Draw[]): void {
  let change = 0;
  for (const [status, baselinePassed] of trials) {
    scorer.start[status]++;
    // An error may pass on a retry, so it is never evidence of a failure.
    if (baselinePassed !== undefined && status !== 'skipped')
      change += Number(status !== 'failed') - Number(baselinePassed);
  }
  if (change < 0) scorer.worse++;
  if (change > 0) scorer.better++;
}

/** The fewest passes among `size` trials that meet the gate, by the division with which a whole run is judged. */
function passesNeeded(minPassRate: number, size: number): number {
  const nearest = Math.round(minPassRate * size);
  return nearest / size >= minPassRate ? nearest : nearest + 1;
}

function certainFailure({ scorers, total, trials, finished: all }: EarlyStop): StoppedEarly | undefined {
  for (const { name, minPassRate, finished } of scorers) {
    const size = total - finished.skipped;
    if (minPassRate === null || finished.failed === 0 || size - finished.failed >= passesNeeded(minPassRate, size))
      continue;
    const reason = `${name} has failed ${plural(finished.failed, trials > 1 ? 'trial' : 'row')}, so it cannot reach minPassRate ${minPassRate}`;
    return { rows: Math.ceil(all / trials), alpha: 0, reason, outcome: 'missed', scorer: name };
  }
  return undefined;
}

function failureByTest(stop: EarlyStop): StoppedEarly | undefined {
  const { alpha, alphaEach } = stop;
  const rows = stop.started / stop.trials;
  for (const scorer of stop.scorers) {
    const { name, minPassRate, start, worse, better } = scorer;
    if (worse > better && coinEvidence(worse, worse + better) <= alphaEach) {
      const reason = `${name} regressed: ${plural(worse, 'row')} got worse and ${formatCount(better)} better`;
      return { rows, alpha, reason, outcome: 'regressed', scorer: name };
    }
    if (minPassRate !== null && minPassRate < 1 && testGate(stop, scorer, start.passed + start.error, minPassRate) < 0)
      return { rows, alpha, reason: `${name} is under minPassRate ${minPassRate}`, outcome: 'missed', scorer: name };
  }
  return undefined;
}

/** Gives 1 when the start of the order shows that the whole run meets the gate, −1 that it misses it, and else 0. */
function testGate(
  { total, trials, started, alphaEach }: EarlyStop,
  { start }: WatchedScorer,
  passes: number,
  minPassRate: number,
): number {
  const [draws, size] = [started - start.skipped, total - start.skipped];
  const needed = passesNeeded(minPassRate, size);
  const isRuledOut = (passing: number): boolean =>
    gateEvidence(passes / trials, draws / trials, size / trials, passing / trials) <= alphaEach;
  if (draws === 0) return 0;
  if (passes / draws < needed / size && isRuledOut(needed)) return -1;
  return passes / draws > (needed - 1) / size && isRuledOut(needed - 1) ? 1 : 0;
}

function pass(stop: EarlyStop): StoppedEarly | undefined {
  const { scorers, total, trials } = stop;
  if (stop.needsEveryRow !== undefined) return undefined;
  const isCertain = ({ minPassRate, finished }: WatchedScorer): boolean =>
    finished.passed + finished.failed > 0 &&
    finished.passed >= passesNeeded(minPassRate ?? 1, total - finished.skipped);
  for (const scorer of scorers) {
    const { minPassRate, start } = scorer;
    if (minPassRate !== null && minPassRate > 0 && minPassRate < 1)
      scorer.passedByTest ||= testGate(stop, scorer, start.passed, minPassRate) > 0;
  }
  if (!scorers.every((scorer) => scorer.passedByTest === true || isCertain(scorer))) return undefined;
  const reason = scorers.map(({ name, minPassRate }) => `${name} meets minPassRate ${minPassRate}`).join(', ');
  return scorers.every(isCertain)
    ? { rows: Math.ceil(stop.finished / trials), alpha: 0, reason, outcome: 'passed' }
    : { rows: stop.started / trials, alpha: stop.alpha, reason, outcome: 'passed' };
}

type Counted = Pick<RunSummary, 'rows' | 'scorers' | 'stoppedEarly' | 'notStoppedEarly'>;

/**
 * A run's counts as its early stop leaves them. Rates are of the finished rows. They have no interval, since the usual
 * ones do not hold for a sample whose size depended on its results.
 */
export function withEarlyStop<Summary extends Counted>(summary: Summary, stop: EarlyStop | undefined): Summary {
  if (stop === undefined) return summary;
  if (stop.settled === undefined || summary.rows.pending === 0) {
    const notStoppedEarly = stop.needsEveryRow ?? 'its verdict was not settled before the last rows';
    return summary.rows.pending === 0 ? { ...summary, notStoppedEarly } : summary;
  }
  const scorers = summary.scorers.map(({ passAt, passAll, ...scorer }) => {
    const watched = stop.scorers.find(({ name }) => name === scorer.name);
    if (watched === undefined) return { ...scorer, ci95: null };
    const { passed, failed, error } = watched.finished;
    const passRate = passed + failed + error === 0 ? null : passed / (passed + failed + error);
    return { ...scorer, ci95: null, passRate, minPassRate: watched.minPassRate };
  });
  return { ...summary, scorers, stoppedEarly: stop.settled };
}

/** As in "on 122 of 1,000 rows; wrong with a chance of at most 5%". */
export function certaintyText({ rows, alpha }: StoppedEarly, summary: Pick<RunSummary, 'rows' | 'trials'>): string {
  const all = plural(summary.rows.total / (summary.trials ?? 1), 'row');
  const chance = `wrong with a chance of at most ${Number((alpha * 100).toPrecision(10))}%`;
  return `on ${formatCount(rows)} of ${all}; ${alpha === 0 ? 'the rest cannot change that' : chance}`;
}
