import { z } from 'zod';
import type { Backend } from '../backends/backend';
import { type Duration, duration } from '../errors/options';
import type { Scorer } from '../scorers/types';
import { DEFAULT_RETRY } from '../steps/define-step';
import { key } from '../steps/inputs';
import { isRecord } from '../text/json';

export const MAX_CONCURRENCY = 500;

/** What evaluations and monitors have in common. */
export interface RunOptions {
  /** Names it in commands and in the store: lowercase letters, digits, `.`, `_` and `-`. */
  key: string;
  /** Change it when you edit a task function, so that an old run is not continued with new code. */
  version?: string | number;
  /**
   * Rows in progress at once, up to 500. `'auto'` starts at 8, grows up to 100 while calls are answered no more slowly,
   * and shrinks on a 429 or when they queue. Default: `'auto'` for an `llm` task with no tools and for a rescore, else 8.
   */
  concurrency?: number | 'auto';
  /** Scorers in progress at once on one row. Default: 4. */
  scorerConcurrency?: number;
  /** For network errors, timeouts, 404, 429 and 5xx. Nothing else is retried. */
  retry?: {
    /** For each task or scorer of a row, in one pass. Default: 4. */
    maximumAttempts?: number;
    /** The first delay, which then doubles. Default: 1 second. */
    initialInterval?: Duration;
    /** `Retry-After` may ask for more. Default: 1 minute. */
    maximumInterval?: Duration;
  };
  /**
   * How long a run waits for a model that has stopped answering, with no attempts spent.
   * Default: 10 minutes, or 0 when `retry` or `haltAfter` is set.
   */
  maxOutage?: Duration;
  /** The longest that one attempt of a task or a scorer may take. Default: 5 minutes. */
  rowTimeout?: Duration;
  /** The most rows that one activity takes in a run of over 200. With 1, each row has its own. Default: a minute's worth. */
  batchSize?: number;
  /** The run fails when a smaller share of its rows has a score. Default: 0, so only when none has. */
  minPersistedRatio?: number;
  /** No more rows start after this many consecutive rows failed for a cause that all share, such as a 401. Default: 50. */
  haltAfter?: number;
  /** No more rows start once a pass has spent this many tokens on tasks and judges. Default: no limit. */
  tokenBudget?: number;
  /** No more rows start once the run has cost this many dollars, over all its passes. Default: no limit. */
  costBudget?: number;
  /** A service that gets the run as well as the store. */
  backend?: Backend;
}

const positive = z.int().min(1);
// The longest that a Node timer can wait.
const timerMillis = z.number().max(2 ** 31 - 1, 'must be under 24 days');
const timerDuration = duration.pipe(timerMillis.min(1));

const aScorer = z.custom<Scorer>(
  (value) => typeof value === 'function' && 'kind' in value,
  'must be a scorer, such as exactMatch() or scorer(name, fn)',
);

export const runOptions = z.strictObject({
  key,
  version: z.union([z.string().min(1), z.number().transform(String)]).optional(),
  concurrency: z
    .union([positive.max(MAX_CONCURRENCY), z.literal('auto')], {
      error: `must be 'auto' or a whole number from 1 to ${MAX_CONCURRENCY}`,
    })
    .optional(),
  scorerConcurrency: positive.default(4),
  retry: z
    .strictObject({
      maximumAttempts: positive.max(1000).default(DEFAULT_RETRY.maximumAttempts),
      initialInterval: timerDuration.default(DEFAULT_RETRY.initialInterval),
      maximumInterval: timerDuration.default(DEFAULT_RETRY.maximumInterval),
    })
    .prefault({}),
  maxOutage: duration.pipe(timerMillis).transform(Math.ceil).optional(),
  rowTimeout: timerDuration.default(5 * 60_000),
  batchSize: positive.optional(),
  minPersistedRatio: z.number().min(0).max(1).default(0),
  haltAfter: positive.default(50),
  tokenBudget: positive.optional(),
  costBudget: z.number().positive().optional(),
  backend: z
    .custom<Backend>(
      (value) => isRecord(value) && 'persistScores' in value,
      'must be a backend, such as launchDarkly()',
    )
    .optional(),
  scorers: z
    .array(aScorer)
    .default([])
    .superRefine((scorers, context) => {
      const names = scorers.map(({ name }) => name);
      const repeated = names.find((name, position) => names.indexOf(name) !== position);
      if (repeated !== undefined) context.addIssue(`two are named "${repeated}"; give one another name`);
    }),
});

/** Run options with their defaults, and durations in milliseconds. */
export type CheckedRunOptions = z.output<typeof runOptions>;

/** A definition that says by itself when to give up waits for no outage, unless it asks to. */
export const defaultMaxOutage = ({ retry, haltAfter }: RunOptions): number =>
  retry === undefined && haltAfter === undefined ? 10 * 60_000 : 0;

/** Names a definition in messages, also when its options are wrong. */
export function ownerOf(factory: string, options: unknown): string {
  return isRecord(options) && key.safeParse(options.key).success ? `${factory} "${String(options.key)}"` : factory;
}
