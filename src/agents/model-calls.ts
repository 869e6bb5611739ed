import { toUsage } from '../models/reply-usage';
import type { Usage } from '../steps/usage';
import { asText, isRecord, type Json, type JsonObject } from '../text/json';
import { message, readMessage } from '../traces/conventions/messages';
import type { Call, Message } from '../traces/conventions/reading';
import { countOf, decoded, listOf, nameOf, objectOf } from '../traces/conventions/values';

// Activities' names collide between Temporal's integrations, and hand-written agents choose their own. So a model call
// is told by the shape of its input and of its result.

export interface ModelRequest {
  /** Whether only a model call has this shape. Otherwise it is one only if its result is a reply. */
  isCertain: boolean;
  model?: string;
  messages: Message[];
}

export interface CallUsage extends Usage {
  /** The part of `inputTokens` that the provider wrote to its cache, at a higher price. */
  cacheWriteTokens?: number;
}

export interface ModelReply {
  model?: string;
  usage?: CallUsage;
  message: Message;
}

/** Reads an activity's arguments as a prompt, as far as they are one. */
export function readRequest(args: Json[]): ModelRequest {
  const outer = objectOf(args[0]);
  const first = objectOf(outer.llm_request ?? outer);
  const [options, request, config] = [objectOf(first.options), objectOf(first.request), objectOf(first.config)];
  const certain = (model: Json | undefined, instructions: Json | undefined, prompt: Json | undefined) => ({
    isCertain: true,
    model: nameOf(model),
    messages: readPrompt(instructions, prompt),
  });

  // The AI SDK.
  if ('modelId' in first && Array.isArray(options.prompt)) return certain(first.modelId, null, options.prompt);
  // OpenAI Agents, in TypeScript and in Python.
  if ('input' in request && 'modelSettings' in request)
    return certain(first.modelName, request.systemInstructions, request.input);
  if ('input' in first && 'model_settings' in first)
    return certain(first.model_name, first.system_instructions, first.input);
  // Google ADK.
  if (Array.isArray(first.contents) && 'config' in first) {
    const instructions = config.systemInstruction ?? config.system_instruction;
    return certain(first.model, objectOf(instructions).parts ?? instructions, first.contents);
  }
  // Strands, whose `modelName` is the worker's label for a model and not the model's name.
  if (Array.isArray(first.messages) && ('toolSpecs' in options || 'systemPrompt' in options))
    return certain(null, options.systemPrompt, first.messages);
  // pydantic-ai.
  if (listOf(first.messages).some(isPydanticMessage))
    return certain(first.model_id, objectOf(listOf(first.messages).at(-1)).instructions, first.messages);

  const fields = args.map(objectOf).find((each) => each.messages ?? each.input ?? each.prompt) ?? {};
  const prompt =
    fields.messages ??
    fields.input ??
    fields.prompt ??
    args.find((each) => listOf(each).some((item) => 'role' in objectOf(item))) ??
    args.findLast((each) => typeof each === 'string');
  return {
    isCertain: false,
    model: nameOf(fields.model),
    messages: readPrompt(fields.system ?? fields.instructions, prompt),
  };
}

function readPrompt(instructions: Json | undefined, prompt: Json | undefined): Message[] {
  const items = Array.isArray(prompt) ? prompt : prompt === undefined ? [] : [prompt];
  return [...(instructions ? [message('system', instructions)] : []), ...items.flatMap(readItem)];
}

const isPydanticMessage = (item: Json): boolean => {
  const { kind, parts } = objectOf(item);
  return (kind === 'request' || kind === 'response') && Array.isArray(parts);
};

function readItem(item: Json): Message[] {
  const fields = objectOf(item);
  if (isPydanticMessage(item)) return listOf(fields.parts).map((part) => readPydanticPart(objectOf(part)));
  if (!isRecord(item) || 'role' in fields || 'parts' in fields) {
    const read = readMessage(item, 'user');
    const parts = listOf(fields.content ?? fields.parts).map(objectOf);
    // Google ADK passes on what other agents did in the user's name.
    const role = read.role === 'user' && read.text?.startsWith('For context:\n[') ? 'assistant' : read.role;
    const calls = [...read.calls, ...parts.filter(isServerToolUse).map(readCallItem)];
    return [{ ...read, role, calls, results: read.results.map(withPlainResult) }];
  }
  // The Responses API's items have no role. Its built-in tools have types such as `web_search_call`.
  const type = nameOf(fields.type) ?? '';
  if (/_call_(output|result)$/.test(type))
    return [said('tool', { results: [withPlainResult({ id: callIdOf(fields), result: fields.output })] })];
  return type.endsWith('_call') ? [said('assistant', { calls: [readCallItem(fields)] })] : [];
}

