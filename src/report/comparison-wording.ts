import { formatCount, listIds, plural } from '../common/text';
import { decidingText, limitOf } from '../runs/comparison-gates';
import type { Comparison, ScorerComparison } from '../steps/comparison';
import { countsText, figuresOf, formatChange, formatChangeInterval, formatFigure } from './wording';

export const TEST_NAMES = {
  mcnemar: 'McNemar',
  'sign-flip': 'sign-flip',
  wilcoxon: 'Wilcoxon',
  'paired-t': 'paired t',
};

export const CHANGE_COLUMNS = ['Baseline', 'Candidate', 'Change', '95% interval', 'Better', 'Worse'];

/** A scorer's cells under {@link CHANGE_COLUMNS}. */
export function changeCells(scorer: ScorerComparison): string[] {
  const figures = figuresOf(scorer);
  return [
    formatFigure(scorer.baseMean, figures),
    formatFigure(scorer.candidateMean, figures),
    formatChange(scorer.delta, figures),
    formatChangeInterval(scorer.ci95, figures),
    formatCount(scorer.better),
    formatCount(scorer.worse),
  ];
}

/** What a comparison says of one scorer, and the tone in which to show it. */
export function scorerVerdict(
  scorer: ScorerComparison,
  comparison: Comparison,
): { text: string; tone: ScorerComparison['verdict'] } {
  const { kind, direction, verdict, adjustedP, pairs, worse } = scorer;
  if (comparison.candidate.pending > 0) return { text: 'unfinished', tone: 'unchanged' };
  if (pairs === 0) return { text: 'no pairs', tone: 'unchanged' };

  const limit = limitOf(scorer, comparison);
  if (limit?.fails) return { text: `${plural(worse, 'row')} worse, too few to test`, tone: 'regressed' };
  if (limit?.lacks === 'pairs') return { text: 'too few pairs to test', tone: 'unchanged' };

  // A metric with no direction can move for certain, and still be neither better nor worse.
  const hasMoved = direction === 'neutral' && adjustedP <= comparison.alpha;
  const text = hasMoved ? 'moved' : verdict === 'unchanged' ? 'no significant change' : verdict;
  return { text: kind === 'metric' ? `${text} (metric)` : text, tone: verdict };
}

type Quote = (text: string) => string;

/** What a comparison leaves out, counts as 0 or cannot tell. `quote` makes users' text safe for where these go. */
export function comparisonNotes(comparison: Comparison, most: number, quote: Quote): string[] {
  const { scorers, notCompared, edited } = comparison;
  const notes = [
    ...rowNotes(comparison, most, quote),
    ...trialNotes(comparison),
    ...scorers.flatMap((one) => scorerNotes(one, comparison, quote)),
  ];
  if (scorers.every(({ kind }) => kind === 'metric'))
    notes.push(
      'No scorer that both runs have can fail a row, so only a row that becomes an error fails the comparison.',
    );
  if (notCompared.length > 0)
    notes.push(`Not compared, as only one run has this version: ${listIds(notCompared, most, quote)}`);
  if (edited !== undefined) notes.push(`These differ between the runs: ${listIds(edited, most, quote)}`);
  return notes;
}

function rowNotes({ base, candidate, unpaired, newRows }: Comparison, most: number, quote: Quote): string[] {
  const notes: string[] = [];
  for (const [side, count, ids, { pending }] of [
    ['baseline', unpaired.base, unpaired.baseIds, base],
    ['candidate', unpaired.candidate, unpaired.candidateIds, candidate],
  ] as const) {
    if (count > 0) notes.push(`${plural(count, 'row')} only in the ${side}: ${listIds(ids, most, quote, count)}`);
    if (pending > 0) notes.push(`The ${side} has ${plural(pending, 'pending row')}, counted as 0.`);
  }
  if (newRows === undefined) return notes;

  const { rows, failedIds, unscored = 0 } = newRows;
  if (unscored > 0) notes.push(`The baseline did not score ${plural(unscored, 'row')}, counted here as new.`);
  const failing = listIds(
    failedIds,
    most,
    quote,
    rows.total === unpaired.candidate + unscored ? rows.failed + rows.error : undefined,
  );
  return [...notes, `New rows: ${countsText(rows)}.${failing && ` Not passing: ${failing}`}`];
}

function trialNotes({ base, candidate, paired, unpaired }: Comparison): string[] {
  const [was, is] = [base.rows / (paired + unpaired.base), candidate.rows / (paired + unpaired.candidate)];
  if (was === is) return [];
  const first = Math.min(was, is) === 1 ? 'first' : `first ${Math.min(was, is)}`;
  return [
    `The baseline has ${plural(was, 'trial')} of each row and the candidate ${is}, so the comparison takes the ${first} of each.`,
  ];
}

function scorerNotes(scorer: ScorerComparison, comparison: Comparison, quote: Quote): string[] {
  const { name, kind, pairs, onlyBase, onlyCandidate, decidedBy, verdict } = scorer;
  const notes: string[] = [];
  if (kind !== 'metric' && pairs < comparison.paired)
    notes.push(`${quote(name)} leaves out ${plural(comparison.paired - pairs, 'row')} that it skipped.`);
  for (const [side, count] of [
    ['candidate', onlyBase],
    ['baseline', onlyCandidate],
  ] as const) {
    if (count !== undefined)
      notes.push(`${quote(name)} counts as 0 in ${plural(count, 'row')} where only the ${side} has no score.`);
  }
  if (decidedBy !== undefined) notes.push(`${quote(name)} ${verdict}: ${decidingText(decidedBy)}.`);

  const lacks = pairs === 0 ? undefined : limitOf(scorer, comparison)?.lacks;
  if (lacks === 'pairs') {
    notes.push(
      `${quote(name)} has too few pairs (${pairs - (onlyCandidate ?? 0)}) for any change to be significant, so any row that gets worse fails the comparison.`,
    );
  }
  if (lacks === 'passes') {
    notes.push(
      `The baseline passes ${quote(name)} in too few rows for a fall to be significant, so only a fall to none fails the comparison.`,
    );
  }
  return notes;
}
