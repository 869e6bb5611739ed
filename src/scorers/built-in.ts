import type { RowInput } from '../datasets/row';
import { aFunction } from '../errors/options';
import { asText, hashJson } from '../text/json';
import { listIds } from '../text/text';
import { createScorer, scorerName, scorerOptions, type ScorerOptions } from './scorer';
import type { Scorer, ScorerArgs, ScorerReturn } from './types';

export interface BuiltInOptions<Output = unknown> extends ScorerOptions {
  /** Default: the function's name in kebab-case, such as `exact-match`. */
  name?: string;
  /** Picks the part of the output to score. If it gives `undefined`, the score is 0. Default: the whole output. */
  select?: (output: Output) => unknown;
}

/** A scorer that takes any dataset and any params. */
export type BuiltIn<Output = unknown> = Scorer<Output, RowInput, unknown>;
export type BuiltInArgs = ScorerArgs<unknown, RowInput, unknown>;

/** The checks of {@link BuiltInOptions}. */
export const builtInOptions = { ...scorerOptions, name: scorerName.optional(), select: aFunction.optional() };

/** For a scorer that reads the trace, and so has no use for `select`. */
export type TraceScorerOptions = Omit<BuiltInOptions, 'select'>;
export const traceScorerOptions = { ...scorerOptions, name: scorerName.optional() };

interface Definition {
  name: string;
  kind?: 'judge';
  model?: Scorer['model'];
  rubric?: string;
  passMark?: Scorer['passMark'];
  needsExpectedOutput?: boolean;
  /** Whether `score` skips a row whose expected output is blank. Default: if it needs one. */
  skipsBlank?: boolean;
  classifies?: true;
  against?: Scorer['against'];
  /** The options that change scores, `undefined` where they have their default. The version is their hash. */
  rules?: Record<string, unknown>;
  /** Raised by a release that changes this scorer's scores, which gives it a new default version. Default 1. */
  revision?: number;
  score: (selected: unknown, args: BuiltInArgs) => ScorerReturn | Promise<ScorerReturn>;
}

export type CheckedOptions = Omit<BuiltInOptions<never>, 'version'> & { version?: string };

export const NOTHING_TO_SCORE = { score: 0, reason: 'There is nothing to score in the output.' };

export function builtIn<Output>(options: CheckedOptions, definition: Definition): BuiltIn<Output> {
  const {
    kind = 'scorer',
    model,
    needsExpectedOutput,
    classifies,
    rubric,
    passMark,
    rules = {},
    revision = 1,
    score,
  } = definition;
  const { name = definition.name, threshold, minPassRate, select } = options;
  const formerVersions =
    options.version === undefined ? Array.from({ length: revision }, (_, at) => defaultVersion(rules, at + 1)) : [];
  const version = options.version ?? formerVersions.pop();
  const ownCode = { source: select && String(select), setsVersion: options.version !== undefined };

  return createScorer(
    {
      name,
      kind,
      model,
      version,
      formerVersions,
      threshold,
      minPassRate,
      needsExpectedOutput,
      skipsBlank: definition.skipsBlank ?? needsExpectedOutput,
      classifies,
      against: definition.against,
      rubric,
      passMark,
      ...ownCode,
    },
    async (args: BuiltInArgs) => {
      const selected = select ? await select(args.output as never) : args.output;
      // A pairwise judge first looks whether the other side has more.
      return selected === undefined && definition.against === undefined ? NOTHING_TO_SCORE : score(selected, args);
    },
  );
}

/** A later revision is hashed too: as `'2'`, it would be the very version that a user raises theirs to. */
function defaultVersion(rules: Record<string, unknown>, revision: number): string {
  const all = { ...rules, revision: revision > 1 ? revision : undefined };
  return Object.values(all).some((rule) => rule !== undefined) ? hashJson(all).slice(0, 12) : '1';
}

/** An empty cell is no reference: every output would contain it, and no judge could check against it. */
export const isBlank = (value: unknown): boolean => value === null || asText(value).trim() === '';

/** The start of a value, for a reason. */
export function quote(value: unknown): string {
  const text = asText(value);
  const start = text.length > 80 ? `${text.slice(0, 80)}…` : text;
  return typeof value === 'string' ? JSON.stringify(start) : start;
}

/** The first few items of a list, for a reason. */
export const listed = (items: string[], show = (item: string) => item): string => listIds(items, 5, show);
