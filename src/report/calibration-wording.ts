import { MIN_SAMPLE } from '../analysis/annotated-rows';
import type { Calibration, Disagreement } from '../analysis/calibration';
import type { Rate } from '../stats/agreement';
import { mcnemar } from '../stats/mcnemar';
import { formatCount } from '../text/text';
import { formatFigure, formatShare, plural } from './wording';

/** With fewer passes or fails than this, TPR or TNR could be almost anything. */
const MIN_OF_EACH = 5;
/** Landis and Koch's bounds of "substantial" and "almost perfect" agreement. */
const KAPPA = { fair: 0.6, good: 0.8 };
const ALPHA = 0.05;

export interface Finding {
  tone: 'good' | 'bad' | 'open';
  text: string;
}

const areTooFew = ({ annotated, confusion: { tp, fn, fp, tn } }: Calibration): boolean =>
  annotated < MIN_SAMPLE || Math.min(tp + fn, fp + tn) < MIN_OF_EACH;

const tooFewText = ({ confusion: { tp, fn, fp, tn } }: Calibration): string =>
  `There are too few annotations to tell how good the judge is: people passed ${plural(tp + fn, 'row')} and ` +
  `failed ${formatCount(fp + tn)}. It takes at least ${MIN_SAMPLE} rows, with ${MIN_OF_EACH} of each.`;

/** What follows from the confusion matrix, in a sentence or two. */
export function findingOf(calibration: Calibration): Finding {
  const { annotated, confusion, kappa } = calibration;
  const { tp, fn, fp, tn } = confusion;
  const [passes, fails] = [tp + fn, fp + tn];
  if (annotated === 0) return { tone: 'open', text: 'There are no annotations to check the judge against.' };

  const wronglyPassed = `passes ${formatCount(fp)} of the ${plural(fails, 'row')} that people fail`;
  const wronglyFailed = `fails ${formatCount(fn)} of the ${plural(passes, 'row')} that people pass`;
  // A judge that leans neither way errs as often in one direction as in the other.
  if (mcnemar(fp, fn) < ALPHA) {
    const [lean, errors] = fp > fn ? ['lenient', wronglyPassed] : ['strict', wronglyFailed];
    return { tone: 'bad', text: `The judge is too ${lean}: it ${errors}.` };
  }
  if (kappa === null || areTooFew(calibration)) return { tone: 'open', text: tooFewText(calibration) };
  const errors = `it ${wronglyPassed}, and ${wronglyFailed}`;
  if (kappa < KAPPA.fair) return { tone: 'bad', text: `The judge agrees poorly with people: ${errors}.` };
  if (kappa < KAPPA.good)
    return { tone: 'open', text: `The judge mostly agrees with people, with no clear lean: ${errors}.` };
  return { tone: 'good', text: `The judge agrees well with people: ${errors}.` };
}

/** As in `100 annotated rows, 60 of them a random sample`. */
export function annotatedText({ annotated, sampled, from }: Calibration): string {
  const rows = plural(annotated, 'annotated row') + (from === undefined ? '' : ` of ${from.name}`);
  if (sampled === 0) return rows;
  return `${rows}, ${sampled === annotated ? '' : `${formatCount(sampled)} of them `}a random sample`;
}

export interface Figure {
  name: string;
  value: string;
  interval: string;
  meaning: string;
}

function rateFigure(name: string, rate: Rate | null, meaning: string): Figure {
  if (rate === null) return { name, value: '–', interval: '', meaning };
  return {
    name,
    value: formatShare(rate.rate),
    interval: rate.ci95.map((bound) => formatShare(bound)).join(' to '),
    meaning,
  };
}

export function figuresOfCalibration({ judgeRate, scored, corrected, tpr, tnr, kappa }: Calibration): Figure[] {
  const judged = judgeRate === null ? '–' : formatShare(judgeRate);
  return [
    { name: "Judge's pass rate", value: judged, interval: '', meaning: `Of the ${plural(scored, 'row')} it scored` },
    rateFigure('Corrected pass rate', corrected, 'What people would pass of those rows'),
    rateFigure('TPR', tpr, "People's passes that the judge passes"),
    rateFigure('TNR', tnr, "People's fails that the judge fails"),
    { name: 'Kappa', value: formatFigure(kappa), interval: '', meaning: '0 is chance, 1 is perfect' },
  ];
}

/** What a reader must know besides the finding. */
export function remarksOf(calibration: Calibration): string[] {
  const { scorer, annotated, sampled, disputed, unscored, corrected, whyNot, best } = calibration;
  return [
    whyNot !== undefined && `No corrected rate. ${whyNot}`,
    corrected?.method === 'rogan-gladen' &&
      'The corrected rate assumes that the judge has the same TPR and TNR in both runs (Rogan-Gladen).',
    corrected !== null &&
      sampled < annotated &&
      `The corrected rate uses only the random sample. The other figures use all ${formatCount(annotated)} rows.`,
    best !== null &&
      (best.threshold === scorer.threshold
        ? `No threshold agrees better than the present ${scorer.threshold}.`
        : `A threshold of ${best.threshold} in place of ${scorer.threshold} would agree best, with a kappa of ${formatFigure(best.kappa)}.`),
    disputed > 0 && `Authors differ on ${plural(disputed, 'row')}. The majority counts, and a tie is a fail.`,
    unscored > 0 && `Left out: ${unscoredText(unscored)}.`,
  ].filter((remark) => remark !== false);
}

const unscoredText = (count: number): string => `${plural(count, 'annotated row')} that the judge could not score`;

/** Why `--min-kappa` is not met, if so. What could not be checked does not meet it. */
export function whyKappaMisses(calibration: Calibration, min: number): string | undefined {
  const { kappa, annotated, unscored, from } = calibration;
  if (from?.hasSameJudge === false) return 'Kappa is that of another version of the judge.';
  if (unscored > 0) return `Kappa leaves out ${unscoredText(unscored)}.`;
  if (annotated === 0) return 'Kappa is unknown, as no row is annotated.';
  if (kappa === null) return 'Kappa is unknown, as people and the judge gave every row the same verdict.';
  if (kappa < min) return `Kappa is ${formatFigure(kappa, { threshold: min })}, below ${min}.`;
  return areTooFew(calibration) ? tooFewText(calibration) : undefined;
}

/** The authors' notes, a line each. */
export const notesOf = ({ annotations }: Disagreement): string[] =>
  annotations.flatMap(({ note, author }) => (note === undefined ? [] : author ? `${author}: ${note}` : note));
