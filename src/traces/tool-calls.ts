import { CallLedger, type Entry } from './call-ledger';
import type { Call, Message } from './conventions/reading';
import { innermost, type SpanNode } from './span-tree';
import type { TimedToolCall } from './trace';

/** Each tool call once and in order, put together from the tool's span, the model's request and later messages. */
export function findToolCalls(nodes: SpanNode[]): TimedToolCall[] {
  const ledger = new CallLedger();
  addExecuted(ledger, nodes);
  addRequested(ledger, nodes);
  addRetold(ledger, nodes);
  return ledger.entries.sort(inOrder).flatMap(({ name, arguments: args, result, latencyMs }) =>
    name === undefined
      ? []
      : [
          {
            name,
            ...(args !== undefined && { arguments: args }),
            ...(result !== undefined && { result }),
            latencyMs,
          },
        ],
  );
}

const inOrder = (a: { atMs: number }, b: { atMs: number }): number => a.atMs - b.atMs;

function addExecuted(ledger: CallLedger, nodes: SpanNode[]): void {
  const running = new Map<SpanNode | undefined, SpanNode | undefined>();
  const layers = new Map<SpanNode, SpanNode>();
  for (const node of nodes) {
    const { tool, kind, parent } = node;
    const outer = running.get(parent);
    if (tool === undefined) {
      if (kind === undefined) running.set(node, outer);
      continue;
    }
    // Two instrumentations around one call.
    const isLayer = outer?.tool !== undefined && outer.tool.name === tool.name && sameId(outer.tool, tool);
    running.set(node, isLayer ? outer : node);
    layers.set(node, isLayer ? outer : node);
  }

  const entries = new Map<SpanNode | undefined, Entry>();
  const byStart = [...layers].sort(([a], [b]) => a.span.startMs - b.span.startMs);
  for (const [{ tool = {}, twin, span }, outermost] of byStart) {
    const known = entries.get(outermost) ?? entries.get(twin && layers.get(twin));
    if (known !== undefined) ledger.merge(known, tool);
    const latencyMs = span.endMs > span.startMs ? Math.round((span.endMs - span.startMs) * 1000) / 1000 : undefined;
    entries.set(outermost, known ?? ledger.add({ ...tool, atMs: span.startMs, sinceMs: span.startMs, latencyMs }));
  }
}

const sameId = (a: Call, b: Call): boolean => a.id === undefined || b.id === undefined || a.id === b.id;

function addRequested(ledger: CallLedger, nodes: SpanNode[]): void {
  const callsOf = ({ kind, output = [] }: SpanNode) => (kind === 'model' ? output.flatMap(({ calls }) => calls) : []);
  const requests = innermost(nodes, (node) => callsOf(node).length > 0)
    .flatMap((node) => callsOf(node).map((call) => ({ ...call, atMs: node.span.endMs, sinceMs: node.span.startMs })))
    .sort(inOrder);
  const matches = ledger.match(requests, (executed, request) => executed.sinceMs >= request.sinceMs);
  for (const request of requests) {
    const executed = matches.get(request);
    if (executed === undefined) ledger.add(request);
    else executed.sinceMs = request.sinceMs;
  }
}

/** Prompts and a graph's state tell of calls again and again. They have the results, and the calls with no span. */
function addRetold(ledger: CallLedger, nodes: SpanNode[]): void {
  const tellings = nodes.flatMap(({ kind, span, input = [], output = [] }) => [
    { atMs: span.startMs, messages: input, isOutput: false },
    // The calls in a model's output are its requests.
    { atMs: span.endMs, messages: kind === 'model' ? output.map(withoutCalls) : output, isOutput: true },
  ]);
  for (const { atMs, messages, isOutput } of tellings.sort(inOrder)) {
    const steps = sinceLastQuestion(messages).map(({ calls, results }) => ({
      mentions: calls.map((call) => ({ ...call, atMs, sinceMs: atMs })),
      results,
    }));
    const answered = new Set(steps.flatMap(({ results }) => results.map(({ id }) => id)));
    const matches = ledger.match(
      steps.flatMap(({ mentions }) => mentions),
      // A call that already has its result is not one that begins later.
      (entry, { id }) => (entry.sinceMs <= atMs || !answered.has(id)) && mayBeAlias(id, entry),
    );

    // Some providers number their calls anew in each reply, so a result is for the latest call with its id.
    const latest = new Map<string, Entry>();
    for (const { mentions, results } of steps) {
      for (const mention of mentions) {
        // With no id, a call in a prompt could be an example that was never made.
        const entry = matches.get(mention) ?? (mention.id !== undefined || isOutput ? ledger.add(mention) : undefined);
        if (entry === undefined || mention.id === undefined) continue;
        entry.toldAs.add(mention.id);
        latest.set(mention.id, entry);
      }
      for (const { id, result } of results) {
        const entry = id === undefined ? undefined : (latest.get(id) ?? ledger.withId(id));
        if (entry !== undefined) ledger.merge(entry, { result });
      }
    }
  }
}

const withoutCalls = (message: Message): Message => ({ ...message, calls: [] });

/** OpenAI's Responses API gives one call two ids, `call_…` and `fc_…`. Two ids of the same kind are two calls. */
function mayBeAlias(id: string | undefined, { toldAs }: Entry): boolean {
  const kindOf = (text: string) => /^[a-z]+_/.exec(text)?.[0];
  return id === undefined || [...toldAs].every((other) => kindOf(other) !== kindOf(id));
}

/** Calls before the user's last message belong to earlier traces. Results may come along with that message. */
function sinceLastQuestion(messages: Message[]): Message[] {
  const start = messages.findLastIndex(({ role, results }) => role === 'user' && results.length === 0);
  return messages.slice(start + 1);
}
