import { z } from 'zod';
import { comparison, comparisonOptions, gatedSummary } from './comparison';
import { defineStep } from './define-step';
import { evaluationInput, key, monitorInput } from './inputs';
import { batchWait, count, rowCounts, rowStatus, runFailure, runStatus, runSummary, windowSummary } from './summary';

const HOUR = 3_600_000;

const ofRun = z.strictObject({
  runId: z.string().min(1).optional().describe('Default: the workflow id.'),
  execution: z
    .string()
    .optional()
    .describe('If given, the step fails with `WasReset` under any other Temporal run id.'),
});

const range = z.strictObject({ from: count, to: count }).describe('Row indexes, `from` included and `to` excluded.');
export type Range = z.infer<typeof range>;

const loaded = z.object({ total: count, continued: z.boolean().describe('Whether the run existed already.') });

export const loadRows = defineStep({
  id: 'loadRows',
  description:
    'Validates the params and every row, snapshots the rows into the store, and pins the baseline. Run again, it keeps the first complete snapshot.',
  input: ofRun.extend({
    ...evaluationInput.omit({ waitForSummaryMs: true }).shape,
    scheduled: z
      .boolean()
      .optional()
      .describe(
        "Set when the evaluation's schedule started the workflow. The run then takes that schedule's params and baseline.",
      ),
  }),
  output: loaded,
  timeouts: { startToClose: 2 * HOUR },
});

export const sampleTraces = defineStep({
  id: 'sampleTraces',
  description:
    "Samples a window's traces as the run's rows. Run again, it adds traces that arrived late, up to the cap.",
  input: ofRun.extend({
    ...monitorInput.shape,
    scheduledAt: z.iso.datetime().describe('Places the window when none is given.'),
    schedule: z
      .object({ id: z.string(), startedAt: z.iso.datetime() })
      .optional()
      .describe('The schedule that started the workflow, and when. They tell a backfill from a run that came due.'),
  }),
  output: loaded.extend({ window: windowSummary }),
  timeouts: { startToClose: HOUR },
});

export const reconcile = defineStep({
  id: 'reconcile',
  description: "Creates or updates the run's evaluation by key. Its version rises only when the configuration changed.",
  input: ofRun,
  output: z.object({ key: z.string(), version: count }),
});

const runSettings = z.object({
  concurrency: count.describe("With `'auto'`, the level at which it starts."),
  batchSize: count.optional().describe('The most rows that one activity takes.'),
  maximumAttempts: count,
  haltAfter: count,
  tokenBudget: count.optional(),
  minPersistedRatio: z.number(),
  waitForSummaryMs: count,
  maxOutageMs: count.optional().describe('How long it waits for a model that has stopped answering.'),
  usesBatchApi: z.boolean().optional().describe("Whether its model calls go through providers' batch APIs."),
  hasBackend: z.boolean().optional().describe('Whether its rows go anywhere but the store.'),
});
export type RunSettings = z.infer<typeof runSettings>;

/** How a pass stood in the store. Delays are milliseconds from then. */
const passReport = z.object({
  pass: count,
  revision: count.describe('Higher in a later report.'),
  counts: rowCounts.omit({ total: true, pending: true }),
  tokens: count,
  usd: z.number().optional(),
  unpriced: z.boolean().optional(),
  concurrency: count,
  halted: z.string().optional().describe('Why no more rows start.'),
  pausedMs: count.optional().describe('Set while rows start one at a time, as probes: the delay until the next.'),
  isBackingOff: z.boolean().optional().describe('Set while new rows wait for others to be retried.'),
  batchInMs: count.optional().describe('The delay until a batch may find work. Absent when every row is counted.'),
  waiting: z.object({ rows: count, reason: z.string(), until: z.string() }).optional(),
  failing: z.array(count).describe('The rows that have left their batch for an evaluateRow.'),
});
export type PassReport = z.infer<typeof passReport>;

const report = passReport.describe('How the pass stands.');
const pass = count.optional().describe('If given, the step leaves the run alone once a later pass has begun.');

export const createRun = defineStep({
  id: 'createRun',
  description: "Opens a pass over the run and chooses the backend's run. Run again, it returns the same run.",
  input: ofRun,
  output: z.object({ runId: z.string(), pass: count, total: count, settings: runSettings, report }),
  timeouts: { startToClose: 2 * HOUR },
});

/** Of 429s that slow the run down, one task or scorer takes this many before they count as faults. */
export const PACED_ATTEMPTS = 20;

const rowOutcome = z.object({
  status: rowStatus,
  tokens: count.describe('Spent on the row in this pass.'),
  usd: z.number().optional().describe('Dollars paid in all passes. Absent when no call had a price.'),
  unpriced: z.boolean().optional().describe('Set when a call was made whose price is unknown.'),
  halt: z
    .string()
    .optional()
    .describe('Why it left the row pending, and no more should start, such as a spent budget.'),
  worked: z.boolean().describe('False when an earlier pass left nothing to do.'),
  sharedCause: z.string().optional().describe('Set when it failed for a cause that all rows share.'),
  report,
});
export type RowOutcome = z.infer<typeof rowOutcome>;

/** The details of a `RowRetrying` or `RowWaiting` failure. */
export interface RowWait {
  dueInMs: number;
  report: PassReport;
}

