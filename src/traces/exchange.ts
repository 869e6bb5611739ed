import type { Message, Reading } from './conventions/reading';
import { withDescendants, type SpanNode } from './span-tree';

/** What the user asked and what they were answered. */
export interface Exchange {
  input: string | null;
  output: string | null;
  /** The span that gave the output or, without one, the input. */
  node?: SpanNode;
}

const outermostThenFirst = (a: SpanNode, b: SpanNode): number =>
  a.level - b.level || a.span.startMs - b.span.startMs || a.depth - b.depth;

export const outermostThenLast = (a: SpanNode, b: SpanNode): number =>
  a.level - b.level || b.span.endMs - a.span.endMs || a.depth - b.depth || b.span.startMs - a.span.startMs;

/** What the application has set for the whole trace goes before what its spans suggest. */
export function findExchange(nodes: SpanNode[]): Exchange {
  const inferred = inferExchange(nodes);
  const declared = nodes.flatMap((node) => (node.ofTrace ? [{ node, ...node.ofTrace }] : []));
  declared.sort((a, b) => outermostThenLast(a.node, b.node));
  const asking = declared.find((each) => question(each)?.text);
  const closing = declared.find((each) => answer(each)?.text);
  return {
    input: (asking && question(asking)?.text) ?? inferred.input,
    output: (closing && answer(closing)?.text) ?? inferred.output,
    node: closing?.node ?? inferred.node,
  };
}

function inferExchange(nodes: SpanNode[]): Exchange {
  const toolLevel = nodes
    .filter((node) => node.input ?? node.output ?? node.opaqueInput ?? node.opaqueOutput)
    .reduce((least, node) => Math.min(least, node.toolLevel), Infinity);
  const speakers = nodes.filter(
    (node) => node.toolLevel === toolLevel && (node.kind === 'model' || node.kind === 'wrapper'),
  );
  const byOpening = speakers.toSorted(outermostThenFirst);
  const byClosing = speakers.toSorted(outermostThenLast);

  const closing = findClosing(withoutSideSteps(byClosing, nodes));
  const opening = byOpening.find(question);
  const asking = opening && closing && asksAnew(closing, opening) ? closing : opening;
  const inputNode = asking ?? byOpening.find((node) => node.opaqueInput);
  const outputNode = closing ?? byClosing.find((node) => node.opaqueOutput);
  const input = asking ? question(asking)?.text : inputNode?.opaqueInput;
  const output = closing ? answer(closing)?.text : outputNode?.opaqueOutput;
  return { input: input?.trim() ? input : null, output: output?.trim() ? output : null, node: outputNode ?? inputNode };
}

/**
 * When the outer span's output cannot be read, a model inside it has the answer. A step that calls no model, such as a
 * router that gives `__end__`, has it only if the outer span's output quotes that step's.
 */
function withoutSideSteps(speakers: SpanNode[], nodes: SpanNode[]): SpanNode[] {
  const outer = speakers.find((node) => node.kind === 'wrapper' && (node.output ?? node.opaqueOutput));
  const callsModel = new Set<SpanNode | undefined>();
  for (const node of nodes.toReversed()) {
    if (callsModel.has(node) || (node.kind === 'model' && answer(node))) callsModel.add(node).add(node.parent);
  }
  if (outer?.opaqueOutput === undefined || !callsModel.has(outer)) return speakers;
  const { opaqueOutput } = outer;
  const isQuoted = (text?: string | null) =>
    Boolean(text) && [JSON.stringify(text), `'${text ?? ''}'`].some((quoted) => opaqueOutput.includes(quoted));
  const inside = new Set(withDescendants([outer]));
  return speakers.filter(
    (node) => node.kind === 'model' || !inside.has(node) || callsModel.has(node) || isQuoted(answer(node)?.text),
  );
}

const question = (node: Reading): Message | undefined => node.input?.findLast(({ role }) => role === 'user');

/** A model's output messages are alternatives, of which the first counts. A wrapper's are the turns that it took. */
function answer({ kind, output = [] }: Reading): Message | undefined {
  const replies = output.filter(({ role, text, calls }) => role === 'assistant' && (text !== '' || calls.length > 0));
  return replies.at(kind === 'model' ? 0 : -1);
}

function findClosing(nodes: SpanNode[]): SpanNode | undefined {
  let lastCallMs = -Infinity;
  let remark: SpanNode | undefined;
  for (const node of nodes) {
    // When the last model call gave no answer, what was said before it is not the answer either.
    if (node.span.startMs < lastCallMs && node.span.endMs <= lastCallMs) continue;
    const reply = answer(node);
    if (reply?.calls.length === 0) return node;
    // Text beside a tool call, such as "I will pass you on", counts only when nothing follows it.
    if (reply?.text) remark ??= node;
    if (node.kind === 'model') lastCallMs = Math.max(lastCallMs, node.span.startMs);
  }
  return remark;
}

/** Whether the closing span answers a later question of the user's, and is not a later stage of work on the first. */
function asksAnew(closing: SpanNode, opening: SpanNode): boolean {
  const [first, last] = [question(opening)?.text, question(closing)];
  if (!first || last === undefined || closing.level !== opening.level) return false;
  const texts = (closing.input ?? []).map(({ text }) => text ?? '');
  const reply = answer(opening);
  // After a tool call, further messages in the user's name are the agent's own prompts.
  if (reply !== undefined && reply.calls.length > 0) return false;
  if (texts.includes(first)) return true;
  const buildsOnOpening = texts.some((text) => text.includes(first) || (reply?.text && text.includes(reply.text)));
  return closing.level === 0 && !buildsOnOpening;
}
