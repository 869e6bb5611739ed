import { z } from 'zod';
import type { RowInput } from '../datasets/row';
import { findUnfilled, placeholdersIn, TEMPLATE_RULES, type TemplateRules } from '../datasets/template';
import { invalidDataset } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { asText, hashJson, type Json } from '../text/json';
import { answerOf } from './answer';
import { callModel } from './call-model';
import { ENGINE, type EngineContext } from './engine-link';
import { aModel, type Model, type ModelParameters, modelParameters, type ModelReply } from './model';
import { aZodSchema, dropRefusedRules, parseOutput, toJsonSchema } from './output-format';
import { type PromptMessage, toMessages } from './prompt';
import type { ChatModel, Generation, TaskContext } from './task';
import { type Conversation, type Outcome, runToolLoop } from './tool-loop';
import { toTranscript } from './transcript';

export interface LlmOptions<Output = string> {
  model: Model;
  /** The system message. `{{name}}` renders from the row's variables. Not together with `messages`. */
  instructions?: string;
  /** Sent before the row's input, and rendered like `instructions`. A user message with `{{input}}` replaces it. */
  messages?: readonly PromptMessage[];
  /** Such as `temperature` or `max_completion_tokens`. Default: none, so the service's own defaults apply. */
  parameters?: ModelParameters;
  /** Asks for JSON of this shape, and makes the checked value the output. Default: the output is the reply's text. */
  outputFormat?: z.ZodType<Output>;
  /** The most model calls for one row, when the definition has tools. Default 10. */
  maxTurns?: number;
}

/**
 * A `Task` for any dataset. TypeScript puts off a generic call that gives a plain function type, but not one that
 * gives an intersection, so the scorers beside it see its output type.
 */
export type LlmTask<Output, Params> = ((row: RowInput, context: TaskContext<Params>) => Promise<Output>) & {
  describe: (params: Params) => Generation;
};

const optionsSchema = z
  .strictObject({
    model: aModel,
    instructions: z.string().optional(),
    messages: z.array(z.strictObject({ role: z.string().min(1), content: z.string() })).optional(),
    parameters: modelParameters.optional(),
    outputFormat: aZodSchema.optional(),
    maxTurns: z.int().positive().default(10),
  })
  .refine(
    ({ instructions, messages }) => instructions === undefined || messages === undefined,
    'give instructions or messages, not both',
  );

function toSettings(options: unknown) {
  const { instructions, messages, ...settings } = parseOptions('llm', optionsSchema, options);
  const { outputFormat } = settings;
  return {
    ...settings,
    prompt: messages ?? (instructions ? [{ role: 'system', content: instructions }] : []),
    outputSchema: outputFormat && toJsonSchema(outputFormat, 'llm: outputFormat', dropRefusedRules),
    // The configuration records every rule, so its hash does not depend on what providers take.
    wholeSchema: outputFormat && toJsonSchema(outputFormat, 'llm: outputFormat'),
  };
}

type Settings = ReturnType<typeof toSettings>;

/** A deployed worker sees new params for as long as it lives. */
const MAX_REMEMBERED_PARAMS = 100;

function settingsByParams<Params>(options: object | ((params: Params) => object)): (params: Params) => Settings {
  if (typeof options !== 'function') {
    const settings = toSettings(options);
    return () => settings;
  }
  const remembered = new Map<string, Settings>();
  return (params) => {
    const key = hashJson(params);
    const settings = remembered.get(key) ?? toSettings(options(params));
    remembered.delete(key);
    remembered.set(key, settings);
    const [leastRecent = key] = remembered.keys();
    if (remembered.size > MAX_REMEMBERED_PARAMS) remembered.delete(leastRecent);
    return settings;
  };
}

const rulesOf = (context: object): TemplateRules =>
  (context as { [TEMPLATE_RULES]?: TemplateRules })[TEMPLATE_RULES] ?? 'own';

