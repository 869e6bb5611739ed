import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../common/json';
import type { Span } from './source';
import type { SpanNode } from './span-tree';

/** How many of the calls that run at the same time a span is compared with. */
const MAX_COMPARED = 500;

/**
 * Two instrumentations that know nothing of each other, such as LangChain's and OpenAI's, record one call in two spans
 * of which neither holds the other. This links each such span to its twin. Two spans by the same instrumentation are
 * two calls, however alike they are.
 */
export function linkTwins(nodes: SpanNode[]): void {
  const candidates = nodes
    .filter((node) => node.kind === 'tool' || node.kind === 'model')
    .filter((node) => !node.children.some(({ kind }) => kind === node.kind))
    .sort((a, b) => a.span.startMs - b.span.startMs)
    .map((node) => ({ node, author: authorOf(node.span) }));

  let running: { node: SpanNode; authors: Set<string> }[] = [];
  for (const { node, author } of candidates) {
    running = running.filter((call) => call.node.span.endMs >= node.span.startMs).slice(-MAX_COMPARED);
    const twin = running.find((call) => !call.authors.has(author) && isSameCall(call.node, node));
    if (twin === undefined) {
      running.push({ node, authors: new Set([author]) });
    } else {
      twin.authors.add(author);
      node.twin = twin.node;
    }
  }
}

/** Tells instrumentations apart by their scope and, since not every source keeps that, by the attributes they write. */
function authorOf({ attributes }: Span): string {
  const names = Object.keys(attributes).filter((name) => !/metadata|association|\.\d+\./.test(name));
  return JSON.stringify([attributes['otel.scope.name'] ?? attributes['otel.library.name'], names.sort()]);
}

function isSameCall(a: SpanNode, b: SpanNode): boolean {
  if (a.kind !== b.kind || !runTogether(a.span, b.span)) return false;
  if (a.tool !== undefined && b.tool !== undefined) {
    const [first, second] = [a.tool.arguments, b.tool.arguments].map((args) => (isRecord(args) ? args : undefined));
    const hasIds = a.tool.id !== undefined && b.tool.id !== undefined;
    return a.tool.name === b.tool.name && (hasIds ? a.tool.id === b.tool.id : agree(first, second));
  }
  // One may name the model that was asked for, and the other its exact version.
  const [shorter = '', longer = ''] = [a.model, b.model].map((name = '') => name).sort((x, y) => x.length - y.length);
  const [first, second] = [outcomeOf(a), outcomeOf(b)];
  return (
    longer.includes(shorter) &&
    agree(questionOf(a), questionOf(b)) &&
    first.every((fact, index) => agree(fact, second[index])) &&
    first.some((fact, index) => fact !== undefined && second[index] !== undefined)
  );
}

/** Whether they overlap for most of the shorter one. Instrumentations round their times differently. */
function runTogether(a: Span, b: Span): boolean {
  const overlap = Math.min(a.endMs, b.endMs) - Math.max(a.startMs, b.startMs);
  return overlap >= Math.min(a.endMs - a.startMs, b.endMs - b.startMs) / 2;
}

const agree = (a: unknown, b: unknown): boolean => a === undefined || b === undefined || isDeepStrictEqual(a, b);

const questionOf = ({ input }: SpanNode): string | undefined =>
  input?.findLast(({ role }) => role === 'user')?.text?.trim() || undefined;

function outcomeOf({ inputTokens, outputTokens, output: [reply] = [] }: SpanNode): unknown[] {
  const calls = reply?.calls.map(({ name }) => name).join();
  return [inputTokens, outputTokens, reply?.text?.trim(), calls].map((fact) => fact || undefined);
}
