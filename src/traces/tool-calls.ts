import { firstDefined } from './conventions';
import type { Call, Message } from './conventions/reading';
import { innermost, type SpanNode } from './span-tree';
import type { ToolCall } from './trace';

interface TimedCall extends Call {
  atMs: number;
}

/** Each tool call once and in order, put together from the model's request, the tool's span and the next prompt. */
export function findToolCalls(nodes: SpanNode[]): ToolCall[] {
  const byStart = nodes.toSorted((a, b) => a.span.startMs - b.span.startMs);
  const calls = executedCalls(nodes);
  const claim = claimer(calls);
  for (const request of requestedCalls(nodes)) {
    const executed = claim(request);
    if (executed === undefined) calls.push(request);
    else Object.assign(executed, firstDefined([executed, request]));
  }

  const known = new Set(calls.map(({ id }) => id));
  const results = new Map<string | undefined, Call['result']>();
  for (const { span, input = [], output = [] } of byStart) {
    for (const message of [...sinceLastQuestion(input), ...sinceLastQuestion(output)]) {
      for (const { id, result } of message.results) if (id !== undefined) results.set(id, result);
      for (const call of message.calls) {
        if (call.id === undefined || known.has(call.id)) continue;
        known.add(call.id);
        calls.push({ ...call, atMs: span.startMs });
      }
    }
  }

  return calls
    .sort((a, b) => a.atMs - b.atMs)
    .flatMap(({ id, name, arguments: args, result = results.get(id) }) =>
      name === undefined
        ? []
        : [{ name, ...(args !== undefined && { arguments: args }), ...(result !== undefined && { result }) }],
    );
}

/** Calls before the user's last message belong to earlier traces. Results may come along with that message. */
function sinceLastQuestion(messages: Message[]): Message[] {
  const start = messages.findLastIndex(({ role, results }) => role === 'user' && results.length === 0);
  return messages.slice(start + 1);
}

function executedCalls(nodes: SpanNode[]): TimedCall[] {
  const calls: TimedCall[] = [];
  const running = new Map<SpanNode | undefined, TimedCall | undefined>();
  for (const node of nodes) {
    const { tool, kind, parent, span } = node;
    const outer = running.get(parent);
    if (tool === undefined) {
      if (kind === undefined) running.set(node, outer);
    } else if (outer !== undefined && outer.name === tool.name && sameId(outer, tool)) {
      // Two instrumentations around one call.
      running.set(node, Object.assign(outer, firstDefined<Call>([outer, tool])));
    } else {
      const call = { ...tool, atMs: span.startMs };
      running.set(node, call);
      calls.push(call);
    }
  }
  return calls.sort((a, b) => a.atMs - b.atMs);
}

const sameId = (a: Call, b: Call): boolean => a.id === undefined || b.id === undefined || a.id === b.id;

function requestedCalls(nodes: SpanNode[]): TimedCall[] {
  const callsOf = ({ output = [] }: SpanNode) => output.flatMap((message) => message.calls);
  return innermost(nodes, (node) => callsOf(node).length > 0)
    .flatMap((node) => callsOf(node).map((call) => ({ ...call, atMs: node.span.endMs })))
    .sort((a, b) => a.atMs - b.atMs);
}

/** Hands each executed call out once: by id, or by name and in order where either side has no id. */
function claimer(executed: TimedCall[]): (request: Call) => TimedCall | undefined {
  const queues = new Map<string, TimedCall[]>();
  for (const call of executed.toReversed()) {
    for (const key of [
      call.id === undefined ? `unnumbered ${call.name ?? ''}` : `id ${call.id}`,
      `name ${call.name ?? ''}`,
    ]) {
      const queue = queues.get(key) ?? [];
      queue.push(call);
      queues.set(key, queue);
    }
  }
  const claimed = new Set<TimedCall>();
  const take = (key: string): TimedCall | undefined => {
    const queue = queues.get(key) ?? [];
    let call = queue.pop();
    while (call !== undefined && claimed.has(call)) call = queue.pop();
    if (call !== undefined) claimed.add(call);
    return call;
  };
  return ({ id, name = '' }) =>
    id === undefined ? take(`name ${name}`) : (take(`id ${id}`) ?? take(`unnumbered ${name}`));
}
