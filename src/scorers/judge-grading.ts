import { z } from 'zod';
import { failureLabel } from './scorer';

/** The grades that a judge may give, and the score from 0 to 1 that each stands for. */
export interface Grading {
  /** The grades, in the words of the judge's instructions. */
  offer: string;
  /** The field of the reply that holds the grade. Default: `score`, or `choice`. */
  field?: 'winner';
  /** Gives `undefined` for a value that is no grade of this kind at all, such as a word in place of a number. */
  read(written: unknown): Grade | undefined;
  /** Gives `undefined` for a grade that was not on offer. */
  scoreOf(grade: Grade): number | undefined;
  /** Says of such a grade what is wrong with it. */
  complaint: string;
  /** The kinds of failure that the judge chooses from, with `other`. */
  labels?: string[];
  /** Tells a person which grades pass. */
  passMark: (threshold: number) => string;
}

export type Grade = number | string;

export const aScale = z
  .tuple([z.number(), z.number()])
  .refine(([worst, best]) => worst < best, 'must be [worst, best] with the lower number first, such as [1, 5]');

export const someChoices = z
  .record(z.string().trim().min(1), z.number().min(0).max(1))
  .refine((choices) => new Set(Object.values(choices)).size > 1, 'must have two choices with different scores')
  .refine((choices) => {
    const names = Object.keys(choices).map(foldChoice);
    return new Set(names).size === names.length;
  }, 'must differ in more than case');

export const someLabels = z
  .array(failureLabel)
  .min(1)
  .max(50)
  .refine((labels) => new Set(labels.map(foldChoice)).size === labels.length, 'must differ in more than case');

export function onScale([worst, best]: [number, number]): Grading {
  return {
    offer: `a number from ${worst} to ${best}, where ${best} is best`,
    read(written) {
      const grade = typeof written === 'string' && written.trim() !== '' ? Number(written) : written;
      return typeof grade === 'number' && !Number.isNaN(grade) ? grade : undefined;
    },
    scoreOf: (grade) =>
      typeof grade === 'number' && grade >= worst && grade <= best ? (grade - worst) / (best - worst) : undefined,
    complaint: `outside ${worst} to ${best}`,
    passMark: (threshold) =>
      `On the scale from ${worst} to ${best}, a pass takes at least ${Number((worst + threshold * (best - worst)).toPrecision(12))}.`,
  };
}

export const ZERO_TO_ONE: Grading = {
  ...onScale([0, 1]),
  complaint: "outside 0 to 1. If the rubric has grades of its own, set the judge's `scale` or `choices`",
};

export function amongChoices(choices: Record<string, number>): Grading {
  const scores = new Map(Object.entries(choices).map(([name, score]) => [foldChoice(name), score]));
  const names = Object.keys(choices).map((name) => JSON.stringify(name));
  return {
    offer: `one of ${names.join(', ')}`,
    read: (written) =>
      typeof written === 'string' || typeof written === 'number' || typeof written === 'boolean'
        ? foldChoice(String(written))
        : undefined,
    scoreOf: (grade) => scores.get(foldChoice(String(grade))),
    complaint: `which is not among the \`choices\` ${names.join(', ')}`,
    passMark(threshold) {
      const passing = Object.entries(choices).flatMap(([name, score]) =>
        score >= threshold ? JSON.stringify(name) : [],
      );
      return `Of the grades ${names.join(', ')}, a pass takes ${passing.join(' or ') || 'more than the best'}.`;
    },
  };
}

export const OTHER_LABEL = 'other';

/** Has the judge also name the kind of failure. */
export function withLabels(grading: Grading, labels: string[] | undefined): Grading {
  if (labels === undefined) return grading;
  return { ...grading, labels: labelAmong(labels, OTHER_LABEL) === undefined ? [...labels, OTHER_LABEL] : labels };
}

/** The label as the user spelt it. */
export const labelAmong = (labels: string[], written: unknown): string | undefined =>
  typeof written === 'string' ? labels.find((label) => foldChoice(label) === foldChoice(written)) : undefined;

const foldChoice = (name: string): string => name.normalize().trim().toLowerCase();

const WORST = String.raw`(?<![\w.$-])(?:[01](?:\.0)?|zero|one)`;
const BEST = String.raw`(?<!\d[.,])(?:(?:[2-9]|10|20|100)(?:\.0)?|three|four|five|seven|ten)\b(?![.,]\d)`;
const GLOSS = String.raw` ?\([^()]{1,60}\)`;
const GRADE = '(?:score|grade|rating)';
/** As in "1 to 3 sentences", which is a length and no grade. */
const NOT_A_COUNT = String.raw`(?! (?!(?:stars|points|marks|${GRADE}s|means|as|is|across|unless)\b)(?:\w{1,20}s|short|bullet)\b)`;
const PRAISE = String.raw`(?:the )?(?:excellent|perfect|best(?! practice)|great|ideal|outstanding|flawless|highest)\b`;
const RANGE_OF_GRADES = new RegExp(
  [
    String.raw`${WORST}(?:${GLOSS})?(?: (?:(?:up )?to|through) | ?(?:[-–—]|\.{2,3}) ?)${BEST}${NOT_A_COUNT}`,
    String.raw`\b${BEST}${GLOSS} (?:down )?to ${WORST}${GLOSS}`,
    String.raw`\bbetween ${WORST} and ${BEST}${NOT_A_COUNT}`,
    String.raw`\b(?:out of |[nx]/)${BEST}${NOT_A_COUNT}`,
    String.raw`\b${BEST}[- ]point (?:\w{1,20} )?scale`,
    String.raw`\b(?:${GRADE}|scale|range) (?:in |of )?\[${WORST}, ?${BEST}\]`,
    // In other languages, any word after the range may be what it counts.
    String.raw`${WORST}(?: (?:bis|a|à|al|até|tot|до) |[~〜～到至]|から)${BEST}(?! ?(?![点점で]|分(?![钟鐘])|之间|Punkte|puntos)\p{L})`,
    // A rubric may name no range, and say what each grade means.
    String.raw`(?<=(?:^|[\n,;.]|\band|\bgive) {0,9}(?:- )?)${BEST}(?: ?[=:(–—-] ?| (?:for|if|means|is|being) )${PRAISE}`,
    String.raw`\b${GRADE} (?:of )?${BEST}(?: ?[:=]| (?:if|when|means)\b)`,
    String.raw`(?<=${WORST} ?= ?\p{L}[^=]{0,300}\s)${BEST} ?= ?\p{L}+`,
  ].join('|'),
  'iu',
);

/** The words with which a rubric asks for grades other than 0 to 1, such as "1 to 5". */
export const rangeNamedIn = (rubric: string): string | undefined =>
  RANGE_OF_GRADES.exec(rubric.replaceAll('**', ''))?.[0];
