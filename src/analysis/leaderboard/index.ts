import { areTooFewRows } from '../../runs/comparison-gates';
import { isComparedBetweenRuns, type ScorerConfig } from '../../runs/config';
import { editedParts, scorerPart } from '../../runs/provenance';
import type { RunReader } from '../../runs/reader';
import type { Interval } from '../../stats/interval';
import { percentiles } from '../../stats/percentiles';
import { formatCount, plural } from '../../text/text';
import { isSameScorer } from '../comparable';
import { checkCompareOptions, type CompareOptions } from '../compare-runs';
import { namesOf, shortenNames } from './names';
import { placeRuns, type Placing } from './places';
import { RowPlaces, ScoreSheet } from './score-sheet';
import { SideBySide } from './side-by-side';

/** A run's result on one scorer. A row with an error counts as 0, as in any comparison. */
export interface Figure extends Partial<Placing> {
  mean: number | null;
  ci95: Interval | null;
}

export interface Line {
  name: string;
  run: RunReader;
  /** In the order of the leaderboard's scorers. */
  figures: Figure[];
  /** What the task took for one output: dollars and tokens on average, and milliseconds at the 95th percentile. */
  cost: number | null;
  tokens: number | null;
  p95: number | null;
  /** Why it has no place on any scorer. */
  unranked?: string;
}

/** Several runs of the same rows, with the best on each scorer and those that cannot be told from it. */
export interface Leaderboard {
  alpha: number;
  /** Those of any of the runs, with the metrics last. */
  scorers: ScorerConfig[];
  lines: Line[];
  /** Whether there are so few rows that no test could tell two runs apart. */
  hasTooFewRows: boolean;
  rows: SideBySide;
}

const NO_FIGURE: Figure = { mean: null, ci95: null };

/**
 * Sets runs side by side, reading each one once. It describes and never gates, so it refuses no run: one that cannot
 * be compared fairly gets no place.
 *
 * @param names Default: by the params in which the runs differ.
 */
export async function rankRuns(
  runs: RunReader[],
  options: CompareOptions = {},
  names = namesOf(runs),
): Promise<Leaderboard> {
  const { alpha, minPaired } = checkCompareOptions(options);
  const places = new RowPlaces();
  const sheets: ScoreSheet[] = [];
  for (const run of runs) sheets.push(await ScoreSheet.read(run, places));

  const [fullest] = sheets.filter(({ run }) => isFinished(run)).sort((a, b) => b.rowCount - a.rowCount);
  const reasons = sheets.map((sheet) => whyUnranked(sheet, fullest ?? sheet, minPaired));
  const ranked = sheets.filter((_, position) => reasons[position] === undefined);
  const scorers = scorersOf(runs);
  const placings = scorers.map((scorer) => placeRuns(ranked, scorer, alpha));

  const shortNames = shortenNames(names);
  const lines = sheets.map((sheet, position): Line => {
    const [p95 = null] = percentiles(sheet.latencies, [0.95]);
    return {
      name: shortNames[position] ?? sheet.run.name,
      run: sheet.run,
      figures: scorers.map((scorer, at) => ({ ...figureOf(sheet, scorer), ...placings[at]?.get(sheet) })),
      cost: sheet.costs.mean,
      tokens: sheet.tokens.mean,
      p95,
      unranked: reasons[position],
    };
  });
  const pairs = (ranked.length * (ranked.length - 1)) / 2;
  const hasTooFewRows = areTooFewRows(fullest?.rowCount ?? 0, pairs, alpha);
  return { alpha, scorers, lines, hasTooFewRows, rows: new SideBySide(sheets, scorers, places.size) };
}

const isFinished = ({ summary: { rows } }: RunReader): boolean => rows.total > 0 && rows.pending === 0;

function whyUnranked(sheet: ScoreSheet, fullest: ScoreSheet, minPaired: number): string | undefined {
  const { total, pending, error } = sheet.run.summary.rows;
  if (total === 0) return 'it has no rows';
  if (error === total) return 'every row is an error';
  if (pending > 0) return `it is unfinished, with ${formatCount(pending)} of ${plural(total, 'row')} pending`;
  const edits = editedParts(fullest.run.provenance, sheet.run.provenance);
  const edited = fullest.run.config.scorers.find((one) => sheet.columnOf(one) && edits.includes(scorerPart(one.name)));
  if (edited !== undefined) return `another function scored "${edited.name}" in it`;
  const shared = sheet.countSharedRows(fullest);
  if (shared > 0 && shared / fullest.rowCount >= minPaired) return undefined;
  return `it has only ${formatCount(shared)} of the ${plural(fullest.rowCount, 'row')}`;
}

function scorersOf(runs: RunReader[]): ScorerConfig[] {
  return runs
    .flatMap(({ config }) => config.scorers.filter(isComparedBetweenRuns))
    .filter((scorer, position, all) => all.findIndex((other) => isSameScorer(scorer, other)) === position)
    .sort((a, b) => Number(a.kind === 'metric') - Number(b.kind === 'metric'));
}

/** Pending rows would count as 0, which says nothing of the run, so an unfinished one has no figures. */
function figureOf(sheet: ScoreSheet, scorer: ScorerConfig): Figure {
  const distribution = sheet.columnOf(scorer)?.distribution;
  if (distribution === undefined || !isFinished(sheet.run)) return NO_FIGURE;
  return { mean: distribution.mean, ci95: distribution.ci95(scorer.kind === 'metric' ? 'metric' : 'score') };
}
