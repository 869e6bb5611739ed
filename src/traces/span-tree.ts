import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../text/json';
import { readSpan } from './conventions';
import type { Reading } from './conventions/reading';
import type { Span } from './source';

export interface SpanNode extends Reading {
  span: Span;
  parent?: SpanNode;
  children: SpanNode[];
  /** An earlier span in which another instrumentation recorded the same call. */
  twin?: SpanNode;
  /** How many spans lie around this one. */
  depth: number;
  /** How many of those are wrappers, tools or auxiliary. HTTP spans and repeats of a model call do not make a span inner. */
  level: number;
  /** How many of those are tools or auxiliary. What runs inside one talks to the agent and not to the user. */
  toolLevel: number;
}

/** Reads and links the spans. Parents come before their children, and the order given does not matter. */
export function buildTree(spans: Span[]): SpanNode[] {
  const byId = new Map<string, SpanNode>();
  for (const span of spans.toSorted(byTime)) {
    if (byId.has(span.spanId)) continue;
    byId.set(span.spanId, { ...readSpan(span), span, children: [], depth: 0, level: 0, toolLevel: 0 });
  }
  const nodes = [...byId.values()];
  for (const node of nodes) node.parent = byId.get(node.span.parentSpanId ?? '');
  adoptOrphans(nodes);
  breakCycles(nodes);
  for (const node of nodes) node.parent?.children.push(node);

  const ordered = withDescendants(nodes.filter((node) => node.parent === undefined));
  for (const node of ordered) {
    const { parent } = node;
    if (parent === undefined) continue;
    node.depth = parent.depth + 1;
    node.level = parent.level + Number(isContainer(parent));
    node.toolLevel = parent.toolLevel + Number(parent.kind === 'tool' || parent.kind === 'auxiliary');
  }

  linkTwins(ordered);
  // The twin that lies deeper knows where the call was made.
  for (const node of ordered) {
    const { twin } = node;
    if (twin === undefined) continue;
    node.level = twin.level = Math.max(node.level, twin.level);
    node.toolLevel = twin.toolLevel = Math.max(node.toolLevel, twin.toolLevel);
  }
  return ordered;
}

/** Breadth first, and without recursion: a chain of spans can be longer than the stack. */
export function withDescendants(roots: SpanNode[]): SpanNode[] {
  const nodes = [...roots];
  for (const node of nodes) for (const child of node.children) nodes.push(child);
  return nodes;
}

/**
 * The spans that have something, less those that only repeat it from a twin or a span inside them. A wrapper sums up
 * all that it holds. A model call repeats only another layer of itself: an agent or tool inside it is other work.
 */
export function innermost(nodes: SpanNode[], has: (node: SpanNode) => boolean): SpanNode[] {
  const holds = new Set<SpanNode>();
  const holdsDirectly = new Set<SpanNode>();
  for (const node of nodes.toReversed()) {
    if (node.parent === undefined) continue;
    if (has(node) || holds.has(node)) holds.add(node.parent);
    if (!isContainer(node) && (has(node) || holdsDirectly.has(node))) holdsDirectly.add(node.parent);
  }
  const byCall = new Map<SpanNode, SpanNode>();
  for (const node of nodes) {
    const isRepeat = (node.kind === 'model' ? holdsDirectly : holds).has(node) || byCall.has(node.twin ?? node);
    if (has(node) && !isRepeat) byCall.set(node.twin ?? node, node);
  }
  return [...byCall.values()];
}

/** The spans that have something, less those inside another that has it too. */
export function outermost(nodes: SpanNode[], has: (node: SpanNode) => boolean): SpanNode[] {
  const covered = new Set<SpanNode | undefined>();
  for (const node of nodes) if (has(node) || covered.has(node.parent)) covered.add(node);
  return nodes.filter((node) => has(node) && !covered.has(node.parent));
}

const isContainer = (node: SpanNode): boolean => node.kind !== undefined && node.kind !== 'model';

const byTime = (a: Span, b: Span): number =>
  a.startMs - b.startMs || b.endMs - a.endMs || Number(a.spanId > b.spanId) - Number(a.spanId < b.spanId);

/** A span whose parent is lost would pass for outermost, so it goes under the wrapper or tool that ran around it. */
function adoptOrphans(nodesByTime: SpanNode[]): void {
  const open: SpanNode[] = [];
  for (const node of nodesByTime) {
    const { parentSpanId, startMs, endMs } = node.span;
    while ((open.at(-1)?.span.endMs ?? Infinity) <= startMs) open.pop();
    const around = open.at(-1);
    if (parentSpanId && node.parent === undefined && around !== undefined) {
      const encloses = around.span.startMs < startMs && around.span.endMs >= endMs;
      if (encloses && around.span.parentSpanId !== parentSpanId) node.parent = around;
    }
    if (isContainer(node)) open.push(node);
  }
}

function breakCycles(nodes: SpanNode[]): void {
  const reachedFrom = new Map<SpanNode, SpanNode>();
  for (const start of nodes) {
    let node: SpanNode | undefined = start;
    for (; node !== undefined && !reachedFrom.has(node); node = node.parent) reachedFrom.set(node, start);
    if (node !== undefined && reachedFrom.get(node) === start) node.parent = undefined;
  }
}

/** How many of the calls that run at the same time a span is compared with. */
const MAX_COMPARED = 500;

/**
 * Two instrumentations that know nothing of each other, such as LangChain's and OpenAI's, record one call in two spans
 * of which neither holds the other. This links each such span to its twin. Two spans by the same instrumentation are
 * two calls, however alike they are.
 */
function linkTwins(nodes: SpanNode[]): void {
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