const said = (role: string, parts: Partial<Message>): Message => ({ role, text: '', calls: [], results: [], ...parts });

const callIdOf = (item: JsonObject): string | undefined => nameOf(item.callId ?? item.call_id ?? item.id);

/** The Messages API's mark of a tool that Anthropic runs. */
const isServerToolUse = ({ type }: JsonObject): boolean => type === 'server_tool_use' || type === 'mcp_tool_use';

const readCallItem = (item: JsonObject): Call => ({
  id: callIdOf(item),
  name: nameOf(item.name) ?? nameOf(item.type)?.replace(/_call$/, ''),
  arguments: decoded(item.arguments ?? item.input ?? item.action),
  result: decoded(item.output ?? undefined),
});

/** Takes a result out of the one content block, such as `[{ text }]` or `[{ json }]`, in which a prompt holds it. */
function withPlainResult({ id, name, result }: Call): Call {
  const block = objectOf(Array.isArray(result) && result.length === 1 ? result[0] : result);
  const keys = Object.keys(block).sort().join();
  const isText = Array.isArray(result) ? keys === 'text' || keys === 'text,type' : keys === 'text,type';
  if (isText && /text$/.test(nameOf(block.type) ?? 'text')) return { id, name, result: decoded(block.text) };
  return { id, name, result: Array.isArray(result) && keys === 'json' ? block.json : decoded(result) };
}

function readPydanticPart({ part_kind, content, tool_call_id, tool_name, args }: JsonObject): Message {
  const kind = nameOf(part_kind) ?? '';
  const call = { id: nameOf(tool_call_id), name: nameOf(tool_name) };
  if (kind.endsWith('tool-call')) return said('assistant', { calls: [{ ...call, arguments: decoded(args) ?? {} }] });
  if (kind.endsWith('tool-return')) return said('tool', { results: [{ ...call, result: content }] });
  if (kind === 'retry-prompt' && call.name !== undefined)
    return said('tool', { results: [{ ...call, result: { error: content ?? null } }] });
  if (kind === 'system-prompt') return message('system', content);
  if (kind === 'user-prompt') return message('user', content);
  return said('assistant', { text: kind === 'text' ? asText(content) : '' });
}

/** Reads an activity's result as a model's reply, or gives `undefined` when it is none. */
export function readReply(result: Json | undefined): ModelReply | undefined {
  if (Array.isArray(result)) return readEvents(result.map(objectOf));
  const fields = objectOf(result);
  const { choices, content, output, response } = fields;
  const reply = (items: Json[]): ModelReply => ({
    model: nameOf(
      fields.model ?? fields.model_name ?? objectOf(response).modelId ?? objectOf(fields.providerData).model,
    ),
    usage: readUsage(objectOf(fields.usage)),
    message: joined(items.flatMap(readItem)),
  });

  // Chat Completions.
  const chosen = objectOf(listOf(choices)[0]).message;
  if (isRecord(chosen)) return reply([{ ...chosen, role: 'assistant' }]);
  // pydantic-ai, which puts a streamed reply beside its events.
  if (isPydanticMessage(fields)) return reply([fields]);
  if (isPydanticMessage(response ?? null)) return readReply(response);
  // The Responses API, and OpenAI Agents.
  const isItems = Array.isArray(output) && output.every((item) => 'type' in objectOf(item));
  if (isItems && (isRecord(fields.usage) || fields.object === 'response')) return reply(output);
  // The Messages API, and the AI SDK.
  const isMessage = fields.role === 'assistant' && (fields.type === 'message' || isRecord(fields.usage));
  if (Array.isArray(content) && (isMessage || ('finishReason' in fields && 'usage' in fields)))
    return reply([{ role: 'assistant', content }]);
  return undefined;
}

function joined(messages: Message[], separator = '\n'): Message {
  return {
    role: 'assistant',
    text: messages.flatMap(({ text }) => text || []).join(separator),
    calls: messages.flatMap(({ calls }) => calls),
    results: messages.flatMap(({ results }) => results),
  };
}

