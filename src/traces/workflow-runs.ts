import { type EvalsError, evalsError } from '../errors/errors';
import type { JsonObject } from '../text/json';
import { listOf, nameOf } from './conventions/values';
import type { Exchange } from './exchange';
import type { SpanNode } from './span-tree';
import type { Trace } from './trace';

export type WorkflowStatus =
  'running' | 'completed' | 'continued' | 'failed' | 'timed out' | 'cancelled' | 'terminated';

/** The workflow of an agent that made a row's output, or failed to. */
export interface RowWorkflow {
  namespace: string;
  id: string;
  /** Its page in the Temporal UI, if the worker knew the UI's address. */
  url?: string;
}

/** The attributes of a span that stands for one run of a workflow, as it was read from the run's history. */
export const WORKFLOW = {
  id: 'workflow.id',
  runId: 'workflow.run_id',
  namespace: 'workflow.namespace',
  type: 'workflow.type',
  status: 'workflow.status',
  error: 'workflow.error',
  isChild: 'workflow.is_child',
  /** Whether it took its turns as updates. */
  isChat: 'workflow.is_chat',
  /** The runs that hold the rest of its trace: its children, and its neighbours in a chain of continue-as-new. */
  linkedRuns: 'workflow.linked_runs',
  /** On a trace alone: those of the linked runs that it lacks. */
  missingRuns: 'workflow.missing_runs',
} as const;

/**
 * For a trace that was read from histories, where nothing has to be inferred: a chain's first run has the input, or in
 * a chat its last turn, and the last run has the output. `merged` holds the attributes of all its spans.
 */
export function readWorkflowRuns(
  nodes: SpanNode[],
  merged: JsonObject,
): (Exchange & { attributes: JsonObject }) | undefined {
  const has = (name: string) => (node: SpanNode) => name in node.span.attributes;
  const runs = nodes.filter(has(WORKFLOW.linkedRuns));
  const parents = runs.filter((run) => !has(WORKFLOW.isChild)(run));
  const chain = (parents.length > 0 ? parents : runs.filter(({ depth }) => depth === 0)).sort(
    (a, b) => a.span.startMs - b.span.startMs,
  );
  const last = chain.at(-1);
  if (last === undefined) return undefined;
  const lastTurn = chain.findLast(has(WORKFLOW.isChat));

  const present = new Set(runs.map(({ span }) => span.attributes[WORKFLOW.runId]));
  const missing = runs
    .flatMap(({ span }) => listOf(span.attributes[WORKFLOW.linkedRuns]))
    .filter((id) => !present.has(id));
  // A child's failure is not its parent's, but that of a last turn in an earlier run is.
  const own = Object.entries({ ...lastTurn?.span.attributes, ...last.span.attributes }).filter(([name]) =>
    name.startsWith('workflow.'),
  );
  const others = Object.entries(merged).filter(([name]) => !name.startsWith('workflow.'));
  const attributes = Object.fromEntries([...own, ...others].filter(([name]) => name !== WORKFLOW.linkedRuns));
  return {
    input: (lastTurn ?? chain.find(({ input }) => input))?.input?.[0]?.text ?? null,
    output: (lastTurn ?? last).output?.[0]?.text ?? null,
    node: last,
    attributes: missing.length > 0 ? { ...attributes, [WORKFLOW.missingRuns]: missing } : attributes,
  };
}

export const endedUnanswered = (): EvalsError =>
  evalsError('WorkflowStopped', "The workflow ended before it answered the user's last message.");

/** Why a workflow's trace is an error, and nothing to grade. A chat may well end by a cancel or a timeout. */
export function workflowError({ attributes, output }: Pick<Trace, 'attributes' | 'output'>): EvalsError | undefined {
  if (!(WORKFLOW.runId in attributes)) return undefined;
  const missing = listOf(attributes[WORKFLOW.missingRuns]).map(nameOf);
  if (missing.length > 0) {
    return evalsError(
      'UnreadableHistory',
      `The trace lacks the history of run ${missing.join(', ')}. Import a workflow's histories together with those of ` +
        'its children and its continuations.',
    );
  }
  const [status, error = ''] = [attributes[WORKFLOW.status], attributes[WORKFLOW.error]].map(nameOf);
  if (status === 'failed') return evalsError('WorkflowFailed', `The workflow failed: ${error}`);
  if (output !== null) return undefined;
  if (error !== '') return evalsError('WorkflowFailed', `The workflow's last turn failed: ${error}`);
  if (status === 'timed out') return evalsError('WorkflowTimedOut', 'The workflow timed out.');
  if (status === 'cancelled' || status === 'terminated')
    return evalsError('WorkflowStopped', `The workflow was ${status}.`);
  return WORKFLOW.isChat in attributes ? endedUnanswered() : undefined;
}

/** The workflow that a trace was read from. An imported history does not name its namespace. */
export function workflowOf(trace: Trace | undefined): { namespace: string; id: string } | undefined {
  const [namespace, id] = [WORKFLOW.namespace, WORKFLOW.id].map((name) => nameOf(trace?.attributes[name]));
  return namespace === undefined || id === undefined ? undefined : { namespace, id };
}

/** A workflow's page in the Temporal UI. */
export const workflowUrl = (uiUrl: string, { namespace, id }: { namespace: string; id: string }): string =>
  [uiUrl.replace(/\/+$/, ''), ...['namespaces', namespace, 'workflows', id].map(encodeURIComponent)].join('/');
