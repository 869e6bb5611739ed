import { invalidInput } from '../errors/errors';
import type { Annotation } from '../runs/annotation';
import type { ScorerConfig } from '../runs/config';
import { editedParts, scorerPart } from '../runs/provenance';
import * as agreement from '../stats/agreement';
import { asText } from '../text/json';
import { clip } from '../text/text';
import { type Annotatable, canBeAnnotated, type Survey, surveyRows } from './annotated-rows';
import { correct, type Correction, noCorrection } from './correction';

const MAX_DISAGREEMENTS = 100;
const MAX_TEXT = 2000;

/** A row on which the judge and people differ. Its texts are cut short. */
export interface Disagreement {
  id: string;
  index: number;
  trial?: number;
  input: string;
  output: string;
  score: number;
  reason?: string;
  peoplePass: boolean;
  annotations: Annotation[];
}

interface Agreement {
  annotated: number;
  /** Of those, the rows that are in the random sample, and the rows whose authors differ. */
  sampled: number;
  disputed: number;
  /** Annotated rows that count nowhere, because the judge ended as an error or has not run. */
  unscored: number;
  confusion: agreement.Confusion;
  tpr: agreement.Rate | null;
  tnr: agreement.Rate | null;
  kappa: number | null;
  /** Only for a judge that gives more scores than 0 and 1. */
  best: agreement.BestThreshold | null;
  /** The first of them, in the dataset's order. */
  disagreements: Disagreement[];
}

/** How far a scorer agrees with people, and what follows for its pass rate. */
export type Calibration = Agreement &
  Correction & {
    scorer: ScorerConfig;
    scored: number;
    /** The share of the scored rows that it passed. */
    judgeRate: number | null;
    /** The run that has the annotations, if that is another. */
    from?: { name: string; hasSameJudge: boolean };
  };

/** @param from Another run, whose annotations are taken in place of this one's. */
export async function calibrate(run: Annotatable, scorerName: string, from?: Annotatable): Promise<Calibration> {
  if (from?.name === run.name) throw invalidInput('--from names the run itself. Leave it out to use its annotations.');
  const target = await surveyRows(run, scorerName);
  const source = from === undefined ? target : await surveyRows(from, scorerName);
  const { scorer, scored, passed } = target;
  const hasSameJudge =
    from === undefined || (source.scorer.version === scorer.version && !wasEdited(scorerName, run, from));
  const correction = hasSameJudge
    ? correct(target, source)
    : noCorrection(`Another version of the judge scored "${from.name}". Rescore that run, and take the new one.`);
  return {
    scorer,
    scored,
    judgeRate: scored === 0 ? null : passed / scored,
    from: from && { name: from.name, hasSameJudge },
    // Verdicts are derived from scores, so the other run's can be had at this one's threshold.
    ...(await measure(from ?? run, source, hasSameJudge ? scorer.threshold : source.scorer.threshold)),
    ...correction,
  };
}

/** Of each scorer that has annotations in this run. */
export async function calibrateAll(run: Annotatable): Promise<Calibration[]> {
  const names = new Set((await run.annotations()).map(({ scorer }) => scorer));
  const calibrations = [];
  for (const scorer of run.config.scorers)
    if (canBeAnnotated(scorer) && names.has(scorer.name)) calibrations.push(await calibrate(run, scorer.name));
  return calibrations.filter(({ annotated, unscored }) => annotated + unscored > 0);
}

/** A scorer of one's own can change while its version stays. */
function wasEdited(scorerName: string, { provenance: one }: Annotatable, { provenance: other }: Annotatable): boolean {
  return [editedParts(one, other), one?.edited, other?.edited].flat().includes(scorerPart(scorerName));
}

async function measure(run: Annotatable, survey: Survey, threshold: number): Promise<Agreement> {
  const { annotated, sample, unscored } = survey;
  const confusion = agreement.confusionOf(annotated, threshold);
  const isGraded = annotated.some(({ score }) => score !== 0 && score !== 1);
  return {
    annotated: annotated.length,
    sampled: sample.length,
    disputed: annotated.filter(({ annotations }) => new Set(annotations.map(({ value }) => value)).size > 1).length,
    unscored,
    confusion,
    tpr: agreement.truePositiveRate(confusion),
    tnr: agreement.trueNegativeRate(confusion),
    kappa: agreement.kappaOf(confusion),
    best: isGraded ? agreement.bestThreshold(annotated, threshold) : null,
    disagreements: await readDisagreements(run, survey, threshold),
  };
}

async function readDisagreements(run: Annotatable, survey: Survey, threshold: number): Promise<Disagreement[]> {
  const first = survey.annotated
    .filter(({ score, peoplePass }) => score >= threshold !== peoplePass)
    .sort((a, b) => a.index - b.index)
    .slice(0, MAX_DISAGREEMENTS);
  const disagreements: Disagreement[] = [];
  for await (const { id, trial, input, output, scores } of run.rowsAt(first.map(({ index }) => index))) {
    const annotated = first[disagreements.length];
    if (annotated === undefined) break;
    const reason = scores.find(({ name }) => name === survey.scorer.name)?.reason;
    const texts = { input: clip(asText(input), MAX_TEXT), output: clip(asText(output), MAX_TEXT) };
    disagreements.push({ ...annotated, id, trial, ...texts, reason: reason && clip(reason, MAX_TEXT) });
  }
  return disagreements;
}
