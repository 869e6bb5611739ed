import { z } from 'zod';
import type { Row, RowInput } from '../datasets/row';
import { placeholdersIn } from '../datasets/template';
import { evalsError, invalidDataset, invalidDefinition } from '../errors/errors';
import { aFunction, parseOptions } from '../errors/options';
import { ENGINE, type EngineContext } from '../models/engine-link';
import type { LlmTask } from '../models/llm';
import { aModel, type ChatMessage } from '../models/model';
import { INPUT_NAME } from '../models/prompt';
import type { ChatWorkflow, Generation, Recording, Task, TaskContext } from '../models/task';
import { toTranscript } from '../models/transcript';
import { asText, hashJson, type Json, type JsonObject } from '../text/json';
import { CONVERSATION, type TraceMessage } from '../traces/trace';
import { scriptedUser, simulatedUser, type User, type UserOptions } from './users';

type AgentFunction<Output, Params> = (
  messages: { role: 'user' | 'assistant'; content: string }[],
  context: TaskContext<Params> & { variables: JsonObject },
) => Output | Promise<Output>;

interface ConversationOptions<Agent> {
  agent: Agent;
  /** A model that plays the user, whose goal is the row's input. Without it, the input is the list of the user's messages. */
  user?: UserOptions;
  /** The most messages that the user sends. Default: 10 for a model, and all of a list. */
  maxTurns?: number;
}

const optionsSchema = z.strictObject({
  agent: aFunction,
  user: z.strictObject({ model: aModel, instructions: z.string().optional() }).optional(),
  maxTurns: z.int().positive().optional(),
});

const DEFAULT_MAX_TURNS = 10;

type Context = EngineContext<JsonObject>;

/** The agent's part of one turn. */
interface Reply {
  output: Json;
  /** The tool calls and results that came before it, which an `llm` agent is shown again in later turns. */
  steps?: ChatMessage[];
  /** What a function recorded as its own view of the conversation. */
  seen?: TraceMessage[];
}

/** @param history Ends with the user's message. */
type Answer = (history: ChatMessage[], context: Context, number: number) => Promise<Reply>;

interface Played {
  output: Json;
  history: ChatMessage[];
  seen?: TraceMessage[];
  latencyMs: number;
  endedBy: 'user' | 'maxTurns';
}

/** A copy of the context whose checkpoints have names of their own, so that each turn can use the same ones. */
function within(context: Context, scope: string): Context {
  const checkpoint: Context['checkpoint'] = (name, work) => context.checkpoint(`${scope}: ${name}`, work);
  return extend(context, { checkpoint });
}

/** Spreading a context would call its getters, and one of those makes a folder. */
function extend<More extends object>(context: Context, more: More): Context & More {
  return Object.assign(Object.defineProperties({}, Object.getOwnPropertyDescriptors(context)) as Context, more);
}

/** Lets the two take turns. Each message and each reply is a checkpoint, so a later attempt passes them at no cost. */
async function play(row: Row, user: User, answer: Answer, maxTurns: number, context: Context): Promise<Played> {
  const engine = context[ENGINE];
  const clock = () => engine?.latencyMs() ?? Date.now();
  const name = `conversation ${hashJson([engine?.openCheckpoint() ?? null, row.input]).slice(0, 8)}`;
  const said: TraceMessage[] = [];
  const played: Played = { output: null, history: [], latencyMs: 0, endedBy: 'user' };

  for (let number = 1; ; number++) {
    const turn = within(context, `${name} turn ${number}`);
    // The user is also asked after the last turn, since only they can tell whether they were done.
    const { text, isLast } = await user.next(row, said, turn);
    if (text === undefined) return played;
    if (number > maxTurns) return { ...played, endedBy: 'maxTurns' };

    const question = { role: 'user', content: text };
    const reply = await turn.checkpoint('agent', async () => {
      const startedAt = clock();
      const given = await answer([...played.history, question], within(turn, 'agent'), number);
      return { ...given, latencyMs: clock() - startedAt };
    });
    const response = { role: 'assistant', content: asText(reply.output) };
    said.push(question, response);
    played.history.push(question, ...(reply.steps ?? []), response);
    Object.assign(played, { output: reply.output, seen: reply.seen, latencyMs: played.latencyMs + reply.latencyMs });
    if (isLast) return played;
  }
}

function checked(output: unknown): Json {
  if (output === undefined || output === null)
    throw evalsError('InvalidOutput', 'The agent gave no reply. Is a return missing?');
  return output as Json;
}

type Player = (answer: Answer) => Promise<Played>;

async function withLlm(converse: NonNullable<Task['converse']>, row: Row, context: Context, player: Player) {
  const { opening, reply } = converse(row.variables, context);
  const played = await player(reply as Answer);
  return { ...played, seen: toTranscript([...opening, ...played.history]) };
}

