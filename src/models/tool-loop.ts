import { invalidDefinition, UpstreamError } from '../errors/errors';
import { asText, isRecord, type Json, parseJson } from '../text/json';
import { assertComplete } from './answer';
import type { ChatMessage, ModelReply, ModelRequest, ToolRequest } from './model';
import type { TaskContext, Tool } from './task';
import { withJsonSchema } from './tool';

export interface Conversation {
  messages: ChatMessage[];
  maxTurns: number;
  /** What the names of its checkpoints start with. */
  prefix: string;
  /** Calls the model, and gives what `accept` makes of its reply. */
  ask: <Value>(
    question: Pick<ModelRequest, 'messages' | 'tools'>,
    accept: (reply: ModelReply) => Value | Promise<Value>,
  ) => Promise<Value>;
  /** Turns the final reply into the output, or throws. */
  toOutput: (reply: ModelReply) => unknown;
}

export interface Outcome {
  output: unknown;
  /** The conversation up to the answer. */
  messages: ChatMessage[];
}

type Turn = { output: unknown } | { message: ChatMessage; requests: ToolRequest[] };

/** Lets the model call tools until it answers. Each reply and each tool's result is a checkpoint of its own. */
export async function runToolLoop(
  { messages: opening, maxTurns, prefix, ask, toOutput }: Conversation,
  context: TaskContext<unknown>,
): Promise<Outcome> {
  const tools = new Map(Object.entries(context.tools).map(([name, tool]) => [name, toOffer(name, tool)]));
  const offered = [...tools].map(([name, { description, schema }]) => ({ name, description, schema }));
  const messages = [...opening];

  async function toTurn(reply: ModelReply): Promise<Turn> {
    const requests = reply.toolRequests ?? [];
    if (requests.length === 0) return { output: await toOutput(reply) };
    assertComplete(reply);
    return { message: assistantMessage(reply, requests), requests };
  }

  // A bad reply throws in here, before it becomes a checkpoint that every retry would get again.
  function takeTurn(isLast: boolean): Promise<Turn> {
    return ask({ messages: [...messages], tools: offered }, async (reply) => {
      const turn = await toTurn(reply);
      if ('output' in turn || !isLast) return turn;
      const message = `The model still asked for tools after ${maxTurns} turns. Raise maxTurns if it needs more.`;
      throw new UpstreamError(message, { code: 'too_many_turns' });
    });
  }

  for (let number = 1; ; number++) {
    const turn = await context.checkpoint(`${prefix} turn ${number}`, () => takeTurn(number === maxTurns));
    if ('output' in turn) return { output: turn.output, messages };

    messages.push(turn.message);
    for (const [position, { id, name, arguments: written }] of turn.requests.entries()) {
      context.signal.throwIfAborted();
      const args = written.trim() === '' ? {} : (parseJson(written) ?? written);
      // A result that comes from its checkpoint has no time.
      const time: { latencyMs?: number } = {};
      const result = await context.checkpoint(`${prefix} turn ${number} tool ${position + 1}`, () => {
        const began = performance.now();
        return callTool(tools.get(name), args).finally(() => (time.latencyMs = Math.round(performance.now() - began)));
      });
      context.record({ toolCalls: [{ name, arguments: args, result, ...time }] });
      messages.push({ role: 'tool', tool_call_id: id, content: asText(result) });
    }
  }
}

function toOffer(name: string, given: Tool): Tool {
  const tool = withJsonSchema(name, given);
  // Another library's schema would be sent as its internals. A tool from JavaScript may also have none.
  if (isRecord(tool.schema) && '~standard' in { ...tool.schema }) {
    throw invalidDefinition(`tools.${name}: schema: must be a JSON Schema or a schema of zod 4`);
  }
  return tool;
}

function assistantMessage({ text, native }: ModelReply, requests: ToolRequest[]): ChatMessage {
  const tool_calls = requests.map(({ id, ...call }) => ({ id, type: 'function' as const, function: call }));
  return { role: 'assistant', content: text, tool_calls, native };
}

/** The model hears of its own mistakes and may mend them. What a tool throws is the row's failure. */
async function callTool(tool: Tool | undefined, args: Json): Promise<Json> {
  if (tool === undefined) return { error: 'There is no tool of this name.' };
  if (!isRecord(args)) return { error: 'The arguments must be a JSON object.' };
  return JSON.parse(JSON.stringify((await tool.execute(structuredClone(args))) ?? null)) as Json;
}
