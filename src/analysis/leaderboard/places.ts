import type { ScorerConfig } from '../../runs/config';
import { PairedSample } from '../../stats/paired';
import { SIGNS, testScorer, withVerdicts } from '../column';
import { haveTrials } from '../compare-runs';
import type { ScoreSheet } from './score-sheet';

/** Means this close, relative to their size, differ only by the order in which they were summed. */
const ROUNDING = 1e-12;

/** Where a run stands on one scorer. `tied` is for one that the test cannot tell from the best. */
export interface Placing {
  place: 'best' | 'tied' | 'behind';
  /** Of its test against the best. */
  adjustedP?: number;
  /** How far its mean may be behind the best: the far end of the 95% interval of their difference. */
  mostBehind?: number;
}

/**
 * Finds the best mean on a scorer, and tests every pair of runs. Holm's correction covers all pairs and not only those
 * with the best, because which run is the best was itself read from the scores.
 */
export function placeRuns(sheets: ScoreSheet[], scorer: ScorerConfig, alpha: number): Map<ScoreSheet, Placing> {
  const entrants = sheets.flatMap((sheet) => {
    const { distribution, values = [] } = sheet.columnOf(scorer) ?? {};
    const mean = distribution?.mean ?? null;
    return mean === null ? [] : { sheet, values, merit: mean * SIGNS[scorer.direction] };
  });
  const [best, ...others] = entrants.sort((a, b) => b.merit - a.merit);
  if (best === undefined || others.length === 0 || scorer.direction === 'neutral') return new Map();

  const tests = entrants.flatMap((base, position) =>
    entrants.slice(position + 1).map((candidate) => {
      const shared = sharedValues(base.values, candidate.values);
      return testScorer(scorer, shared, haveTrials(base.sheet.run, candidate.sheet.run));
    }),
  );
  // The first pairs are those of the best with each other run.
  const againstBest = withVerdicts(tests, alpha);
  const placings = others.map(({ sheet, merit }, position): [ScoreSheet, Placing] => {
    const { verdict, adjustedP, ci95 } = againstBest[position] ?? {};
    if (best.merit - merit <= ROUNDING * Math.abs(merit)) return [sheet, { place: 'best' }];
    const mostBehind = ci95 ? Math.max(...ci95.map((bound) => -bound * SIGNS[scorer.direction])) : undefined;
    return [sheet, { place: verdict === 'regressed' ? 'behind' : 'tied', adjustedP, mostBehind }];
  });
  return new Map([[best.sheet, { place: 'best' }], ...placings]);
}

function sharedValues(one: (number | undefined)[], other: (number | undefined)[]): PairedSample {
  const shared = new PairedSample();
  for (const [place, value] of one.entries()) {
    const partner = other[place];
    if (value !== undefined && partner !== undefined) shared.add(value, partner);
  }
  return shared;
}