async function generate(settings: Settings, row: RowInput, context: TaskContext<unknown>): Promise<Outcome> {
  const { model, prompt, parameters, outputFormat, outputSchema, maxTurns } = settings;
  const input = row.input as Json;
  const rules = rulesOf(context);
  const needed = rules === 'own' ? prompt.flatMap(({ content }) => placeholdersIn(content)) : [];
  // A run has checked its rows, but not those that a task of one's own passes on.
  const unfilled = findUnfilled(needed, { input, ...row.variables }, 'the prompt');
  if (unfilled !== undefined) throw invalidDataset(`${unfilled}.`);
  const messages = toMessages(prompt, input, row.variables, rules);
  const ask: Conversation['ask'] = (question, accept) =>
    callModel(context, model, { ...question, parameters, outputSchema }, accept);
  const toOutput = (reply: ModelReply): unknown =>
    outputFormat ? parseOutput(outputFormat, answerOf(reply)) : answerOf(reply);

  const toolNames = Object.keys(context.tools);
  if (toolNames.length === 0) return { output: await ask({ messages }, toOutput), messages };
  const prefix = await checkpointPrefix([describe(settings), toolNames, messages], context);
  return runToolLoop({ messages, maxTurns, prefix, ask, toOutput }, context);
}

function converse(settings: Settings, variables: RowInput['variables'], context: TaskContext<unknown>): ChatModel {
  const opening = toMessages(settings.prompt, '', variables, rulesOf(context)).slice(0, settings.prompt.length);
  return {
    opening,
    async reply(history, turn) {
      const { output, messages } = await generate(settings, { input: history, variables }, turn);
      // A provider's own form of a message is needed only within its turn.
      const steps = messages.slice(opening.length + history.length).map(({ native, ...message }) => message);
      return { output, steps };
    },
  };
}

function describe({ model, prompt, parameters, wholeSchema }: Settings): Generation {
  return {
    provider: model.provider,
    model: model.model,
    messages: prompt,
    ...(parameters && { parameters }),
    ...(wholeSchema && { outputFormat: wholeSchema }),
  };
}

/**
 * A task that sends each row's input to a model. An input of `{ role, content }[]` is the conversation.
 * A refusal, an empty reply and a cut-off reply are the row's error.
 */
export function llm<Output = string>(options: LlmOptions<Output>): LlmTask<NoInfer<Output>, unknown>;
/** Takes its options from a run's `params`. They are taken to be text, unless you give the argument a type. */
export function llm<Output = string, Params = Record<string, string>>(
  options: (params: Params) => LlmOptions<Output>,
): LlmTask<NoInfer<Output>, Params>;
export function llm<Output, Params>(
  options: LlmOptions<Output> | ((params: Params) => LlmOptions<Output>),
): LlmTask<Output, Params> {
  const settingsFor = settingsByParams(options);
  const task = async (row: RowInput, context: EngineContext<Params>): Promise<Output> => {
    const { output, messages } = await generate(settingsFor(context.params), row, context);
    context[ENGINE]?.recordConversation(toTranscript([...messages, { role: 'assistant', content: asText(output) }]));
    return output as Output;
  };
  return Object.assign(task, {
    describe: (params: Params) => describe(settingsFor(params)),
    model: (params: Params) => settingsFor(params).model,
    converse: (variables: RowInput['variables'], context: TaskContext<Params>) =>
      converse(settingsFor(context.params), variables, context),
    maxTurns: (params: Params) => settingsFor(params).maxTurns,
  });
}

interface Attempt {
  /** How often each request has been made. */
  counts: Map<string, number>;
  /** The id of the row's first call, in whichever attempt that was made. */
  firstCall: Promise<string>;
}

/** By the attempt's `checkpoint` function, which stays the same in a copy of its context. */
const attempts = new WeakMap<object, Attempt>();

/**
 * What the names of one `llm` call's checkpoints start with. A task may make several calls, and a retry may skip
 * or reorder them, so a call is known by its request and the checkpoint around it, and not by its position.
 * The row's first call has the bare prefix, under which version 0.1 stored its turns.
 */
async function checkpointPrefix(request: unknown, context: EngineContext): Promise<string> {
  const key = hashJson([context[ENGINE]?.openCheckpoint() ?? null, request]).slice(0, 16);
  const known = attempts.get(context.checkpoint);
  const count = (known?.counts.get(key) ?? 0) + 1;
  const id = `${key}-${count}`;
  const attempt = known ?? { counts: new Map(), firstCall: context.checkpoint('llm first call', () => id) };
  attempt.counts.set(key, count);
  attempts.set(context.checkpoint, attempt);
  return (await attempt.firstCall) === id ? 'llm' : `llm ${id}`;
}
