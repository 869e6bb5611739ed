import { statSync } from 'node:fs';
import { JSONParser } from '@streamparser/json';
import { defaultPayloadConverter } from '@temporalio/client';
import { EvalsError, invalidInput, messageOf } from '../errors/errors';
import { isRecord } from '../text/json';
import { objectOf } from '../traces/conventions/values';
import { readText } from '../traces/formats/json-documents';
import type { Span } from '../traces/source';
import { familyOf } from './family';
import { Decoder, type HistoryEvent } from './history';
import { readRun, type WorkflowRun } from './read-run';
import { toSpans, traceIdOf } from './spans';

const decoder = new Decoder(
  { payloadConverter: defaultPayloadConverter, payloadCodecs: [] },
  'Export the history decoded, as "temporal workflow show --codec-endpoint URL -o json" does.',
);

/**
 * The spans of those files that hold a history, as `temporal workflow show -o json` writes it. Runs that belong together
 * get one trace id. A reset begins a second trace, and what came before it is part of both.
 */
export async function readHistoryFiles(paths: string[]): Promise<Map<string, Span[]>> {
  const runs = new Map<string, WorkflowRun>();
  for (const path of paths) if (await isHistory(path)) runs.set(path, await readHistoryFile(path));
  const spans = new Map<string, Span[]>();
  for (const [traceId, byId] of await findTraces([...runs.values()])) {
    const family = [...byId.values()];
    for (const run of family)
      spans.set(run.runId, [...(spans.get(run.runId) ?? []), ...toSpans([run], traceId, family)]);
  }
  return new Map([...runs].map(([path, { runId }]) => [path, spans.get(runId) ?? []]));
}

/** By trace id, its runs by their ids. A trace that lacks a run has the id that it will have once that is imported too. */
async function findTraces(runs: WorkflowRun[]): Promise<Map<string, Map<string, WorkflowRun>>> {
  const byId = new Map(runs.map((run) => [run.runId, run]));
  const traces = new Map<string, Map<string, WorkflowRun>>();
  const taken = new Set<string>();
  const isChild = ({ parentRunId }: WorkflowRun) => Number(parentRunId !== undefined);
  for (const last of runs.toSorted((a, b) => isChild(a) - isChild(b) || b.endMs - a.endMs)) {
    if (taken.has(last.runId)) continue;
    // A run is asked for twice at most, in a child's chain before and after a reset.
    let findsLeft = 2 * byId.size;
    const family = await familyOf(last, (_workflow, runId) => {
      if (byId.has(runId) && findsLeft-- === 0) throw invalidInput(`The history of run ${runId} leads back to itself.`);
      return byId.get(runId);
    });
    const reset = family.findLast(({ isReset, workflowId }) => isReset && workflowId === last.workflowId);
    // A child that its parent has not taken is one that a reset discarded.
    const above = byId.has(last.parentRunId ?? '') ? undefined : (last.rootRunId ?? last.parentRunId);
    const traceId = traceIdOf(reset?.runId ?? above ?? last.firstRunId);
    const trace = traces.get(traceId) ?? new Map<string, WorkflowRun>();
    for (const run of family) {
      taken.add(run.runId);
      traces.set(traceId, trace.set(run.runId, run));
    }
  }
  return traces;
}

async function isHistory(path: string): Promise<boolean> {
  // A pipe can be read only once. What is wrong with any other file, its own import will say.
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  try {
    for await (const opening of readText(path)) return /^\s*\{\s*"events"\s*:/.test(opening);
  } catch (error) {
    if (!EvalsError.is(error)) throw error;
  }
  return false;
}

async function readHistoryFile(path: string): Promise<WorkflowRun> {
  try {
    const run = await readRun(readEvents(path), { decoder });
    // The first copy of a span stands, so the rest of it could never be added.
    if (run.status === 'running') throw new Error('The workflow had not ended. Export its history once it has.');
    if (run.runId === '') throw new Error("The history does not hold its run's id.");
    return run;
  } catch (error) {
    const message = messageOf(error);
    throw invalidInput(message.includes(path) ? message : `${path}: ${message}`);
  }
}

async function* readEvents(path: string): AsyncIterable<HistoryEvent> {
  const parser = new JSONParser({ paths: ['$.events.*'], keepStack: false, stringBufferSize: 64 * 1024 });
  const events: unknown[] = [];
  let count = 0;
  parser.onValue = ({ value }) => events.push(value);
  for await (const text of readText(path)) {
    try {
      parser.write(text);
    } catch {
      throw new Error(`This is not the valid JSON of one history, after event ${count + events.length}.`);
    }
    count += events.length;
    yield* events.splice(0).map(toEvent);
  }
  if (!parser.isEnded) throw new Error(`The JSON is never closed. It may be cut short, after event ${count}.`);
}

/** In JSON, times and bytes are text. Whatever else differs from the wire's form, the reader takes either way. */
function toEvent(value: unknown): HistoryEvent {
  const event = objectOf(value);
  const ms = Date.parse(typeof event.eventTime === 'string' ? event.eventTime : '');
  if (Number.isNaN(ms)) throw new Error('An event has no eventTime, so this is not a history as Temporal exports it.');
  return { ...(withBytes(event) as object), eventTime: toTime(ms) } as unknown as HistoryEvent;
}

const toTime = (ms: number) => ({ seconds: Math.floor(ms / 1000), nanos: (ms % 1000) * 1e6 });

function withBytes(value: unknown, key?: string): unknown {
  if (Array.isArray(value)) return value.map((item) => (key === 'payloads' ? toPayload(item) : withBytes(item)));
  if (key === 'firstWorkflowTaskBackoff' && typeof value === 'string') return toTime(parseFloat(value) * 1000 || 0);
  if (!isRecord(value)) return value;
  if (key === 'encodedAttributes') return toPayload(value);
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, withBytes(item, name)]));
}

function toPayload(value: unknown): object {
  const { metadata, data } = objectOf(value);
  const bytes = (text: unknown) => Buffer.from(typeof text === 'string' ? text : '', 'base64');
  const entries = Object.entries(objectOf(metadata)).map(([name, text]) => [name, bytes(text)] as const);
  if (entries.some(([name]) => name === 'encoding'))
    return { metadata: Object.fromEntries(entries), data: bytes(data) };
  // The UI's decoded download, and Temporal's shorthand form, have the value in the payload's place.
  return { metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from(JSON.stringify(value)) };
}
