import { formatCount, plural } from '../common/text';
import type { Mark } from '../runs/row-head';
import type { RowCounts, RowStatus, RunSummary, ScorerSummary } from '../steps/summary';

export { clip, formatDelta, formatP, formatShare, listIds, pEquals, plural } from '../common/text';

export const STATUSES: readonly RowStatus[] = ['passed', 'failed', 'error', 'skipped', 'pending'];

export const formatInterval = (interval: [number, number] | null, format: (bound: number) => string): string =>
  interval === null ? '–' : interval.map((bound) => format(bound)).join(' to ');

/** Three decimals, or for a large metric one, and for a tiny one three digits. */
export function formatShort(value: number | null | undefined): string {
  if (value === null || value === undefined) return '–';
  const size = Math.abs(value);
  if (size > 0 && size < 0.001) return String(Number(value.toPrecision(3)));
  return value.toLocaleString('en-US', { maximumFractionDigits: size >= 10 ? 1 : 3 });
}

export const formatShortDelta = (delta: number): string => `${delta > 0 ? '+' : ''}${formatShort(delta)}`;

export const formatMove = ({ base, candidate }: { base: Mark; candidate: Mark }): string =>
  [base, candidate].map((mark) => (typeof mark === 'number' ? formatShort(mark) : mark)).join(' → ');

export const formatTime = (time: number | string): string =>
  new Date(time).toISOString().slice(0, 19).replace('T', ' ');

/** As in `12 passed, 3 failed, 1 error`. */
export const countsText = (rows: RowCounts): string =>
  STATUSES.filter((status) => rows[status] > 0)
    .map((status) => (status === 'error' ? plural(rows.error, 'error') : `${formatCount(rows[status])} ${status}`))
    .join(', ');

export function passedText({ passRate, skipped }: ScorerSummary, { rows }: RunSummary): string {
  const counted = rows.total - skipped;
  return passRate === null ? '–' : `${formatCount(Math.round(passRate * counted))} of ${formatCount(counted)}`;
}
