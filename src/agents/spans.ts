import { hash } from 'node:crypto';
import { asText, copyJson, type Json } from '../text/json';
import { asMessage } from '../traces/conventions/foreign-messages';
import { objectOf } from '../traces/conventions/values';
import type { Span } from '../traces/source';
import type { TraceMessage } from '../traces/trace';
import { WORKFLOW } from '../traces/workflow-runs';
import { failureText } from './failures';
import type { WorkflowRun } from './read-run';
import { resultOf, type TimedCall } from './trajectory';

type Attributes = Record<string, Json | undefined>;

/** A run's id is a UUID, which has as many digits as a trace's id. */
export const traceIdOf = (runId: string): string => runId.replaceAll('-', '').toLowerCase();

const spanIdOf = (...parts: (string | number)[]): string => hash('sha256', parts.join(' ')).slice(0, 16);

/**
 * The runs of one trace as spans in OpenTelemetry's GenAI convention, so that they are stored and read as any trace is.
 * A run's spans have the same ids whichever other runs are at hand, so histories can be imported one by one.
 *
 * @param family All known runs of the trace. If a model in any of them names a tool call, no mere activity is one.
 */
export function toSpans(runs: WorkflowRun[], traceId: string, family = runs): Span[] {
  const isAnyCallNamed = family.some(({ trajectory }) => trajectory.toolCalls.some(({ source }) => source === 'model'));
  const counts = (call: TimedCall): boolean =>
    call.source !== 'activity' ||
    !(isAnyCallNamed || family.some(({ trajectory }) => trajectory.isModelActivity(call)));
  return runs.flatMap((run) => spansOfRun(run, traceId, run.trajectory.toolCalls.filter(counts)));
}

function spansOfRun(run: WorkflowRun, traceId: string, toolCalls: TimedCall[]): Span[] {
  const { runId, trajectory } = run;
  const { modelCalls, documents, messages } = trajectory;
  const span = (id: string, name: string, times: { startMs: number; endMs: number }, attributes: Attributes): Span => ({
    traceId,
    spanId: spanIdOf(runId, id),
    parentSpanId: spanIdOf(runId, 'run'),
    name,
    startMs: times.startMs,
    endMs: Math.max(times.startMs, times.endMs),
    attributes: objectOf(copyJson(attributes)),
  });

  // A run lies inside the one that continues it, since the outermost span has the last word.
  const outer = run.status === 'continued' ? run.nextRunId : run.parentRunId;
  const linked = [run.previousRunId, run.status === 'continued' ? run.nextRunId : undefined];
  const failure = run.failure ?? run.lastTurn?.failure;
  const root = span('run', run.type, run, {
    'gen_ai.operation.name': 'invoke_workflow',
    'gen_ai.input.messages': listed('user', inputOf(run)),
    'gen_ai.output.messages': listed('assistant', outputOf(run)),
    [WORKFLOW.id]: run.workflowId,
    [WORKFLOW.runId]: runId,
    [WORKFLOW.namespace]: run.namespace || undefined,
    [WORKFLOW.type]: run.type,
    [WORKFLOW.status]: run.status,
    [WORKFLOW.error]: failure && failureText(failure),
    [WORKFLOW.isChild]: run.parentRunId === undefined ? undefined : true,
    [WORKFLOW.isChat]: run.lastTurn === undefined ? undefined : true,
    [WORKFLOW.linkedRuns]: [...linked, ...run.children.map((child) => child.runId)].flatMap((id) => id ?? []),
  });
  const spans: Span[] = [{ ...root, parentSpanId: outer === undefined ? null : spanIdOf(outer, 'run') }];

  for (const [index, { model, usage, cost, ...times }] of modelCalls.entries()) {
    const isLast = index === modelCalls.length - 1;
    spans.push(
      span(`model ${index}`, 'chat', times, {
        'gen_ai.operation.name': 'chat',
        'gen_ai.response.model': model,
        'gen_ai.usage.input_tokens': usage?.inputTokens,
        'gen_ai.usage.output_tokens': usage?.outputTokens,
        'gen_ai.usage.cache_read.input_tokens': usage?.cachedInputTokens,
        'gen_ai.usage.cache_creation.input_tokens': usage?.cacheWriteTokens,
        'gen_ai.usage.cost': cost ?? undefined,
        'gen_ai.input.messages': isLast && messages.length > 0 ? messages.map(toParts) : undefined,
      }),
    );
  }
  for (const [index, call] of toolCalls.toSorted((a, b) => a.startMs - b.startMs).entries()) {
    // Calls of one reply share a time, and spans have no other order.
    const times = { startMs: call.startMs + index / (toolCalls.length + 1), endMs: call.endMs };
    spans.push(
      span(`tool ${index}`, call.name ?? 'tool', times, {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.call.id': spanIdOf(runId, `tool ${index}`),
        'gen_ai.tool.name': call.name,
        'gen_ai.tool.call.arguments': call.arguments,
        'gen_ai.tool.call.result': resultOf(call),
      }),
    );
  }
  if (documents !== undefined) {
    const attributes = { 'gen_ai.operation.name': 'retrieval', 'gen_ai.retrieval.documents': documents };
    spans.push(span('documents', 'retrieval', run, attributes));
  }
  return spans;
}

const toParts = ({ role, content }: TraceMessage): Json => ({ role, parts: [{ type: 'text', content }] });

const listed = (role: string, content: string | undefined): Json | undefined =>
  content === undefined ? undefined : [toParts({ role, content })];

/** A chat's turns arrive as updates or signals, and then the last of them is the input. */
function inputOf({ args: [first], lastTurn, trajectory }: WorkflowRun): string | undefined {
  if (lastTurn?.args[0] === undefined) return textOf(first) ?? trajectory.lastSaid('user');
  const [turn] = lastTurn.args;
  return typeof turn === 'string' ? turn : (trajectory.lastSaid('user', lastTurn.steps) ?? textOf(turn));
}

function outputOf({ status, result, lastTurn, trajectory }: WorkflowRun): string | undefined {
  if (lastTurn !== undefined) {
    const reply = lastTurn.result;
    // With no reply, what the model last said answers an earlier turn.
    if (reply === undefined || typeof reply === 'string') return reply;
    return trajectory.lastSaid('assistant', lastTurn.steps) ?? textOf(reply);
  }
  if (status !== 'completed') return undefined;
  // An agent of Google's ADK may give its last event.
  return asMessage(objectOf(result).content)?.text ?? textOf(result) ?? trajectory.lastSaid('assistant') ?? '';
}

const textOf = (value: Json | undefined): string | undefined =>
  value === undefined || value === null ? undefined : asText(value);