function withFunction(agent: AgentFunction<unknown, JsonObject>, { variables = {} }: Row, player: Player) {
  return player(async (history, context) => {
    let seen: TraceMessage[] | undefined;
    const record = (recording: Recording): void => {
      context.record(recording);
      if (recording.messages !== undefined) seen = toTranscript(recording.messages as ChatMessage[]);
    };
    const messages = structuredClone(history) as Parameters<typeof agent>[0];
    const output = checked(await agent(messages, extend(context, { variables, record })));
    // It may have recorded its prompt alone.
    if (seen?.at(-1)?.role !== 'assistant') seen?.push({ role: 'assistant', content: asText(output) });
    return { output, ...(seen && { seen }) };
  });
}

async function withWorkflow(chat: ChatWorkflow, row: Row, context: Context, player: Player): Promise<Played> {
  const { value: played, messages } = await chat(row, context, (send) =>
    player(async (history, turn, number) => ({
      output: checked(await send(asText(history.at(-1)?.content), number, turn)),
    })),
  );
  return { ...played, seen: messages };
}

/** An agent's last prompt may lack turns, as when it trims its memory, rewrites a reply or ends with a summary. */
function holdsAll(prompt: TraceMessage[], said: TraceMessage[]): boolean {
  let found = 0;
  for (const { role, content } of prompt) if (said[found]?.role === role && said[found]?.content === content) found++;
  return found === said.length && prompt.at(-1)?.content === said.at(-1)?.content;
}

/** Its output is the last reply of an agent that is a function of the messages so far. */
export function conversation<Output, Params = JsonObject>(
  options: ConversationOptions<AgentFunction<Output, Params>>,
): LlmTask<NoInfer<Output>, Params>;
/** A task in which a user talks to an `llm` task, which has the definition's tools. Its output is the last reply. */
export function conversation<Output, Params>(
  options: ConversationOptions<LlmTask<Output, Params>>,
): LlmTask<NoInfer<Output>, NoInfer<Params>>;
/** Its output is the last reply of a `workflowTask` with `turn`. */
export function conversation(options: ConversationOptions<{ workflowType: string }>): LlmTask<unknown, unknown>;
export function conversation(
  options: ConversationOptions<object>,
): (row: RowInput, context: never) => Promise<unknown> {
  const settings = parseOptions('conversation', optionsSchema, options);
  const agent = options.agent as Task;
  const { converse, chat } = agent;
  if ('workflowType' in agent && chat === undefined)
    throw invalidDefinition(
      "conversation: give its workflowTask the update that takes a message, as in turn: { update: 'say' }.",
    );
  const user = settings.user ? simulatedUser(settings.user) : scriptedUser;
  const maxTurns = settings.maxTurns ?? (settings.user ? DEFAULT_MAX_TURNS : undefined);

  function describe(params: JsonObject): Generation {
    const generation = agent.describe?.(params);
    if (generation?.messages?.some(({ content }) => placeholdersIn(content).some((name) => INPUT_NAME.test(name))))
      throw invalidDefinition(
        "conversation: the agent's prompt cannot use {{input}}, which is the user's alone. Use a variable.",
      );
    const { model, instructions } = settings.user ?? {};
    const played = model && { provider: model.provider, model: model.model, ...(instructions && { instructions }) };
    return { ...generation, ...(played && { user: played }), ...(maxTurns && { maxTurns }) };
  }

  async function task(given: RowInput, context: Context): Promise<Json> {
    const row = given as Row;
    // A run has checked both, but not if a task of one's own calls this one.
    describe(context.params);
    const problem = user.checkRow(row);
    if (problem !== undefined) throw invalidDataset(`conversation: ${problem}.`);

    const engine = context[ENGINE];
    const startedAt = engine?.latencyMs() ?? 0;
    const player: Player = (answer) => play(row, user, answer, maxTurns ?? Infinity, context);
    const played: Played = await (converse
      ? withLlm(converse, row, context, player)
      : chat
        ? withWorkflow(chat, row, context, player)
        : withFunction(options.agent as AgentFunction<unknown, JsonObject>, row, player));

    const { seen = [], history } = played;
    context.record({ messages: holdsAll(seen, toTranscript(history)) ? seen : history });
    const turns = history.filter(({ role }) => role === 'user').length;
    engine?.recordAttributes({ [CONVERSATION.turns]: turns, [CONVERSATION.endedBy]: played.endedBy });
    engine?.addLatency(startedAt + played.latencyMs - engine.latencyMs());
    return played.output;
  }

  return Object.assign(task, {
    describe,
    checkRow: (row: Row) => user.checkRow(row),
    model: agent.model,
    closeRun: agent.closeRun,
    // A task's text is its version, where its files are not known.
    toString: () => String(agent),
  });
}
