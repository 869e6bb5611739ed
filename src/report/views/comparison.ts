import { type ChangedRow, type ChangeGroup, changeGroups } from '../../analysis/changed-rows';
import { decidingText, limitOf } from '../../runs/comparison-gates';
import { type Verdict, verdictOfComparison } from '../../runs/verdict';
import type { Comparison, ScorerComparison } from '../../steps/comparison';
import { formatCount, formatP, listIds, plural } from '../../text/text';
import { countsText, figuresOf, formatChange, formatChangeInterval, formatFigure } from '../wording';
import { comparedKindsView, type KindsView } from './kinds';
import { pairwiseTable } from './scorers';
import { type Medium, quoted, type TextTable, type Words } from './words';

const TEST_NAMES = {
  mcnemar: 'McNemar',
  'sign-flip': 'sign-flip',
  wilcoxon: 'Wilcoxon',
  'paired-t': 'paired t',
};

type Change = Omit<ScorerComparison, 'test' | 'p' | 'adjustedP' | 'verdict'>;

/** How a scorer changed over some pairs, such as those of two runs or of a slice. */
export interface ChangeFigures {
  name: string;
  base: string;
  candidate: string;
  change: string;
  interval: string;
  /** What to draw. */
  numbers: Pick<Change, 'kind' | 'pairs' | 'delta' | 'ci95'>;
}

export interface ComparedScorerView extends ChangeFigures {
  better: string;
  worse: string;
  test: string;
  adjustedP: string;
  verdict: { text: string; tone: ScorerComparison['verdict'] };
}

/** All that is said of a comparison. Like a `RunView`, it is only laid out from here on. */
export interface ComparisonView {
  comparison: Comparison;
  verdict: Verdict;
  /** As in `Against the baseline a1, over 40 paired rows`. */
  opening: Words;
  counts: { name: string; count: string; tone?: 'good' | 'bad' }[];
  scorers: ComparedScorerView[];
  pairwise?: TextTable & { title: string };
  kinds?: KindsView;
  /** What it leaves out, counts as 0 or cannot tell. */
  notes: (medium: Medium) => string[];
  /** The rows that got worse and those that got better, with at most so many of each in detail. */
  groups: (most?: number) => ChangeGroup[];
}

export function comparisonView(comparison: Comparison, changes: ChangedRow[] = []): ComparisonView {
  const { base, paired, flipped, unpaired, scorers } = comparison;
  const counted = (name: string, count: number, tone?: 'good' | 'bad') => ({
    name,
    count: formatCount(count),
    tone: count > 0 ? tone : undefined,
  });
  return {
    comparison,
    verdict: verdictOfComparison(comparison),
    opening: ({ quote }) => `Against the baseline ${quote(base.runId, 200)}, over ${plural(paired, 'paired row')}`,
    counts: [
      counted('Paired rows', paired),
      counted('Flipped to failing', flipped.worse, 'bad'),
      counted('Flipped to passing', flipped.better, 'good'),
      counted('Unpaired', unpaired.base + unpaired.candidate),
    ],
    scorers: scorers.map((scorer) => ({
      ...changeFigures(scorer),
      better: formatCount(scorer.better),
      worse: formatCount(scorer.worse),
      test: TEST_NAMES[scorer.test],
      adjustedP: formatP(scorer.adjustedP, 6),
      verdict: scorerVerdict(scorer, comparison),
    })),
    pairwise: pairwiseTable(comparison.pairwise),
    kinds: comparedKindsView(comparison),
    notes: ({ maxIds, quote }) => comparisonNotes(comparison, maxIds, (text) => quote(text, 60)),
    groups: (most) => changeGroups(comparison, changes, most),
  };
}

export function changeFigures(scorer: Change): ChangeFigures {
  const { name, kind, pairs, baseMean, candidateMean, delta, ci95 } = scorer;
  const options = figuresOf(scorer);
  return {
    name,
    base: formatFigure(baseMean, options),
    candidate: formatFigure(candidateMean, options),
    change: pairs === 0 ? '–' : formatChange(delta, options),
    interval: formatChangeInterval(ci95, options),
    numbers: { kind, pairs, delta, ci95 },
  };
}

/** @param stress Marks a verdict that tells of a change. */
export const changeTable = ({ scorers }: ComparisonView, stress = (text: string) => text): TextTable => ({
  header: [
    'Scorer',
    'Baseline',
    'Candidate',
    'Change',
    '95% interval',
    'Better',
    'Worse',
    'Test',
    'Adjusted p',
    'Verdict',
  ],
  lines: scorers.map(({ name, base, candidate, change, interval, better, worse, test, adjustedP, verdict }) => [
    quoted(name, 40),
    ...[base, candidate, change, interval, better, worse, test, adjustedP],
    verdict.tone === 'unchanged' ? verdict.text : stress(verdict.text),
  ]),
});

function scorerVerdict(scorer: ScorerComparison, comparison: Comparison): ComparedScorerView['verdict'] {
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

function comparisonNotes(comparison: Comparison, most: number, quote: Quote): string[] {
  const { scorers, pairwise, notCompared, notJudged, edited } = comparison;
  const notes = [
    ...rowNotes(comparison, most, quote),
    ...trialNotes(comparison),
    ...scorers.flatMap((one) => scorerNotes(one, comparison, quote)),
  ];
  if (notJudged !== undefined)
    notes.push(`Not judged against this baseline, which takes rescore --baseline: ${listIds(notJudged, most, quote)}`);
  if (pairwise === undefined && scorers.every(({ kind }) => kind === 'metric'))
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
