import { z } from 'zod';
import { invalidDefinition } from '../common/errors';
import { isRecord } from '../common/json';
import { aFunction, type Duration, duration, parseOptions } from '../common/options';
import { MAX_ROWS } from '../datasets/read-rows';
import type { Scorer } from '../scorers/types';
import type { TraceSource } from '../traces/source';
import type { Trace } from '../traces/trace';
import { callerFile } from './caller-file';
import { checkBackend } from './check-backend';
import { type CheckedRunOptions, defaultMaxOutage, ownerOf, type RunOptions, runOptions } from './run-options';

export interface MonitorOptions extends RunOptions {
  /** How often it runs, in whole seconds. */
  every: Duration;
  /** How much trace time one run covers. Default: `every`. Overlaps cost nothing, as a trace is scored once. */
  window?: Duration;
  /** How long traces get to arrive: a run at time t covers [t − lag − window, t − lag). Default: 1 minute. */
  lag?: Duration;
  /** Default: the spans in the store, from the OTLP intake and `traces import`. */
  source?: TraceSource;
  /** Keeps the traces for which it gives true. */
  filter?: (trace: Trace) => boolean;
  /** The share of traces to score, chosen by a hash of their ids. Default: 1. */
  sampleRate?: number;
  /** The most traces that one run scores. Default: 100. */
  maxTraces?: number;
  /** They get the user's last message as `input` and the answer as `output`. */
  scorers: Scorer<string, { input: string }>[];
}

/** Made by {@link defineMonitor}. Durations are milliseconds. */
export interface Monitor extends CheckedRunOptions {
  readonly kind: 'monitor';
  readonly file?: string;
  readonly entryFile?: string;
  readonly every: number;
  readonly window: number;
  readonly lag: number;
  readonly source?: TraceSource;
  readonly filter?: (trace: Trace) => unknown;
  readonly sampleRate: number;
  readonly maxTraces: number;
}

const monitorOptions = runOptions.extend({
  every: duration.refine((ms) => ms >= 1000 && ms % 1000 === 0, `must be whole seconds, such as '30s' or '5m'`),
  window: duration.refine((ms) => ms > 0, 'must be longer than 0').optional(),
  lag: duration.default(60_000),
  source: z
    .custom<TraceSource>(
      (value) => isRecord(value) && typeof value.list === 'function' && typeof value.read === 'function',
      'must have the methods list and read, as elasticsearch() has',
    )
    .optional(),
  filter: aFunction.optional(),
  sampleRate: z.number().gt(0).max(1).default(1),
  maxTraces: z.int().min(1).max(MAX_ROWS).default(100),
});

/** Defines a monitor: scorers that a Temporal Schedule runs over a sample of production traces. */
export function defineMonitor(options: MonitorOptions): Monitor {
  const owner = ownerOf('defineMonitor', options);
  const checked = parseOptions(owner, monitorOptions, options);
  checked.maxOutage ??= defaultMaxOutage(options);
  if (checked.scorers.length === 0) throw invalidDefinition(`${owner}: scorers: give at least one`);
  const unfit = checked.scorers.find(({ needsExpectedOutput }) => needsExpectedOutput);
  if (unfit !== undefined) {
    throw invalidDefinition(
      `${owner}: the scorer "${unfit.name}" needs an expected output, and a production trace has none. ` +
        'Use judge(), groundedness() or a scorer of your own.',
    );
  }
  checkBackend(owner, checked);
  const window = checked.window ?? checked.every;
  return { ...checked, filter: options.filter, window, kind: 'monitor', file: callerFile(defineMonitor) };
}
