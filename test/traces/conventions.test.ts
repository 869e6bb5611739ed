import { describe, expect, test } from '@jest/globals';
import { attachLogs } from '../../src/traces/batch';
import { readTrace } from '../../src/traces/read-trace';
import { genAi, says, span, spanId, T0, tokens, traceId } from './fixtures';

// One conversation, as each convention records it: a question, a tool call and an answer.
const QUESTION = 'When is high tide in Bergen?';
const ANSWER = 'At 14:05.';
const ARGS = { port: 'Bergen' };
const RESULT = { high: '14:05' };
const json = JSON.stringify;

const agentTrace = (outer, first, tool, second, events = []) => [
  span(1, outer, { from: 0, to: 900 }),
  span(2, first, { parent: 1, from: 10, to: 300, events: events[0] }),
  span(3, tool, { parent: 1, from: 310, to: 400, events: events[1], name: 'execute_tool tides' }),
  span(4, second, { parent: 1, from: 410, to: 890, events: events[2] }),
];
const prefixed = (prefix, fields) =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [`${prefix}.${key}`, value]));
const chat = (input, output) => ({
  'gen_ai.operation.name': 'chat',
  'gen_ai.request.model': 'skipper',
  'gen_ai.response.model': 'skipper-2',
  ...tokens(input, output),
});

function otelGenAi() {
  const call = { role: 'assistant', parts: [{ type: 'tool_call', id: 'c1', name: 'tides', arguments: ARGS }] };
  const result = { role: 'tool', parts: [{ type: 'tool_call_response', id: 'c1', response: RESULT }] };
  const reply = { role: 'assistant', parts: [{ type: 'reasoning', content: 'Hm.' }, ...says('', ANSWER).parts] };
  return agentTrace(
    genAi('invoke_agent', undefined, undefined, tokens(30, 7)),
    genAi('chat', QUESTION, [call], chat(10, 3)),
    { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'tides', 'gen_ai.tool.call.id': 'c1' },
    {
      ...chat(20, 4),
      'gen_ai.input.messages': [says('user', QUESTION), call, result],
      'gen_ai.output.messages': [reply],
    },
  );
}

function genAiLogEvents() {
  const tool_calls = [{ id: 'c1', type: 'function', function: { name: 'tides', arguments: json(ARGS) } }];
  const log = (n, name, body) => ({ traceId: traceId(1), spanId: spanId(n), timeMs: T0, name: `gen_ai.${name}`, body });
  return attachLogs(agentTrace({}, chat(10, 3), {}, chat(20, 4)), [
    log(2, 'user.message', { content: QUESTION }),
    log(2, 'choice', { index: 0, finish_reason: 'tool_calls', message: { tool_calls } }),
    log(4, 'user.message', { content: QUESTION }),
    log(4, 'assistant.message', { tool_calls }),
    log(4, 'tool.message', { id: 'c1', content: json(RESULT) }),
    log(4, 'choice', { index: 1, message: { content: 'Another choice.' } }),
    log(4, 'choice', { index: 0, message: { content: ANSWER } }),
  ]);
}

