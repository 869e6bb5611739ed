import type { ScorerConfig } from '../../runs/config';
import { meanOf } from '../../stats/trials';
import { PairedStandings, type ScorerTest, SIGNS, type Standing, withVerdicts } from '../column';
import type { ScoreSheet } from './score-sheet';

/** Means this close, relative to their size, differ only by the order in which they were summed. */
const ROUNDING = 1e-12;

/** Where a run stands on one scorer. `tied` is for one that the test cannot tell from the best. */
export interface Placing {
  place: 'best' | 'tied' | 'behind';
  /** Of its test against the best. */
  adjustedP?: number;
  /** How far its mean may be behind the best: the far end of the 95% interval of their difference, if it has one. */
  mostBehind?: number;
}

/**
 * Finds the best mean on a scorer, and tests every pair of runs. Holm's correction covers all pairs and not only those
 * with the best, because which run is the best was itself read from the scores.
 */
export function placeRuns(sheets: ScoreSheet[], scorer: ScorerConfig, alpha: number): Map<ScoreSheet, Placing> {
  const entered = sheets.filter((sheet) => (sheet.columnOf(scorer)?.distribution.mean ?? null) !== null);
  if (entered.length < 2 || scorer.direction === 'neutral') return new Map();
  const standings = standingsCache(scorer);
  const merits = meritsOf(entered, scorer, standings);
  const entrants = entered
    .map((sheet, position) => ({ sheet, merit: merits[position] ?? 0 }))
    .sort((a, b) => b.merit - a.merit);
  const [best, ...others] = entrants;
  if (best === undefined) return new Map();

  const tests = entrants.flatMap((base, position) =>
    entrants.slice(position + 1).map((candidate) => testPair(base.sheet, candidate.sheet, scorer, standings)),
  );
  // The first pairs are those of the best with each other run.
  const againstBest = withVerdicts(tests, alpha);
  const placings = others.map(({ sheet, merit }, position): [ScoreSheet, Placing] => {
    const { verdict, decidedBy, adjustedP, ci95 } = againstBest[position] ?? {};
    if (verdict !== 'regressed' && best.merit - merit <= ROUNDING * Math.abs(merit)) return [sheet, { place: 'best' }];
    const mostBehind = ci95 ? Math.max(...ci95.map((bound) => -bound * SIGNS[scorer.direction])) : undefined;
    const place = verdict === 'regressed' ? 'behind' : 'tied';
    return [sheet, { place, adjustedP: decidedBy?.adjustedP ?? adjustedP, mostBehind }];
  });
  return new Map([[best.sheet, { place: 'best' }], ...placings]);
}

type Standings = (sheet: ScoreSheet, trials: number) => (Standing | undefined)[];

/** Each run is in many pairs, nearly always with the same number of trials. */
function standingsCache(scorer: ScorerConfig): Standings {
  const cache = new Map<ScoreSheet, ReturnType<Standings>[]>();
  return (sheet, trials) => {
    const byTrials = cache.get(sheet) ?? [];
    cache.set(sheet, byTrials);
    return (byTrials[trials] ??= sheet.standingsOn(scorer, trials));
  };
}

/** Each run's mean, with 0 for a row that it skipped and another scored, so that skipping the hard rows cannot win. */
function meritsOf(sheets: ScoreSheet[], scorer: ScorerConfig, standings: Standings): number[] {
  const all = sheets.map((sheet) => standings(sheet, sheet.trials));
  const isScoredByAny = (place: number): boolean => all.some((other) => other[place]?.isScored);
  return all.map((own) => {
    const counted = own.filter(
      (standing, place) => standing?.values.length !== 0 || (scorer.kind !== 'metric' && isScoredByAny(place)),
    );
    return meanOf(counted.map((standing) => standing?.value ?? 0)) * SIGNS[scorer.direction];
  });
}

function testPair(base: ScoreSheet, candidate: ScoreSheet, scorer: ScorerConfig, standings: Standings): ScorerTest {
  const trials = Math.min(base.trials, candidate.trials);
  const partners = standings(candidate, trials);
  const paired = new PairedStandings(scorer);
  standings(base, trials).forEach((was, place) => {
    const is = partners[place];
    if (was !== undefined && is !== undefined) paired.add(was, is);
  });
  return paired.test();
}
