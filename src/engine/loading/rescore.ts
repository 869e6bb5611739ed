import { loadBundle } from '../../bundle/load-bundle';
import type { Row } from '../../datasets/row';
import type { Evaluation } from '../../definitions/evaluation';
import { invalidInput } from '../../errors/errors';
import type { RunConfig } from '../../runs/config';
import { withConversation } from '../../runs/conversation';
import { partsWithMask } from '../../runs/masking';
import type { RunReader } from '../../runs/reader';
import { type EarlierScore, failedResult, plainResult, type Recorded, type Result, TASK_SLOT } from '../../runs/result';
import { joinDocuments, type RowResult } from '../../runs/row-result';
import type { RunSpec } from '../../runs/run';
import { openStoredRun } from '../../store/stored-run';
import { shellWord } from '../../text/text';
import { hasWholeConversation, joinToolCalls, wasMonitored } from '../../traces/trace';
import type { StepScope } from '../run-scope';

export async function openRescoreSource(
  from: NonNullable<RunSpec['rescore']>,
  { key }: Evaluation,
  { store }: StepScope,
): Promise<RunReader> {
  const source =
    'runId' in from ? await openStoredRun(store, await store.runs.get(from.runId)) : await loadBundle(from.bundle);
  if (source.config.key !== key) {
    throw invalidInput(`Run "${source.summary.runId}" belongs to "${source.config.key}", not to "${key}".`);
  }
  // The rows that it left would become errors, and read as a fall.
  if (source.summary.stoppedEarly !== undefined) {
    throw invalidInput(
      `Run "${source.summary.runId}" stopped early, so it lacks outputs to score. Finish it first: temporal-evals retry ${shellWord(source.summary.runId)}`,
    );
  }
  return source;
}

/** Copies a run's rows, outputs and evidence under `ref`, and gives the number of rows. */
export async function copyOutputs(
  source: RunReader,
  ref: string,
  { config }: RunSpec,
  { backend }: Evaluation,
  { store, signal }: StepScope,
): Promise<number> {
  async function* rows(): AsyncIterable<Row> {
    for await (const result of source.rows()) {
      signal.throwIfAborted();
      const { id, forgotten, index, trial, input, expectedOutput, variables, metadata } = result;
      const row = { id, forgotten, index, trial, input, expectedOutput, variables, metadata };
      backend?.checkRow?.(row);
      for (const file of result.evidence ?? []) await store.blobs.put(ref, await source.readEvidence(result, file));
      await store.results.checkpoint(ref, index, taskResultOf(result, config, source.summary.window !== undefined));
      yield row;
    }
  }
  return store.rows.append(ref, rows());
}

function taskResultOf(row: RowResult, config: RunConfig, isOfWindow: boolean): Result {
  const { output, trace, evidence, error, cause, startedAt = 0, latencyMs = 0 } = row;
  if (trace === undefined) {
    const message = error ?? 'The run that was rescored has no output for this row.';
    const failed = failedResult(TASK_SLOT, 0, cause ?? 'no output', message);
    return { ...failed, payload: { ...failed.payload, evidence } };
  }
  const { usage, cost, model } = trace;
  const recorded = {
    usage: usage ?? undefined,
    cost,
    toolCalls: joinToolCalls(trace),
    documents: joinDocuments(trace),
    model: model ?? undefined,
    ...(trace.latencyMs === null && { isBatched: true as const }),
    attributes: hasWholeConversation(trace) ? trace.attributes : undefined,
    monitored: isOfWindow || wasMonitored(trace) ? monitoredPart(row, trace) : undefined,
  };
  const payload = withConversation(trace.messages, { config, row, payload: { value: output, recorded } });
  return plainResult(TASK_SLOT, 'done', 0, {
    ...payload,
    masked: row.masked ?? partsWithMask(payload),
    earlierScores: judgesScores(row),
    evidence,
    startedAt,
    latencyMs,
  });
}

function monitoredPart({ input, output }: RowResult, trace: NonNullable<RowResult['trace']>): Recorded['monitored'] {
  // A trace that an older release stored names no span.
  const { traceId, traceIds, spanId = null, sessionId, userId, service, latencyMs, attributes } = trace;
  const unrecorded = { ...(input === null && { input }), ...(output === null && { output }) };
  return {
    traceId,
    traceIds,
    spanId,
    sessionId,
    userId,
    service,
    latencyMs: latencyMs ?? 0,
    attributes,
    ...unrecorded,
  };
}

function judgesScores({ scores }: RowResult): EarlierScore[] {
  return scores.flatMap(({ name, score, reason, label, pairwise, requestHash, cost }) =>
    score === undefined || requestHash === undefined
      ? []
      : { name, score, reason, label, pairwise, requestHash, isPriced: typeof cost === 'number' },
  );
}
