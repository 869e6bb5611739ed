import { z } from 'zod';
import { MAX_ROWS } from '../datasets/read-rows';
import { howToEscape, placeholdersIn } from '../datasets/template';
import { invalidDefinition } from '../errors/errors';
import { aFunction, type Duration, duration, parseOptions } from '../errors/options';
import { warn } from '../errors/warn';
import { callerFile } from '../project-files/caller-file';
import { type Destination, takesAlerts } from '../publish/destination';
import type { Scorer } from '../scorers/types';
import { isRecord } from '../text/json';
import { listsBySession } from '../traces/sessions';
import type { TraceSource } from '../traces/source';
import type { Trace } from '../traces/trace';
import { checkBackend } from './check-backend';
import { type CheckedRunOptions, defaultMaxOutage, ownerOf, type RunOptions, runOptions } from './run-options';
import { destinations, interval } from './schedule';

export interface MonitorOptions extends RunOptions {
  /** How often it runs, in whole seconds. */
  every: Duration;
  /** How much trace time one run covers. Default: `every`. Overlaps cost nothing, as a trace is scored once. */
  window?: Duration;
  /** How long traces get to arrive: a run at time t covers [t − lag − window, t − lag). Default: 1 minute. */
  lag?: Duration;
  /** Default: the spans in the store, from the OTLP intake and `traces import`. */
  source?: TraceSource;
  /** Makes each row a whole session, once it has had no trace for `idle`. The filter, the rate and the cap then go by session. */
  sessions?: { idle: Duration };
  /** Keeps the traces for which it gives true. */
  filter?: (trace: Trace) => boolean;
  /** The share of traces to score, chosen by a hash of their ids. Default: 1. */
  sampleRate?: number;
  /** The most traces that one run scores. Default: 100. */
  maxTraces?: number;
  /** They get the user's last message as `input` and the answer as `output`. */
  scorers: Scorer<string, { input: string }>[];
  /** Where its alerts and scores go: `slack()`, `webhook()` and `otlp()` from `temporal-evals/publish`. Default: nowhere. */
  publish?: readonly Destination[];
  /** When an alert is raised. A scorer's own `minPassRate` is the floor for its pass rate. */
  alert?: {
    /** A pass rate is taken over the latest windows that together hold this many distinct scored traces. Default: 30. */
    minTraces?: number;
    /** Raises an alert when no trace has come for this long. Default: never. */
    silentAfter?: Duration;
  };
  /**
   * How long this monitor's copy of a conversation is kept. Scores and counts always stay. By default a copy goes when
   * its spans leave the store, or after 30 days for another `source`, unless a person has annotated it. A duration counts
   * from the time of the trace, and takes its spans and annotated rows too. `'forever'` keeps every copy.
   */
  retention?: Duration;
}

/** Made by {@link defineMonitor}. Durations are milliseconds. */
export interface Monitor extends CheckedRunOptions {
  readonly kind: 'monitor';
  readonly file?: string;
  readonly entryFile?: string;
  readonly every: number;
  readonly window: number;
  /** With `sessions` it includes `idle`, since only then can a window tell which sessions ended in it. */
  readonly lag: number;
  readonly sessions?: { idle: number };
  readonly source?: TraceSource;
  readonly filter?: (trace: Trace) => unknown;
  readonly sampleRate: number;
  readonly maxTraces: number;
  readonly publish: readonly Destination[];
  readonly alert: { minTraces: number; silentAfter?: number };
  readonly retention?: number | 'forever';
  /** Whether its windows end with `publishEvents`. With `alert` alone, alerts are shown and sent nowhere. */
  readonly publishes: boolean;
}

const RETENTION_RULE = `must be 'forever' or at least a second, with its unit, as in '30d'`;

const monitorOptions = runOptions.extend({
  every: interval,
  window: duration.refine((ms) => ms > 0, 'must be longer than 0').optional(),
  lag: duration.default(60_000),
  source: z
    .custom<TraceSource>(
      (value) => isRecord(value) && typeof value.list === 'function' && typeof value.read === 'function',
      'must have the methods list and read, as elasticsearch() has',
    )
    .optional(),
  sessions: z
    .strictObject(
      { idle: duration.refine((ms) => ms >= 1000, `must be at least a second, with its unit, as in '30m'`) },
      { error: ({ code }) => (code === 'invalid_type' ? `must be an object, such as { idle: '30m' }` : undefined) },
    )
    .optional(),
  filter: aFunction.optional(),
  sampleRate: z.number().gt(0).max(1).default(1),
  maxTraces: z.int().min(1).max(MAX_ROWS).default(100),
  publish: destinations,
  alert: z
    .strictObject({
      minTraces: z.int().min(1).max(MAX_ROWS).default(30),
      silentAfter: duration
        .refine((ms) => ms >= 1000, `must be at least a second, with its unit, as in '2h'`)
        .optional(),
    })
    .prefault({}),
  retention: z
    .union([z.literal('forever'), duration.refine((ms) => ms >= 1000, RETENTION_RULE)], RETENTION_RULE)
    .optional(),
});

/** Defines a monitor: scorers that a Temporal Schedule runs over a sample of production traces. */
export function defineMonitor(options: MonitorOptions): Monitor {
  const owner = ownerOf('defineMonitor', options);
  const checked = parseOptions(owner, monitorOptions, options);
  checked.maxOutage ??= defaultMaxOutage(options);
  if (checked.scorers.length === 0) throw invalidDefinition(`${owner}: scorers: give at least one`);
  const paired = checked.scorers.find(({ against }) => against === 'baseline');
  if (paired !== undefined)
    throw invalidDefinition(
      `${owner}: the judge "${paired.name}" needs a baseline, and a monitor has none. Use judge().`,
    );
  const unfit = checked.scorers.find(({ needsExpectedOutput }) => needsExpectedOutput);
  if (unfit !== undefined) {
    throw invalidDefinition(
      `${owner}: the scorer "${unfit.name}" needs an expected output, and a production trace has none. ` +
        'Use judge(), groundedness() or a scorer of your own.',
    );
  }
  for (const { name, rubric = '' } of checked.scorers) {
    const [variable] = placeholdersIn(rubric);
    if (variable === undefined) continue;
    throw invalidDefinition(
      `${owner}: the rubric of "${name}" has {{${variable}}}, and a production trace has no variables. ` +
        `Leave it out, or ${howToEscape(variable)}.`,
    );
  }
  if (checked.sessions !== undefined && checked.source !== undefined && !listsBySession(checked.source)) {
    throw invalidDefinition(
      `${owner}: sessions: the source cannot list traces by session, as the store and elasticsearch() can. ` +
        'Leave sessions out, or give the source the methods findSessions and listBySession.',
    );
  }
  checked.lag += checked.sessions?.idle ?? 0;
  checkBackend(owner, checked);
  if (checked.publish.some(takesAlerts) && !checked.scorers.some(({ minPassRate }) => minPassRate)) {
    warn(`"${checked.key}" publishes alerts, but no scorer sets minPassRate, so a fall in quality will raise none.`);
  }
  const window = checked.window ?? checked.every;
  const publishes = checked.publish.length > 0 || options.alert !== undefined;
  return { ...checked, filter: options.filter, window, publishes, kind: 'monitor', file: callerFile(defineMonitor) };
}
