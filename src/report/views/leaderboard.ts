import type { Figure, Leaderboard, Line } from '../../analysis/leaderboard';
import type { ScorerConfig } from '../../runs/config';
import { formatCount, listIds, plural } from '../../text/text';
import { figuresOf, formatFigure, formatInterval } from '../wording';
import { type Medium, quoted, type TextTable, type Words } from './words';

export const PLACE_MARKS = { best: '★', tied: '≈', behind: '' };
/** The columns after the scorers'. */
export const PRICE_COLUMNS = ['Cost per 1,000', 'p95 latency', 'Errors'];
const MAX_NAMES = 5;
/** Costs this close are the same. */
const SAME_COST = 0.99;

export interface FigureView extends Figure {
  meanText: string;
  interval?: string;
}

export interface LineView {
  line: Line;
  figures: FigureView[];
  /** Under {@link PRICE_COLUMNS}. */
  prices: string[];
}

/** Who leads on one scorer. */
export interface Finding {
  title: string;
  mean: string;
  best: Line[];
  tied: Line[];
  /** Of the best and the tied together. `text` goes on from its name. */
  cheapest?: { line: Line; text: string };
}

/** All that is said of several runs side by side. Like a `RunView`, it is only laid out from here on. */
export interface LeaderboardView {
  board: Leaderboard;
  title: string;
  /** As in `6 runs of 40 rows, 3 trials each`. */
  size: string;
  /** Each scorer's name, with its version where the runs have several. */
  titles: string[];
  lines: LineView[];
  /** Metrics have their marks in the table, and no finding. */
  findings: Finding[];
  /** What the marks and figures mean, and what they leave out. */
  notes: Words[];
}

/** Of one output, as that of 1,000. */
export const costText = (cost: number | null): string => formatFigure(cost && cost * 1000, { unit: 'usd' });

export function leaderboardView(board: Leaderboard): LeaderboardView {
  const { scorers, lines, rows } = board;
  const titles = scorers.map(({ name, version }) =>
    scorers.filter((other) => other.name === name).length > 1 ? `${name} (version ${version})` : name,
  );
  const [trials, ...otherTrials] = new Set(lines.map(({ run }) => run.summary.trials));
  const each = trials === undefined || otherTrials.length > 0 ? '' : `, ${trials} trials each`;
  return {
    board,
    title: [...new Set(lines.map(({ run }) => run.summary.key))].join(', '),
    size: `${plural(lines.length, 'run')} of ${plural(rows.total, 'row')}${each}`,
    titles,
    lines: lines.map((line) => ({
      line,
      figures: scorers.map((scorer, position) => figureView(scorer, line.figures[position])),
      prices: [costText(line.cost), formatFigure(line.p95, { unit: 'ms' }), formatCount(line.run.summary.rows.error)],
    })),
    findings: titles.flatMap((title, position) => findingOf(board, position, title) ?? []),
    notes: notesOf(board),
  };
}

const figureView = (scorer: ScorerConfig, figure: Figure = { mean: null, ci95: null }): FigureView => ({
  ...figure,
  meanText: formatFigure(figure.mean, figuresOf(scorer)),
  interval: figure.ci95 === null ? undefined : formatInterval(figure.ci95, figuresOf(scorer)),
});

function findingOf({ scorers, lines }: Leaderboard, position: number, title: string): Finding | undefined {
  const placed = (place: Figure['place']): Line[] => lines.filter(({ figures }) => figures[position]?.place === place);
  const [scorer, best, tied] = [scorers[position], placed('best'), placed('tied')];
  if (scorer === undefined || scorer.kind === 'metric' || best.length === 0) return undefined;
  const mean = formatFigure(best[0]?.figures[position]?.mean, figuresOf(scorer));
  return { title, mean, best, tied, cheapest: cheapestOf(best, tied, position) };
}

