import type { Usage } from '../steps/usage';
import { asText, type Json, type JsonObject } from '../text/json';
import { CONTENT_ATTRIBUTE, CONVENTION_ATTRIBUTE, readSpan } from './conventions';
import type { Call, Message } from './conventions/reading';
import { priceOf } from './conventions/usage';
import { decoded, idOf, nameOf, parsed } from './conventions/values';
import { findExchange, outermostThenLast } from './exchange';
import { SESSION_ATTRIBUTES } from './session-ids';
import type { Span } from './source';
import { buildTree, innermost, outermost, withDescendants, type SpanNode } from './span-tree';
import { findToolCalls } from './tool-calls';
import { callLine, JUDGE_MARK, splitToolCalls, type Trace, type TraceMessage } from './trace';
import { readWorkflowRuns } from './workflow-runs';

const USER_ATTRIBUTES = [
  'user.id',
  'enduser.id',
  'langfuse.user.id',
  'langsmith.metadata.user_id',
  'traceloop.association.properties.user_id',
  'ai.telemetry.metadata.userId',
  'ai.settings.context.userId',
  'ai.settings.context.user_id',
  'mlflow.trace.user',
];

/** Reads the spans of one trace, in any order and in any mix of the known conventions. */
export function readTrace(spans: Span[]): Trace {
  const nodes = buildTree(spans);
  const merged = mergeAttributes(nodes);
  const workflow = readWorkflowRuns(nodes, merged);
  const { input, output, node } = workflow ?? findExchange(nodes);
  const answering = node ? withDescendants([node]).filter(({ toolLevel }) => toolLevel === node.toolLevel) : [];
  const attributes = workflow?.attributes ?? merged;
  // MLflow writes even an id as JSON.
  const plain = (value?: Json) => ('mlflow.spanType' in attributes ? decoded(value) : value);
  const firstId = (names: string[]) => names.map((name) => idOf(plain(attributes[name]))).find(Boolean) ?? null;
  const cost = costOf(nodes);
  return {
    traceId: spans[0]?.traceId ?? '',
    spanId: (node ?? nodes.find(({ kind }) => kind !== undefined))?.span.spanId ?? null,
    sessionId: firstId(SESSION_ATTRIBUTES),
    userId: firstId(USER_ATTRIBUTES),
    input,
    output,
    messages: findMessages(answering),
    ...splitToolCalls(findToolCalls(nodes)),
    ...findDocuments(nodes),
    model: findModel(answering) ?? findModel(nodes) ?? null,
    usage: usageOf(nodes),
    ...(cost !== undefined && { cost }),
    latencyMs: measureLatency(spans),
    service: nameOf(node?.span.resource?.['service.name']) ?? nameOf(attributes['service.name']) ?? null,
    attributes,
  };
}

/** Why a trace cannot be graded, or `undefined` when it has both an input and an output. */
export function missingContent({ input, output, spanId, attributes }: Omit<Trace, 'latencyMs'>): string | undefined {
  if (input !== null && output !== null) return undefined;
  const isUnknown = spanId === null && !Object.keys(attributes).some((name) => CONVENTION_ATTRIBUTE.test(name));
  if (isUnknown) return 'The trace has no input or output: no convention matches the attributes of its spans';
  const missing = output !== null ? 'input' : input !== null ? 'output' : 'input or output';
  return `The trace has no ${missing}: the text was not recorded, was redacted or was cut short`;
}

/** Whether this is the trace of a judge's call, which a monitor must not judge in turn. */
export function isJudgeTrace(spans: Span[]): boolean {
  return spans.some((span) => {
    if (span.attributes['evaluator.name'] !== undefined) return true;
    const { instructions = [], input = [] } = readSpan(span);
    const isMarked = [...instructions, ...input].some(
      ({ role, text }) => role === 'system' && text?.startsWith(JUDGE_MARK),
    );
    return isMarked || Object.values(span.attributes).some(isCutJudgePrompt);
  });
}

