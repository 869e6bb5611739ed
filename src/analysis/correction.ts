import { type Confusion, confusionOf, type Rate } from '../stats/agreement';
import { type JudgeCounts, roganGladen, stratified } from '../stats/corrected-rate';
import { formatCount, plural } from '../text/text';
import { MIN_SAMPLE, type Survey } from './annotated-rows';

export interface CorrectedRate extends Rate {
  method: 'stratified' | 'rogan-gladen';
}

/** The pass rate that people would give, or why none would be valid. */
export type Correction = { corrected: CorrectedRate; whyNot?: undefined } | { corrected: null; whyNot: string };

export const noCorrection = (whyNot: string): Correction => ({ corrected: null, whyNot });

/** @param source Whose annotations to take: `target` itself, or another run that the same judge scored. */
export function correct(target: Survey, source: Survey): Correction {
  if (target.pending > 0)
    return noCorrection(`The judge has yet to score ${plural(target.pending, 'row')}, which may differ from the rest.`);
  if (target.scored === 0) return noCorrection('The judge scored no row.');
  if (source.annotated.length === 0) return noCorrection('No row that the judge scored is annotated.');
  if (source.sample.length === 0) return noCorrection(whyNoSample(source));
  const sample = confusionOf(source.sample, target.scorer.threshold);
  return source === target ? fromOwnRows(sample, target) : fromOtherRows(sample, target);
}

function whyNoSample({ unbroken, scored, annotated }: Survey): string {
  const needed =
    scored < MIN_SAMPLE
      ? `A sample takes ${MIN_SAMPLE} rows, and the judge scored only ${formatCount(scored)}.`
      : `A sample takes the first ${MIN_SAMPLE} rows of the random order, and row ${unbroken + 1} has no annotation.`;
  if (unbroken === annotated.length) return `There are too few annotations. ${needed}`;
  return (
    `The annotated rows are not known to be a random sample, and rows picked by hand would bias the rate. ${needed} ` +
    'If you drew them at random yourself, import them with --random.'
  );
}

function fromOwnRows(sample: Confusion, counts: JudgeCounts): Correction {
  const rate = stratified(sample, counts);
  if (rate !== null) return { corrected: { method: 'stratified', ...rate } };
  const verdict = sample.tp + sample.fp === 0 ? 'passed' : 'failed';
  return noCorrection(`The random sample has none of the rows that the judge ${verdict}. Annotate more rows.`);
}

function fromOtherRows(sample: Confusion, counts: JudgeCounts): Correction {
  const { tp, fn, fp, tn } = sample;
  if (tp + fn === 0 || fp + tn === 0) {
    const verdict = tp + fn === 0 ? 'passed' : 'failed';
    return noCorrection(`The random sample has no row that people ${verdict}. Annotate more rows.`);
  }
  const rate = roganGladen(sample, counts);
  if (rate === null) return noCorrection('On the random sample the judge does no better than chance.');
  // The whole interval lay outside 0 to 1.
  if (rate.ci95[0] === rate.ci95[1])
    return noCorrection("The other run's TPR and TNR cannot give the judge's pass rate here. Annotate this run.");
  return { corrected: { method: 'rogan-gladen', ...rate } };
}
