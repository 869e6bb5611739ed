import { z } from 'zod';
import type { Row, RowInput } from '../datasets/row';
import { invalidDefinition } from '../errors/errors';
import { aFunction, parseOptions } from '../errors/options';
import type { EngineContext } from '../models/engine-link';
import type { TaskContext } from '../models/task';
import { isRecord, type Json, type JsonObject } from '../text/json';
import { Agent, type AgentSettings, NEEDS_CONVERSATION } from './agent';
import { type HistoryOptions, historyOptions } from './cluster';
import type { AgentWorkerOptions } from './private-workers';
import type { ChatOptions } from './workflow-chat';

type Workflow = (...args: never[]) => Promise<unknown>;

type RowOf<Flow extends Workflow> = NoInfer<{ input: Parameters<Flow> extends [] ? unknown : Parameters<Flow>[0] }>;
type RowWith<Input> = Omit<Row, 'input'> & { input: Input };
type OutputOf<Flow extends Workflow> = NoInfer<Awaited<ReturnType<Flow>>>;

/** Where the agent runs. */
type Placement =
  | {
      /** The queue that the agent's workers poll, in any language. */
      taskQueue: string;
      worker?: never;
    }
  | {
      /** Runs the agent in this process, on a queue of its own, so nothing need be deployed and tools can be fakes. */
      worker: AgentWorkerOptions;
      taskQueue?: never;
    };

export type WorkflowTaskOptions = HistoryOptions & ChatOptions & Placement;

/** A `Task`. It is an intersection for the reason that `LlmTask` is. */
export type WorkflowTask<Data extends RowInput, Output, Params> = ((
  row: Row<Data>,
  context: TaskContext<Params>,
) => Promise<Output>) & { workflowType: string };

const optionsSchema = historyOptions
  .extend({
    taskQueue: z.string().min(1).optional(),
    worker: z
      .custom<AgentWorkerOptions>(isRecord, "must be Temporal's worker options")
      .refine((worker) => !('taskQueue' in worker), 'takes no taskQueue, since each run gets a queue of its own')
      .optional(),
    args: aFunction.optional(),
    turn: z.strictObject({ update: z.string().min(1) }).optional(),
    end: z.strictObject({ signal: z.string().min(1) }).optional(),
  })
  .refine(({ turn, end }) => turn !== undefined || end === undefined, 'end is for a chat, so give turn too')
  .refine(({ taskQueue, worker }) => !taskQueue !== !worker, 'give either taskQueue or worker');

/** Runs a Temporal workflow for each row, with the arguments that `args` makes from the row and the run's `params`. */
export function workflowTask<Input = Json, Params = JsonObject>(
  type: string,
  // eslint-disable-next-line @typescript-eslint/no-redundant-type-constituents -- `[]` keeps a tuple for the next overload.
  options: WorkflowTaskOptions & { args: (row: RowWith<Input>, params: Params) => unknown[] | [] },
): WorkflowTask<{ input: NoInfer<Input> }, string, NoInfer<Params>>;
/** Unless you give the parameters of `args` types, the input is taken to be the first argument, and `params` to be text. */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- `Params` needs its default.
export function workflowTask<Args extends unknown[], Output, Input = Args[0], Params = Record<string, string>>(
  workflow: (...args: Args) => Promise<Output>,
  options: WorkflowTaskOptions & { args: (row: RowWith<Input>, params: Params) => [...Args] },
): WorkflowTask<{ input: NoInfer<Input> }, NoInfer<Output>, unknown>;
/**
 * A task that runs one Temporal workflow for each row, with the row's input as its argument. Its result is the output,
 * and its history gives the trace. The result is taken to be text, unless you write `workflowTask<typeof agent>('agent', …)`.
 */
export function workflowTask<Flow extends (input: never) => Promise<unknown> = (input: unknown) => Promise<string>>(
  type: string,
  options: WorkflowTaskOptions & { args?: never },
): WorkflowTask<RowOf<Flow>, OutputOf<Flow>, unknown>;
/** Takes the workflow's function, whose argument must fit the dataset, and whose result the scorers get. */
export function workflowTask<Flow extends (input: never) => Promise<unknown>>(
  // eslint-disable-next-line @typescript-eslint/unified-signatures -- In a union, a name would infer `Flow` as its bound.
  workflow: Flow,
  options: WorkflowTaskOptions & { args?: never },
): WorkflowTask<RowOf<Flow>, OutputOf<Flow>, unknown>;
export function workflowTask(
  workflow: Workflow | string,
  options: AgentSettings,
): (row: never, context: never) => Promise<unknown> {
  const type: unknown = typeof workflow === 'function' ? workflow.name : workflow;
  if (typeof type !== 'string' || type === '')
    throw invalidDefinition("workflowTask: give the workflow's type, or its named function.");
  parseOptions(`workflowTask("${type}")`, optionsSchema, options);
  const agent = new Agent(type, options);
  return Object.assign((row: Row, context: EngineContext<JsonObject>) => agent.run(row, context), {
    workflowType: type,
    closeRun: agent.closeRun,
    ...(options.turn && { chat: agent.chat, checkRow: () => NEEDS_CONVERSATION }),
    // A task's text is its version, where its files are not known.
    toString: () =>
      `[${JSON.stringify([type, options.taskQueue, options.turn, options.end])}, ${String(options.args)}, ${String(options.read)}]`,
  });
}
