import { z } from 'zod';
import { parseDataJson } from '../datasets/parse-data-json';
import { parsePython, PythonSyntaxError } from '../datasets/parse-python';
import { type EvalsError, evalsError } from '../errors/errors';
import { type BuiltIn, builtIn, type BuiltInOptions, builtInOptions, type CheckedOptions, isBlank } from './built-in';
import { NO_EXPECTED } from './scorer';
import type { Score } from './types';

export interface AnswerOptions<Output = unknown> extends BuiltInOptions<Output> {
  /** The expected output is a list of right answers, and the best match counts. Default false. */
  anyOf?: boolean;
}

/** The checks of {@link AnswerOptions}. */
export const answerOptions = { ...builtInOptions, anyOf: z.boolean().default(false) };

export const invalidExpected = (message: string): EvalsError => evalsError('InvalidExpectedOutput', message);

/** The list or object that a table's cell holds as text, in JSON or as Python prints it. */
function parseCollection(text: string): unknown {
  if (!/^\s*[[{]/.test(text)) return undefined;
  try {
    return parseDataJson(text) ?? parsePython(text);
  } catch (error) {
    if (error instanceof PythonSyntaxError) return undefined;
    throw error;
  }
}

/** Reads a list or an object that came as text. Any other value stays as it is. */
export function fromCell(value: unknown): unknown {
  if (typeof value !== 'string') return value;
  const parsed = parseCollection(value);
  if (parsed === undefined && /^\s*(\[\{?|\{)['"]/.test(value)) {
    throw invalidExpected("The row's expected value looks like a list or an object, but is neither JSON nor Python.");
  }
  return parsed ?? value;
}

/** The right answers under `anyOf`. A value that is no list is the only one. */
export const rightAnswers = (expected: unknown): unknown[] =>
  [fromCell(expected)].flat().filter((answer) => !isBlank(answer));

/** Says that `anyOf` exists, where a single answer fell short of a list. */
export function hintAtAnyOf(verdict: Score, output: unknown, expected: unknown): Score {
  if (verdict.score === 1 || typeof output === 'object') return verdict;
  if (!Array.isArray(typeof expected === 'string' ? parseCollection(expected) : expected)) return verdict;
  const hint = 'The expected output is a list. If any one of its items is right, set anyOf: true.';
  return { ...verdict, reason: `${verdict.reason ?? ''} ${hint}`.trimStart() };
}

interface Comparison {
  name: string;
  rules?: Record<string, unknown>;
  revision?: number;
  classifies?: true;
  /** Whether a blank expected output is none. Otherwise it is compared like any other. */
  skipsBlank?: boolean;
  /** Reads the output once, and gives the function that scores it against one of the answers. */
  against: (output: unknown, answers: unknown[]) => (answer: unknown) => Score;
}

/** A built-in scorer that compares the output with `expectedOutput` or, under `anyOf`, with each of its items. */
export function answerScorer<Output>(
  { anyOf, ...options }: CheckedOptions & { anyOf: boolean },
  { name, rules, revision, classifies, skipsBlank, against }: Comparison,
): BuiltIn<Output> {
  return builtIn(options, {
    name,
    needsExpectedOutput: true,
    skipsBlank: skipsBlank ?? anyOf,
    classifies,
    revision,
    rules: { ...rules, anyOf: anyOf || undefined },
    score(output, { expectedOutput }) {
      const answers = anyOf ? rightAnswers(expectedOutput) : [expectedOutput];
      if (answers.length === 0 || (skipsBlank && isBlank(expectedOutput))) return NO_EXPECTED;
      const scores = answers.map(against(output, answers));
      const best = scores.reduce((leader, next) => (next.score > leader.score ? next : leader));
      if (!anyOf) return hintAtAnyOf(best, output, expectedOutput);
      if (best.reason === undefined || answers.length === 1) return best;
      return { ...best, reason: `None of the ${answers.length} right answers matches. ${best.reason}` };
    },
  });
}

/** The score of a comparison that is right or wrong. */
export const matchOrMiss = (matches: boolean, reason: () => string): Score =>
  matches ? { score: 1 } : { score: 0, reason: reason() };