/** A judge's prompt is long, so stores that limit attributes cut its JSON short. Its opening is still there. */
function isCutJudgePrompt(value: Json): boolean {
  if (typeof value !== 'string' || !/^[[{]/.test(value)) return false;
  const mark = value.indexOf(`"${JUDGE_MARK}`);
  return mark >= 0 && !value.slice(0, mark).includes('"user"') && parsed(value) === undefined;
}

/** The conversation as the model last saw it, with its reply. */
function findMessages(answering: SpanNode[]): TraceMessage[] {
  const calls = answering.filter(({ kind, input }) => kind === 'model' && input !== undefined);
  const { kind, instructions = [], input = [], output = [] } = calls.sort(outermostThenLast)[0] ?? answering[0] ?? {};
  const system = input.some(({ role }) => role === 'system') ? [] : instructions;
  // A model's further outputs are other choices, and no part of the conversation.
  const reply = kind === 'model' ? output.filter(({ text }) => text).slice(0, 1) : output;
  const messages = [...system, ...input, ...reply];
  const placed = new Set<Call>();
  return messages.flatMap(({ role, text, calls, results }, position) => {
    const answered = answeredCalls(calls, messages, position + 1, placed);
    const unplaced = results.filter((result) => !placed.has(result));
    const isTold = role === 'tool' && results.length > 0 && unplaced.length === 0;
    const said = isTold ? '' : text || unplaced.map(({ result }) => asText(result)).join('\n');
    const content = [said, ...answered.map(({ call }) => callLine(call))].filter(Boolean).join('\n');
    return [
      ...(content === '' ? [] : [{ role, content }]),
      ...answered.map(({ answer }) => ({ role: 'tool', content: asText(answer.result) })),
    ];
  });
}

/** Pairs a message's calls with the results that follow it, by their ids or else in order, and notes them in `placed`. */
function answeredCalls(calls: Call[], messages: Message[], next: number, placed: Set<Call>) {
  if (calls.length === 0) return [];
  // Some formats give each of a reply's calls a message of its own.
  while (messages[next]?.calls.length && !messages[next]?.results.length) next++;
  const results: Call[] = [];
  for (; messages[next]?.results.length && messages[next]?.role !== 'assistant'; next++)
    results.push(...(messages[next]?.results ?? []));
  return calls.flatMap((call) => {
    const free = results.filter((result) => !placed.has(result));
    const answer = free.find(({ id }) => id === call.id) ?? free.find(({ id }) => !id || !call.id);
    if (answer === undefined || call.name === undefined) return [];
    placed.add(answer);
    return { call, answer };
  });
}

/** A retriever around another, such as one that reranks, gives the documents that were used. */
function findDocuments(nodes: SpanNode[]): Pick<Trace, 'documents' | 'documentIds'> {
  const retrievers = outermost(nodes, (node) => node.documents !== undefined);
  const found = retrievers.sort((a, b) => a.span.startMs - b.span.startMs).flatMap(({ documents = [] }) => documents);
  const documents = found.flatMap(({ text }) => text ?? []);
  const documentIds = found.flatMap(({ id }) => id ?? []);
  return retrievers.length > 0 && documentIds.length === found.length ? { documents, documentIds } : { documents };
}

/** The innermost layer of a call is nearest to the provider, and knows the exact version. */
function findModel(nodes: SpanNode[]): string | undefined {
  return innermost(nodes, ({ model }) => model !== undefined).sort(outermostThenLast)[0]?.model;
}

function usageOf(nodes: SpanNode[]): Usage | null {
  if (nodes.every((node) => (node.inputTokens ?? node.outputTokens) === undefined)) return null;
  const sum = (field: 'inputTokens' | 'outputTokens') =>
    innermost(nodes, (node) => Boolean(node[field])).reduce((total, node) => total + (node[field] ?? 0), 0);
  return { inputTokens: sum('inputTokens'), outputTokens: sum('outputTokens') };
}

/** The dollars of all model calls, if each has a price. */
function costOf(nodes: SpanNode[]): number | undefined {
  const calls = innermost(
    nodes,
    (node) => Boolean(node.inputTokens) || Boolean(node.outputTokens) || node.cost !== undefined,
  );
  // A call's figures also cover its twin and its inner layers.
  const counted = new Set<SpanNode | undefined>(calls.map((node) => node.twin ?? node));
  for (const node of nodes) if (counted.has(node.twin ?? node) || counted.has(node.parent)) counted.add(node);
  if (calls.length === 0 || innermost(nodes, ({ kind }) => kind === 'model').some((node) => !counted.has(node))) {
    return undefined;
  }
  let sum = 0;
  for (const call of calls) {
    // A wrapper's tokens are those of several calls, which may be of other models or in other tiers.
    const cost = call.cost ?? (call.kind === 'model' ? priceOf(call) : undefined);
    if (cost === undefined) return undefined;
    sum += cost;
  }
  return Number(sum.toPrecision(12));
}

function measureLatency(spans: Span[]): number {
  const start = spans.reduce((first, span) => Math.min(first, span.startMs), Infinity);
  const end = spans.reduce((last, span) => Math.max(last, span.endMs), -Infinity);
  return end > start ? Math.round((end - start) * 1000) / 1000 : 0;
}

/** For filters: the attributes of every span and its resource, without the content. The outermost value wins. */
function mergeAttributes(nodes: SpanNode[]): JsonObject {
  const merged = new Map<string, Json>();
  for (const { span } of nodes) {
    for (const [key, value] of [...Object.entries(span.attributes), ...Object.entries(span.resource ?? {})]) {
      if (!merged.has(key) && !CONTENT_ATTRIBUTE.test(key)) merged.set(key, value);
    }
  }
  return Object.fromEntries(merged);
}
