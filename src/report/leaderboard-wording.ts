import type { Figure, Leaderboard, Line } from '../analysis/leaderboard';
import { formatCount, listIds, plural } from '../common/text';
import type { ScorerConfig } from '../runs/config';
import { figuresOf, formatFigure, formatInterval } from './wording';

export const PLACE_MARKS = { best: '★', tied: '≈', behind: '' };
export const COST_TITLE = 'Cost per 1,000';
const MAX_NAMES = 5;

/** Makes users' text safe for where it goes. */
type Quote = (text: string) => string;

export const costText = ({ cost }: Pick<Line, 'cost'>): string =>
  formatFigure(cost === null ? null : cost * 1000, { unit: 'usd' });

export const latencyText = ({ p95 }: Pick<Line, 'p95'>): string => formatFigure(p95, { unit: 'ms' });

/** Its name, with its version where the runs have several. */
export const scorerTitle = ({ name, version }: ScorerConfig, { scorers }: Leaderboard): string =>
  scorers.filter((other) => other.name === name).length > 1 ? `${name} (version ${version})` : name;

export const boardTitle = ({ lines }: Leaderboard): string =>
  [...new Set(lines.map(({ run }) => run.summary.key))].join(', ');

/** As in `6 runs of 40 rows, 3 trials each`. */
export function boardSize({ lines, rows }: Leaderboard): string {
  const [trials, ...otherTrials] = new Set(lines.map(({ run }) => run.summary.trials));
  const each = trials === undefined || otherTrials.length > 0 ? '' : `, ${trials} trials each`;
  return `${plural(lines.length, 'run')} of ${plural(rows.total, 'row')}${each}`;
}

/** The table as text, for the terminal and for Markdown. */
export function leaderboardTable(board: Leaderboard, quote: Quote): { header: string[]; lines: string[][] } {
  const titles = board.scorers.map((scorer) => quote(scorerTitle(scorer, board)));
  return {
    header: ['Run', ...titles, COST_TITLE, 'p95 latency', 'Errors'],
    lines: board.lines.map((line) => [
      quote(line.name),
      ...board.scorers.map((scorer, position) => figureText(line.figures[position], scorer)),
      costText(line),
      latencyText(line),
      formatCount(line.run.summary.rows.error),
    ]),
  };
}

function figureText(
  { mean = null, ci95 = null, place = 'behind' }: Partial<Figure> = {},
  scorer: ScorerConfig,
): string {
  const interval = ci95 === null ? '' : ` (${formatInterval(ci95, figuresOf(scorer))})`;
  return `${PLACE_MARKS[place] || ' '} ${formatFigure(mean, figuresOf(scorer))}${interval}`;
}

interface Bargain extends Pick<Figure, 'mostBehind'> {
  line: Line;
  /** Its cost over that of the best. */
  share: number;
}

/** Who leads on one scorer. */
export interface Finding {
  scorer: ScorerConfig;
  mean: number | null;
  best: Line[];
  tied: Line[];
  /** The cheapest of the tied, if it costs less than the cheapest of the best. */
  bargain?: Bargain;
}

/** Metrics have their marks in the table, and no finding. */
export function findingsOf({ scorers, lines }: Leaderboard): Finding[] {
  return scorers.flatMap((scorer, position) => {
    const placed = (place: Figure['place']): Line[] =>
      lines.filter(({ figures }) => figures[position]?.place === place);
    const [best, tied] = [placed('best'), placed('tied')];
    const [leader] = best;
    if (leader === undefined || scorer.kind === 'metric') return [];
    const bestCost = Math.min(...best.map(({ cost }) => cost ?? NaN));
    const offers = tied.map((line) => ({
      line,
      share: (line.cost ?? NaN) / bestCost,
      mostBehind: line.figures[position]?.mostBehind,
    }));
    const [bargain] = offers.filter(({ share }) => share <= 0.99).sort((a, b) => a.share - b.share);
    return { scorer, mean: leader.figures[position]?.mean ?? null, best, tied, bargain };
  });
}

/** A test that finds no difference does not show that there is none, so the saving comes with what it may cost. */
export function bargainText({ share, mostBehind = 0 }: Bargain): string {
  const risk = mostBehind > 0 ? `, and may score up to ${formatFigure(Math.min(mostBehind, 1))} lower` : '';
  return `costs ${Math.floor((1 - share) * 100 + 1e-9)}% less than the best${risk}`;
}

export function findingText({ scorer, best, tied, bargain }: Finding, board: Leaderboard, quote: Quote): string {
  const names = listIds(
    best.map(({ name }) => name),
    MAX_NAMES,
    quote,
  );
  const others = tied.length === 0 ? '' : ` ${plural(tied.length, 'other')} cannot be told from the best.`;
  const cheapest =
    bargain === undefined
      ? ''
      : ` ${tied.length > 1 ? 'Of those, ' : ''}${quote(bargain.line.name)} ${bargainText(bargain)}.`;
  return `Best on ${quote(scorerTitle(scorer, board))}: ${names}.${others}${cheapest}`;
}

export const marksText = ({ alpha }: Leaderboard): string =>
  `${PLACE_MARKS.best} is the best mean. ${PLACE_MARKS.tied} cannot be told from it: p is over ${alpha} in a paired test, ` +
  'with Holm’s correction over all pairs of runs. Intervals are 95%.';

/** What the figures count, and what they leave out. */
export function leaderboardNotes({ lines, hasTooFewRows }: Leaderboard, quote: Quote): string[] {
  const summaries = lines.map(({ run }) => run.summary);
  const paid = summaries.flatMap(({ cost }) => cost?.usd ?? []);
  const total = formatFigure(
    paid.reduce((sum, usd) => sum + usd, 0),
    { unit: 'usd' },
  );
  const unpriced = summaries.reduce((sum, { cost }) => sum + (cost?.unpricedCalls ?? 0), 0);
  return [
    hasTooFewRows && 'There are too few rows to tell so many runs apart, however much they differ.',
    summaries.some(({ rows }) => rows.error > 0) &&
      'A row with an error scores 0 here, so that failing cannot look good.',
    paid.length > 0 &&
      `Cost is that of the task for 1,000 outputs, with no cache. These runs paid ${total} in all, scorers included` +
        (unpriced > 0 ? `, and made ${plural(unpriced, 'call')} with no known price.` : '.'),
    ...lines.map(({ name, unranked }) => unranked !== undefined && `${quote(name)} is not ranked: ${unranked}.`),
  ].filter((note) => note !== false);
}