// `rowTimeout` bounds each call inside these steps, and heartbeats show a dead worker. This is only a backstop.
const rowTimeouts = { startToClose: 7 * 24 * HOUR };

export const evaluateRow = defineStep({
  id: 'evaluateRow',
  description:
    'Runs the task and the scorers of one row and checkpoints each result. It keeps every success, and redoes an error only in a later pass. A row that ends as an error fails the step with `RowFailed`.',
  input: ofRun.extend({ index: count, pass }),
  output: rowOutcome,
  timeouts: rowTimeouts,
});

/** Sent by a batch every few seconds while its pass moves, and at once when a row fails or the batch takes no more. */
export const BATCH_SIGNAL = 'evals.batchProgress';

export const batchProgress = z.object({
  report,
  finished: z.array(range).describe('With a backend, the rows that it has finished since it last told.'),
  drainingBatch: count.optional().describe('Its number, once it takes no more rows.'),
});
export type BatchProgress = z.infer<typeof batchProgress>;

export const evaluateBatch = defineStep({
  id: 'evaluateBatch',
  description:
    'Does what evaluateRow does for many rows at once. It claims them from the store for about a minute, or until it has had `batchSize`.',
  input: ofRun.extend({
    pass,
    batch: count.describe('Its number in the workflow.'),
    batches: z.int().min(1).describe('How many share the concurrency.'),
  }),
  output: batchProgress,
  timeouts: rowTimeouts,
});

export const syncProviderBatches = defineStep({
  id: 'syncProviderBatches',
  description:
    "With `batchApi`, stores the results of the providers' batches that have ended, makes their rows due, and sends the requests that are queued. It never sends a batch twice.",
  input: ofRun.extend({ pass, cancel: z.boolean().optional().describe('Cancels the open batches, and sends none.') }),
  output: z.object({
    report,
    pollMs: count.optional().describe('The delay until it should run again. Absent when nothing is queued or open.'),
    waiting: batchWait.optional(),
  }),
  timeouts: { startToClose: 24 * HOUR },
});

export const persistScores = defineStep({
  id: 'persistScores',
  description: 'Delivers finished rows to the backend at least once and marks them. Run again, it skips what is there.',
  input: ofRun.extend({
    ranges: z.array(range).optional().describe('Default: every row.'),
    died: z
      .array(z.strictObject({ index: count, cause: z.string() }))
      .optional()
      .describe('Rows whose attempts all died, to record as errors.'),
  }),
  output: z.object({ created: count, skipped: count }),
  timeouts: { startToClose: HOUR },
});

export const fetchSummary = defineStep({
  id: 'fetchSummary',
  description: "Reads the run's counts once. `passed` tells whether the gates are met so far.",
  input: ofRun,
  output: runSummary,
  timeouts: { startToClose: HOUR },
});

export const closeRun = defineStep({
  id: 'closeRun',
  description:
    'Records how the run ended, also on failure and cancel, and gives its last summary. A completed run is compared with its baseline first.',
  input: ofRun.extend({
    pass,
    status: runStatus.exclude(['running']),
    failure: runFailure.optional(),
    outsidePassOf: key
      .optional()
      .describe(
        'For an ending before a pass has begun or between segments. It closes only a running run with this key; one that has ended just keeps `failure`.',
      ),
  }),
  output: gatedSummary.extend({
    publishWith: z
      .string()
      .optional()
      .describe(
        "Set for a monitor that publishes, and for an evaluation's scheduled run: the activity type of publishEvents.",
      ),
  }),
  timeouts: { startToClose: HOUR },
});

export const publishEvents = defineStep({
  id: 'publishEvents',
  description:
    "Updates the alerts from a monitor's closed window or an evaluation's scheduled run, and sends each destination the alerts and scores that it has not had. It fails if a destination does, and never changes the run.",
  input: ofRun,
  output: z.object({ sent: z.record(z.string(), count).describe('What each destination took in the last attempt.') }),
  timeouts: { startToClose: HOUR },
});

/** Of each list of row ids in a comparison, history gets this many. */
export const MAX_LISTED_IDS = 100;

export const compareRuns = defineStep({
  id: 'compareRuns',
  description: `Pairs two stored runs' rows by id and tests each scorer for a change. Each list of ids stops at ${MAX_LISTED_IDS}. A regression is a result; runs that share too few rows or scorers fail the step with \`NotComparable\`.`,
  input: z.strictObject({
    base: z
      .string()
      .min(1)
      .describe(
        'An id, `KEY@latest` or `KEY@latest:label=value`. The latest is a completed run, and not the candidate.',
      ),
    candidate: z.string().min(1).describe('An id, `KEY@latest` or `KEY@latest:label=value`.'),
    ...comparisonOptions.shape,
  }),
  output: comparison,
  timeouts: { startToClose: HOUR },
});

export const identifyExecution = defineStep({
  id: 'identifyExecution',
  description:
    'A local activity that gives the current Temporal run id, by which a workflow notices that it was reset.',
  input: z.strictObject({
    continuedFrom: z
      .string()
      .optional()
      .describe('Gives instead the first Temporal run id that continued from this one.'),
  }),
  output: z.object({ execution: z.string() }),
  timeouts: { startToClose: 30_000 },
});
