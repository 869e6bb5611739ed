import type { Move } from '../analysis/column';
import type { RunConfig } from '../runs/config';
import type { ScoreResult } from '../runs/row-result';
import type { RowCounts, RowStatus } from '../steps/summary';
import { type FigureOptions, figuresOf, formatChange, formatFigure } from '../text/figures';
import { asText } from '../text/json';
import { formatCount, plural } from '../text/text';
import type { ToolCall } from '../traces/trace';

export { figuresOf, formatChange, formatFigure, formatGate, formatShare } from '../text/figures';
export { clip, formatP, listIds, pairsText, pEquals, plural } from '../text/text';

export const STATUSES: readonly RowStatus[] = ['passed', 'failed', 'error', 'skipped', 'pending'];

type Interval = [number, number] | null;

export const formatInterval = (interval: Interval, options?: FigureOptions): string =>
  interval?.map((bound) => formatFigure(bound, options)).join(' to ') ?? '–';

export const formatChangeInterval = (interval: Interval, options?: FigureOptions): string =>
  interval?.map((bound) => formatChange(bound, options)).join(' to ') ?? '–';

/** One row's score, as in `0.75` or `235 ms`, or its status if it has none. */
export function formatScore({ name, score, status }: ScoreResult, { scorers }: RunConfig): string {
  const scorer = scorers.find((other) => other.name === name);
  return score === undefined ? status : formatFigure(score, scorer && figuresOf(scorer));
}

export const formatMove = ({ base, candidate, threshold, outcome }: Move): string =>
  outcome ??
  [base, candidate].map((mark) => (typeof mark === 'number' ? formatFigure(mark, { threshold }) : mark)).join(' → ');

export const toolCallText = ({ name, arguments: args, result }: ToolCall): string =>
  `${name}(${asText(args)})${result === undefined ? '' : ` → ${asText(result)}`}`;

export const formatTime = (time: number | string): string =>
  new Date(time).toISOString().slice(0, 19).replace('T', ' ');

/** As in `12 passed, 3 failed, 1 error`. */
export const countsText = (rows: RowCounts): string =>
  STATUSES.filter((status) => rows[status] > 0)
    .map((status) => (status === 'error' ? plural(rows.error, 'error') : `${formatCount(rows[status])} ${status}`))
    .join(', ');