function cheapestOf(best: Line[], tied: Line[], position: number): Finding['cheapest'] {
  const byCost = (lines: Line[]) =>
    lines.flatMap((line) => (line.cost === null ? [] : { line, cost: line.cost })).sort((a, b) => a.cost - b.cost);
  const [offers, [bestOffer]] = [byCost([...best, ...tied]), byCost(best)];
  const [lowest] = offers;
  if (lowest === undefined || lowest.cost >= SAME_COST * (offers.at(-1)?.cost ?? 0)) return undefined;

  const { line, cost } = bestOffer !== undefined && lowest.cost > SAME_COST * bestOffer.cost ? bestOffer : lowest;
  // A test that finds no difference does not show that there is none, so the saving comes with what it may cost.
  const { place, mostBehind } = line.figures[position] ?? {};
  const extent = mostBehind === undefined ? '' : ` up to ${formatFigure(Math.min(mostBehind, 1))}`;
  const risk = place === 'tied' && (mostBehind ?? 1) > 0 ? `, and may score${extent} lower` : '';
  const known = offers.length < best.length + tied.length ? ' of those with a known cost' : '';
  const text =
    bestOffer === undefined || best.includes(line)
      ? `is the cheapest${known}, at ${costText(cost)} per 1,000`
      : `costs ${Math.floor((1 - cost / bestOffer.cost) * 100 + 1e-9)}% less than the best`;
  return { line, text: text + risk };
}

function notesOf({ alpha, lines, hasTooFewRows }: Leaderboard): Words[] {
  const summaries = lines.map(({ run }) => run.summary);
  const paid = summaries.flatMap(({ cost }) => cost?.usd ?? []);
  const total = formatFigure(
    paid.reduce((sum, usd) => sum + usd, 0),
    { unit: 'usd' },
  );
  const unpriced = summaries.reduce((sum, { cost }) => sum + (cost?.unpricedCalls ?? 0), 0);
  return [
    `${PLACE_MARKS.best} is the best mean. ${PLACE_MARKS.tied} cannot be told from it: p is over ${alpha} in a paired test, ` +
      'with Holm’s correction over all pairs of runs. Intervals are 95%.',
    hasTooFewRows && 'There are too few rows to tell so many runs apart, however much they differ.',
    summaries.some(({ rows }) => rows.error > 0) &&
      'A row with an error scores 0 here, so that failing cannot look good.',
    paid.length > 0 &&
      `Cost is that of the task for 1,000 outputs, with no cache. These runs paid ${total} in all, scorers included` +
        (unpriced > 0 ? `, and made ${plural(unpriced, 'call')} with no known price.` : '.'),
    ...lines.map(
      ({ name, unranked }) =>
        unranked !== undefined && (({ quote }: Medium) => `${quote(name)} is not ranked: ${unranked}.`),
    ),
  ].filter((note) => note !== false);
}

export const leaderboardTable = ({ titles, lines }: LeaderboardView): TextTable => ({
  header: ['Run', ...titles.map((title) => quoted(title)), ...PRICE_COLUMNS],
  lines: lines.map(({ line, figures, prices }) => [
    quoted(line.name),
    ...figures.map(
      ({ place = 'behind', meanText, interval }) =>
        `${PLACE_MARKS[place] || ' '} ${meanText}${interval === undefined ? '' : ` (${interval})`}`,
    ),
    ...prices,
  ]),
});

export function findingText({ title, best, tied, cheapest }: Finding, quote: (text: string) => string): string {
  const names = best.map(({ name }) => name);
  const ofSeveral = best.length + tied.length > 2 ? 'Of those, ' : '';
  return [
    `Best on ${quote(title)}: ${listIds(names, MAX_NAMES, quote)}.`,
    ...(tied.length === 0 ? [] : [`${plural(tied.length, 'other')} cannot be told from the best.`]),
    ...(cheapest === undefined ? [] : [`${ofSeveral}${quote(cheapest.line.name)} ${cheapest.text}.`]),
  ].join(' ');
}
