import { asText } from '../common/json';
import { formatCount, formatNumber } from '../common/text';
import type { RowResult } from '../runs/row-result';
import type { Comparison, ScorerComparison } from '../steps/comparison';
import type { RowCounts, RowStatus, RunSummary, ScorerSummary } from '../steps/summary';
import type { Mark } from '../analysis/score-sheet';

export const STATUSES: readonly RowStatus[] = ['passed', 'failed', 'error', 'skipped', 'pending'];

export const TEST_NAMES = { mcnemar: 'McNemar', wilcoxon: 'Wilcoxon' };

export const plural = (count: number, noun: string): string => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

export const formatDelta = (delta: number, decimals = 6): string =>
  `${delta > 0 ? '+' : ''}${formatNumber(delta, decimals)}`;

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

/** Rounded down, so that only all rows make 100%. */
export const formatShare = (share: number): string => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

export function formatP(p: number, digits = 3): string {
  if (p < 1e-300) return '< 1e-300';
  const rounded = Number(p.toPrecision(digits));
  return rounded < 1e-4 ? rounded.toExponential() : String(rounded);
}

export const pEquals = (p: number): string => `p ${p < 1e-300 ? '' : '= '}${formatP(p)}`;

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

/** A metric with no direction can move for certain, and still be neither better nor worse. */
export function verdictText({ kind, direction, verdict, adjustedP, pairs }: ScorerComparison, alpha: number): string {
  if (pairs === 0) return 'no pairs';
  if (direction === 'neutral' && adjustedP <= alpha) return 'moved (metric)';
  return kind === 'metric' ? `${verdict} (metric)` : verdict;
}

export const outputText = ({ trace, output, error, status }: RowResult): string =>
  trace === undefined ? `(${status}) ${error ?? ''}`.trim() : asText(output);

/** The first ids of a list, as in `a, b and 7 more`. */
export function listIds(ids: string[], most: number, quote: (id: string) => string): string {
  const more = ids.length > most ? ` and ${formatCount(ids.length - most)} more` : '';
  return ids.slice(0, most).map(quote).join(', ') + more;
}

/** What a comparison leaves out or counts as 0. `quote` makes users' text safe for the place where these go. */
export function comparisonNotes(comparison: Comparison, most: number, quote: (text: string) => string): string[] {
  const { paired, scorers, unpaired, notCompared } = comparison;
  const notes: string[] = [];
  for (const [side, ids, { pending }] of [
    ['baseline', unpaired.baseIds, comparison.base],
    ['candidate', unpaired.candidateIds, comparison.candidate],
  ] as const) {
    if (ids.length > 0) notes.push(`${plural(ids.length, 'row')} only in the ${side}: ${listIds(ids, most, quote)}`);
    if (pending > 0) notes.push(`The ${side} has ${plural(pending, 'pending row')}, counted as 0.`);
  }
  for (const { name, kind, pairs } of scorers) {
    if (kind !== 'metric' && pairs < paired)
      notes.push(`${quote(name)} leaves out ${plural(paired - pairs, 'row')} that it skipped in either run.`);
  }
  if (notCompared.length > 0)
    notes.push(`Not compared, as only one run has this version: ${listIds(notCompared, most, quote)}`);
  return notes;
}

/** Cuts text to a length, and says how much is left out. The copy lets go of the text that it came from. */
export function clip(text: string, length: number): string {
  if (text.length <= length) return text;
  const kept = text.slice(0, length).replace(/\p{Cs}$/u, '');
  return Buffer.from(`${kept}… [${formatCount(text.length - kept.length)} more characters]`).toString();
}
