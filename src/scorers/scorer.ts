import { z } from 'zod';
import { kindOf } from '../datasets/messages';
import type { RowInput } from '../datasets/row';
import { evalsError } from '../errors/errors';
import { aFunction, parseOptions } from '../errors/options';
import { isRecord } from '../text/json';
import type { Score, Scorer, ScorerArgs, ScorerReturn, Skip, Verdict } from './types';

export interface ScorerOptions {
  /** A row passes at or above this score, from 0 to 1. Default 1, and 0.5 for a judge. */
  threshold?: number;
  /** The run passes when at least this share of the rows that were not skipped pass, from 0 to 1. Default 1. */
  minPassRate?: number;
  /** Change it when the scorer's code changes, so that old and new scores are not mixed. Default `'1'`. */
  version?: string | number;
}

export interface CustomScorerOptions extends ScorerOptions {
  /** Skips rows with no `expectedOutput`, and makes a monitor refuse the scorer. Default false. */
  needsExpectedOutput?: boolean;
}

export interface MetricOptions extends Pick<ScorerOptions, 'version'> {
  /** Which way is better, for comparisons between runs. Default `neutral`. */
  direction?: Scorer['direction'];
  /** The run passes only if the mean is at most this. Default: no gate. */
  maxMean?: number;
  /** The run passes only if the 95th percentile is at most this. Default: no gate. */
  maxP95?: number;
}

export type MetricReturn = number | { score: number; reason?: string } | Skip;

export const JUDGE_THRESHOLD = 0.5;

export const scorerName = z.string().regex(/^(?=.*\S)\P{Cc}{1,128}$/u, 'must be 1 to 128 characters on one line');
export const failureLabel = z
  .string()
  .trim()
  .regex(/^\P{Cc}{1,64}$/u, 'must be 1 to 64 characters on one line');
const share = z.number().min(0).max(1).optional();
const version = z.union([z.string().min(1).max(128), z.number().transform(String)]).optional();

/** The checks of {@link ScorerOptions}. */
export const scorerOptions = { threshold: share, minPassRate: share, version };
/** The checks of {@link MetricOptions}. */
export const metricOptions = {
  version,
  direction: z.enum(['higher', 'lower', 'neutral']).optional(),
  maxMean: z.number().optional(),
  maxP95: z.number().optional(),
};

/** Returned by a scorer that lacks the evidence it needs. The row then counts neither for nor against it. */
export function skip(reason: string): Skip {
  return { skipped: true, reason };
}

/**
 * Scores each output with a boolean, a number from 0 to 1, `{ score, reason, label }` or `skip(reason)`. A label is a
 * short name for the kind of failure, by which failures are counted.
 *
 * TypeScript cannot carry the result of an inline `task: (row) => …` into this call, so `output` is then taken to be
 * text. For any other output, give the task a return type, or define it before `defineEvaluation`.
 */
export function scorer<Output = string, Data extends RowInput = RowInput, Params = unknown>(
  name: string,
  score: (args: ScorerArgs<Output, Data, Params>) => ScorerReturn | Promise<ScorerReturn>,
  options: CustomScorerOptions = {},
): Scorer<Output, Data, Params> {
  const schema = z.strictObject({ ...scorerOptions, needsExpectedOutput: z.boolean().optional() });
  const owner = checkArguments('scorer', name, score);
  return createScorer({ name, kind: 'scorer', source: String(score), ...parseOptions(owner, schema, options) }, score);
}

/** Measures each row with any finite number. A metric fails no row, and fails the run only by a gate of its own. */
export function metric<Output = string, Data extends RowInput = RowInput, Params = unknown>(
  name: string,
  measure: (args: ScorerArgs<Output, Data, Params>) => MetricReturn | Promise<MetricReturn>,
  options: MetricOptions = {},
): Scorer<Output, Data, Params> {
  const owner = checkArguments('metric', name, measure);
  return createScorer(
    { name, kind: 'metric', source: String(measure), ...parseOptions(owner, z.strictObject(metricOptions), options) },
    measure,
  );
}

function checkArguments(kind: string, name: string, fn: unknown): string {
  parseOptions(`${kind}(name, fn)`, z.object({ name: scorerName, fn: aFunction }), { name, fn });
  return `${kind} '${name}'`;
}

/** Of a {@link Scorer}'s fields, those that have no default. */
type Settings = Pick<Scorer, 'name' | 'kind'> & Partial<Pick<Scorer, keyof Scorer>>;

/** Makes a scorer of any kind from settings that are already checked. */
export function createScorer<Output, Data extends RowInput, Params>(
  settings: Settings,
  score: (args: ScorerArgs<Output, Data, Params>) => unknown,
): Scorer<Output, Data, Params> {
  const { name, kind, version = '1', needsExpectedOutput = false } = settings;
  const { threshold = kind === 'judge' ? JUDGE_THRESHOLD : 1, direction = kind === 'metric' ? 'neutral' : 'higher' } =
    settings;
  const run = async (args: ScorerArgs<Output, Data, Params>): Promise<Verdict> =>
    needsExpectedOutput && args.expectedOutput === undefined ? NO_EXPECTED : toVerdict(settings, await score(args));
  Object.defineProperty(run, 'name', { value: name });
  const { minPassRate, maxMean, maxP95, source, rubric, passMark, classifies, model, formerVersions } = settings;
  const gates = { threshold, minPassRate, maxMean, maxP95 };
  return Object.assign(run, {
    kind,
    version,
    formerVersions,
    ...gates,
    direction,
    needsExpectedOutput,
    skipsBlank: settings.skipsBlank,
    source,
    setsVersion: settings.setsVersion ?? settings.version !== undefined,
    rubric,
    passMark,
    classifies,
    against: settings.against,
    model,
  });
}

export const NO_EXPECTED = Object.freeze(skip('The row has no expected output.'));

function toVerdict({ name, kind, classifies, against }: Settings, returned: unknown): Verdict {
  const isMetric = kind === 'metric';
  // It says what kind of value came back and never quotes it, since it may be row data.
  const invalid = (what: string) =>
    evalsError(
      'InvalidScore',
      `The ${kind} '${name}' returned ${what}. It must return ${isMetric ? 'a finite number' : 'a boolean, a number from 0 to 1'}, { score, reason } or skip(reason).`,
    );

  const isVerdict = isRecord(returned) && ('score' in returned || returned.skipped === true);
  const { score, reason, label, skipped }: Record<string, unknown> = isVerdict ? returned : { score: returned };
  if (typeof reason !== 'string' && reason !== undefined && reason !== null) {
    throw invalid(`a reason that is ${kindOf(reason)}`);
  }
  if (skipped === true) return skip(reason ?? 'No reason was given.');

  const value = typeof score === 'boolean' && !isMetric ? Number(score) : score;
  if (typeof value !== 'number') throw invalid(isVerdict ? `a score that is ${kindOf(value)}` : kindOf(value));
  if (!(isMetric ? Number.isFinite(value) : value >= 0 && value <= 1)) throw invalid(String(value));
  const named = isMetric || (label ?? '') === '' ? undefined : failureLabel.safeParse(label);
  if (named?.success === false) throw invalid('a label that is not 1 to 64 characters on one line');
  const verdict = { score: value, ...(reason && { reason }), ...(named && { label: named.data }) };
  if (against !== undefined) return { ...verdict, pairwise: (returned as Score).pairwise };
  return classifies ? { ...verdict, classes: (returned as Score).classes } : verdict;
}