function strandsSpanEvents() {
  const event = (name, attributes) => ({ name: `gen_ai.${name}`, attributes });
  const asked = event('user.message', { content: json([{ text: QUESTION }]) });
  const use = json([{ toolUse: { toolUseId: 'c1', name: 'tides', input: ARGS } }]);
  const result = json([{ toolResult: { toolUseId: 'c1', content: [{ json: RESULT }] } }]);
  const tool = { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.name': 'tides', 'gen_ai.tool.call.id': 'c1' };
  return agentTrace(genAi('invoke_agent'), chat(10, 3), tool, chat(20, 4), [
    [asked, event('choice', { message: use })],
    [event('tool.message', { content: json(ARGS) }), event('choice', { message: json(RESULT) })],
    [
      asked,
      event('assistant.message', { content: use }),
      event('tool.message', { content: result }),
      event('choice', { message: json([{ text: ANSWER }]) }),
    ],
  ]);
}

function operationDetails() {
  return otelGenAi().map((each) => {
    const { 'gen_ai.input.messages': input, 'gen_ai.output.messages': output, ...attributes } = each.attributes;
    const details = { 'gen_ai.input.messages': input, 'gen_ai.output.messages': output };
    const event = { name: 'gen_ai.client.inference.operation.details', attributes: details };
    return { ...each, attributes, events: input ? [event] : [] };
  });
}

function openLlmetry() {
  const call = prefixed('tool_calls.0', { id: 'c1', name: 'tides', arguments: json(ARGS) });
  const model = (input, output) => ({
    'llm.request.type': 'chat',
    'gen_ai.response.model': 'skipper-2',
    ...prefixed('gen_ai.usage', { prompt_tokens: input, completion_tokens: output }),
    ...prefixed('gen_ai.prompt.0', { role: 'user', content: QUESTION }),
  });
  return agentTrace(
    prefixed('traceloop', { 'span.kind': 'workflow', 'entity.input': json({ args: [QUESTION], kwargs: {} }) }),
    { ...model(10, 3), ...prefixed('gen_ai.completion.0', call) },
    prefixed('traceloop', { 'span.kind': 'tool', 'entity.name': 'tides', 'entity.output': json(RESULT) }),
    {
      ...model(20, 4),
      ...prefixed('gen_ai.prompt.1', { role: 'assistant', ...call }),
      ...prefixed('gen_ai.prompt.2', { role: 'tool', tool_call_id: 'c1', content: json(RESULT) }),
      'gen_ai.completion.0.content': ANSWER,
    },
  );
}

function openInference() {
  const kind = (name, more) => ({ 'openinference.span.kind': name, ...more });
  const model = (prompt, completion) =>
    kind('LLM', {
      'llm.model_name': 'skipper-2',
      ...prefixed('llm.token_count', { prompt, completion }),
      ...prefixed('llm.input_messages.0.message', { role: 'user', 'contents.0.message_content.text': QUESTION }),
    });
  const call = { id: 'c1', 'function.name': 'tides', 'function.arguments': json(ARGS) };
  return agentTrace(
    kind('AGENT', {
      'input.value': json({ messages: [['user', QUESTION]] }),
      'output.value': json({ answer: ANSWER }),
    }),
    { ...model(10, 3), ...prefixed('llm.output_messages.0.message.tool_calls.0.tool_call', call) },
    kind('TOOL', { 'tool.name': 'tides', 'input.value': json(ARGS), 'output.value': json(RESULT) }),
    { ...model(20, 4), ...prefixed('llm.output_messages.0.message', { role: 'assistant', content: ANSWER }) },
  );
}

function vercelAi() {
  const model = (promptTokens, completionTokens, more) =>
    prefixed('ai', {
      operationId: 'ai.generateText.doGenerate',
      'prompt.messages': json([{ role: 'user', content: [{ type: 'text', text: QUESTION }] }]),
      'response.model': 'skipper-2',
      ...prefixed('usage', { promptTokens, completionTokens }),
      ...more,
    });
  return agentTrace(
    prefixed('ai', {
      operationId: 'ai.generateText',
      prompt: json({ prompt: QUESTION }),
      'model.id': 'skipper',
      'response.text': ANSWER,
      'usage.promptTokens': 20,
    }),
    model(10, 3, { 'response.toolCalls': json([{ toolCallId: 'c1', toolName: 'tides', input: json(ARGS) }]) }),
    {
      'ai.operationId': 'ai.toolCall',
      ...prefixed('ai.toolCall', { id: 'c1', name: 'tides', args: json(ARGS), result: json(RESULT) }),
    },
    model(20, 4, { 'response.text': ANSWER }),
  );
}

function googleAdk() {
  const asked = { role: 'user', parts: [{ text: QUESTION }] };
  const call = { role: 'model', parts: [{ function_call: { name: 'tides', args: ARGS } }] };
  const result = { role: 'user', parts: [{ function_response: { name: 'tides', response: RESULT } }] };
  const model = (contents, content, prompt_token_count, candidates_token_count) =>
    prefixed('gcp.vertex.agent', {
      llm_request: json({ model: 'skipper-2', contents }),
      llm_response: json({ content, usage_metadata: { prompt_token_count, candidates_token_count } }),
    });
  return agentTrace(
    {},
    model([asked], call, 10, 3),
    prefixed('gcp.vertex.agent', { llm_request: '{}', tool_call_args: json(ARGS), tool_response: json(RESULT) }),
    model([asked, call, result], { role: 'model', parts: [{ text: 'Hm.', thought: true }, { text: ANSWER }] }, 20, 4),
  );
}

describe.each(
  [otelGenAi, genAiLogEvents, strandsSpanEvents, operationDetails, openLlmetry, openInference, vercelAi, googleAdk].map(
    (make) => [make.name, make()],
  ),
)('%s', (name, spans) => {
  test('gives the question, the answer, the tool call, the model and the tokens', () => {
    const { attributes, messages, toolLatenciesMs, ...trace } = readTrace(spans);
    // That one has no span for the tool.
    expect(toolLatenciesMs).toEqual(name === 'genAiLogEvents' ? undefined : [90]);
    expect(trace).toEqual({
      traceId: traceId(1),
      spanId: expect.stringMatching(/^0+[14]$/),
      sessionId: null,
      userId: null,
      input: QUESTION,
      output: ANSWER,
      toolCalls: [{ name: 'tides', arguments: ARGS, result: RESULT }],
      documents: [],
      model: 'skipper-2',
      usage: { inputTokens: 30, outputTokens: 7 },
      latencyMs: 900,
      service: 'harbour',
    });
    expect(messages[0]).toEqual({ role: 'user', content: QUESTION });
    const asked = messages.some(({ role }) => role === 'tool') ? ['[tool call] tides({"port":"Bergen"})'] : [];
    expect(messages.filter(({ role }) => role === 'assistant').map(({ content }) => content)).toEqual([
      ...asked,
      ANSWER,
    ]);
    expect(json(attributes)).not.toMatch(/Bergen|14:05/);
  });

  test('does not depend on the order of the spans, or on repeats', () => {
    expect(readTrace([...spans, ...spans].reverse())).toEqual(readTrace(spans));
  });
});

test('retrieved documents come in order, from either convention', () => {
  const retriever = {
    'openinference.span.kind': 'RETRIEVER',
    ...prefixed('retrieval.documents', { '10.document.content': 'ebb', '2.document.content': 'flood' }),
  };
  const retrieval = { 'gen_ai.retrieval.documents': json([{ id: 'a', content: 'neap' }, { id: 'no text' }]) };
  expect(readTrace([span(2, retrieval), span(1, retriever)]).documents).toEqual(['flood', 'ebb', 'neap']);
});
