import type { RowResult, ScoreResult } from '../../runs/row-result';
import { quote } from '../../scorers/built-in';
import type { Usage } from '../../steps/usage';
import { hashJson, type Json } from '../../text/json';
import { invert } from './hosted-judge';
import type { Plan } from './plan';
import type { RemoteRun } from './remote-run';

const GENERATION = '$ld:ai:offline-evals:generation';
const CRITERION = '$ld:ai:offline-evals:criterion';
const HANDLER_RAISED = 5001;
const MASK = '[expected output]';

export interface Event {
  key: string;
  /** A field that is `undefined` is left out. The service takes no null. */
  data: { eventId: string; emittedAt: string; rowIndex: number; criterionType?: string } & Record<string, unknown>;
}

/** What the events of one row have in common. */
export interface Envelope {
  projectKey: string;
  run: Pick<RemoteRun, 'id' | 'evaluation' | 'dataset'>;
  row: RowResult;
  emittedAt: number;
}

type Timed = Pick<RowResult, 'startedAt' | 'latencyMs'>;
type Judge = Plan['judges'][number][1];

const timeText = (epochMs: number): string => new Date(epochMs).toISOString();

/** A clock that was set back would give an end before the start, which ingest drops. */
function timesOf({ startedAt = 0, latencyMs = 0 }: Timed) {
  const latency = Math.max(0, Math.round(latencyMs));
  return { startedAt: timeText(startedAt), latencyMs: latency, endedAt: timeText(startedAt + latency) };
}

function head({ projectKey, run, row, emittedAt }: Envelope, criterionType?: string) {
  const { id, evaluation, dataset } = run;
  const identity = {
    projectKey,
    evaluationId: evaluation.id,
    evaluationRunId: id,
    runId: id,
    datasetId: dataset?.id,
    rowIndex: dataset === undefined ? row.index : Number(row.id),
    criterionType,
  };
  return {
    ...identity,
    eventId: hashJson(identity),
    emittedAt: timeText(emittedAt),
    evaluationKey: evaluation.key,
    evaluationVersion: evaluation.version,
    datasetKey: dataset?.eventKey,
  };
}

function content(output: Json, usage: Usage | undefined, failure?: string) {
  const errorMessage = failure === undefined ? undefined : `handler raised: ${failure}`;
  const error = errorMessage === undefined ? undefined : { code: HANDLER_RAISED, message: errorMessage };
  const fields = { status: error ? 'ERROR' : 'COMPLETE', output: output ?? undefined, error, errorMessage, usage };
  return { ...fields, contentHash: hashJson({ ...fields, output, error: error ?? null }) };
}

export function generationEvent(envelope: Envelope): Event {
  const { output, usage, error } = envelope.row;
  const { endedAt, ...times } = timesOf(envelope.row);
  return {
    key: GENERATION,
    data: { ...head(envelope), ...times, generatedAt: endedAt, ...content(output, usage, error) },
  };
}

/** For an event that is too large by itself. Without it, its row would stay pending. */
export function withoutOutput({ key, data }: Event): Event | undefined {
  const note = '[Left out: the output is too large for LaunchDarkly. The local store has it.]';
  if (data.output === undefined || data.output === note) return undefined;
  return { key, data: { ...data, ...content(note, data.usage as Usage | undefined) } };
}

export function criterionEvent(envelope: Envelope, result: ScoreResult, judge?: Judge): Event {
  const { row } = envelope;
  const { endedAt, ...times } = timesOf(result.startedAt === undefined ? { startedAt: row.startedAt } : result);
  const kind =
    judge === undefined
      ? { kind: 'scorer' }
      : {
          kind: 'judge',
          judgeKey: result.name,
          variationKey: judge.variationKey,
          version: judge.version,
          usage: result.usage,
        };
  return {
    key: CRITERION,
    data: { ...head(envelope, result.name), ...times, evaluatedAt: endedAt, ...kind, ...verdict(row, result, judge) },
  };
}

/** A row needs a result for every criterion, and ingest has only two kinds. So whatever is no score is an error. */
function verdict(row: RowResult, { status, score, reason, error }: ScoreResult, judge?: Judge) {
  const failed = (errorMessage: string) => ({ status: 'ERROR', errorMessage });
  if (row.error !== undefined) return failed('not scored: the generation failed');
  if (status === 'skipped') return failed(`skipped: ${reason ?? ''}`);
  if (score === undefined) return failed(`scorer raised: ${error ?? ''}`);
  return {
    status: 'COMPLETE',
    score: judge?.lowerIsBetter ? invert(score) : score,
    reason: withoutExpected(reason, row) ?? (judge && 'The judge gave no reason.'),
  };
}

/** Built-in scorers quote the expected output, or a part of it, which is the dataset's to show. */
function withoutExpected(reason: string | undefined, { expectedOutput, output }: RowResult): string | undefined {
  if (expectedOutput === undefined || expectedOutput === output) return reason;
  const masked = reason?.replace(/^(Expected ).*(?=, got )|^(The output does not contain ).*(?=\.$)/s, `$1$2${MASK}`);
  return typeof expectedOutput === 'string' ? masked?.replaceAll(quote(expectedOutput), MASK) : masked;
}