function readEvents(events: JsonObject[]): ModelReply | undefined {
  // OpenAI Agents' own last event, or else that of the Responses API.
  const done =
    events.findLast(({ type }) => type === 'response_done') ??
    events.findLast(({ type }) => type === 'response.completed' || type === 'response.incomplete');
  if (done !== undefined) return readReply({ object: 'response', ...objectOf(done.response) });
  if (events.some(({ type }) => type === 'modelMessageStartEvent')) return readStrandsEvents(events);
  const isGemini = (event: JsonObject) =>
    Array.isArray(objectOf(event.content).parts) ? objectOf(event.content).role === 'model' : 'usageMetadata' in event;
  return events.some(isGemini) ? readAdkEvents(events) : undefined;
}

function readStrandsEvents(events: JsonObject[]): ModelReply {
  let text = '';
  const calls: (Call & { json: string })[] = [];
  for (const event of events) {
    const [start, delta] = [objectOf(event.start), objectOf(event.delta)];
    if (start.type === 'toolUseStart') calls.push({ id: nameOf(start.toolUseId), name: nameOf(start.name), json: '' });
    const open = calls.at(-1);
    if (delta.type === 'toolUseInputDelta' && open !== undefined) open.json += asText(delta.input);
    if (delta.type === 'textDelta') text += asText(delta.text);
  }
  return {
    usage: readUsage(objectOf(events.findLast(({ type }) => type === 'modelMetadataEvent')?.usage)),
    message: said('assistant', {
      text,
      calls: calls.map(({ json, ...call }) => ({ ...call, arguments: decoded(json || '{}') })),
    }),
  };
}

/** A stream's partial events are repeated by a whole one, if it has any. */
function readAdkEvents(events: JsonObject[]): ModelReply {
  const whole = events.filter(({ partial, content }) => partial !== true && isRecord(content));
  const last = (camel: string, snake: string) => events.map((each) => each[camel] ?? each[snake]).findLast(Boolean);
  const counts = objectOf(last('usageMetadata', 'usage_metadata'));
  const count = (name: string, snake: string) => countOf(counts[`${name}TokenCount`], counts[`${snake}_token_count`]);
  const thoughts = count('thoughts', 'thoughts');
  return {
    model: nameOf(last('modelVersion', 'model_version')),
    usage: readUsage({
      input_tokens: count('prompt', 'prompt') ?? null,
      output_tokens: (count('candidates', 'candidates') ?? 0) + (thoughts ?? 0),
      cache_read_tokens: count('cachedContent', 'cached_content') ?? null,
      reasoningTokens: thoughts ?? null,
    }),
    message: joined(
      (whole.length > 0 ? whole : events).flatMap(({ content }) => (content ? readItem(content) : [])),
      whole.length > 0 ? '\n' : '',
    ),
  };
}

function readUsage(usage: JsonObject): CallUsage | undefined {
  // The AI SDK nests its counts, and OpenAI Agents keeps its details in a list.
  const nested = (...values: (Json | undefined)[]) => objectOf(values.flat().find(isRecord));
  const input = nested(
    usage.inputTokens,
    usage.inputTokensDetails,
    usage.input_tokens_details,
    usage.prompt_tokens_details,
  );
  const output = nested(
    usage.outputTokens,
    usage.outputTokensDetails,
    usage.output_tokens_details,
    usage.completion_tokens_details,
  );
  // The Messages API counts the cache beside the input.
  const [cacheRead, cacheWrite] = [countOf(usage.cache_read_input_tokens), countOf(usage.cache_creation_input_tokens)];
  const inputTokens = countOf(input.total, usage.inputTokens, usage.input_tokens, usage.prompt_tokens);
  const read = toUsage({
    input: (inputTokens ?? 0) + (cacheRead ?? 0) + (cacheWrite ?? 0),
    output: countOf(output.total, usage.outputTokens, usage.output_tokens, usage.completion_tokens),
    total: countOf(usage.totalTokens, usage.total_tokens),
    cached: countOf(
      cacheRead,
      input.cacheRead,
      input.cached_tokens,
      usage.cacheReadInputTokens,
      usage.cache_read_tokens,
      usage.cachedInputTokens,
    ),
    reasoning: countOf(output.reasoning, output.reasoning_tokens, usage.reasoningTokens),
  });
  // Frameworks write zeros when the provider gave no counts.
  if (!read?.inputTokens && !read?.outputTokens) return undefined;
  const cacheWriteTokens = countOf(cacheWrite, input.cacheWrite, input.cache_write_tokens, usage.cache_write_tokens);
  return cacheWriteTokens ? { ...read, cacheWriteTokens } : read;
}
