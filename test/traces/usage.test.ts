import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { importTraceFile } from '../../src/traces/import-file';
import { readTrace } from '../../src/traces/read-trace';
import { genAi, span, tokens } from './fixtures';

const QUESTION = 'Is the ferry running?';
const ANSWER = 'Yes, until nine.';
const json = JSON.stringify;
const messages = [{ role: 'user', content: QUESTION }];
const under = (prefix, fields) =>
  Object.fromEntries(Object.entries(fields).map(([key, value]) => [prefix + key, value]));
const read = (attributes) => readTrace([span(1, attributes)]);

test.each([
  ['cached-tokens-apart', 9010, 5],
  ['cached-tokens-twice', 1000, 50],
  ['mlflow', 10, 5],
  ['logfire', 10, 5],
])('%s.json has its texts, and %i tokens in and %i out', async (name, inputTokens, outputTokens) => {
  const spans = [];
  await importTraceFile(join(__dirname, 'cases', `${name}.json`), {
    save: async (batch) => ({ spans: spans.push(...batch.spans), logs: 0 }),
  });
  const trace = readTrace(spans);
  expect(trace).toMatchObject({ input: QUESTION, output: ANSWER, usage: { inputTokens, outputTokens } });
  expect(json(trace.attributes)).not.toMatch(/ferry|nine/);
});

describe('cached and reasoning tokens count once', () => {
  const otel = (fields) => genAi('chat', QUESTION, ANSWER, under('gen_ai.usage.', { output_tokens: 5, ...fields }));
  const langfuse = (usage) => under('langfuse.observation.', { type: 'generation', usage_details: json(usage) });
  const inference = (fields) => ({ 'openinference.span.kind': 'LLM', ...under('llm.token_count.', fields) });
  const vercel = (fields) => ({ 'ai.operationId': 'ai.generateText.doGenerate', ...under('ai.usage.', fields) });
  const usage_metadata = { prompt_token_count: 10, candidates_token_count: 50, thoughts_token_count: 30 };
  const adk = {
    llm_request: '{}',
    llm_response: json({ usage_metadata: { ...usage_metadata, total_token_count: 90 } }),
  };

  test.each([
    [otel({ input_tokens: 9010, 'cache_read.input_tokens': 8000, 'cache_creation.input_tokens': 1000 }), 9010, 5],
    [otel({ input_tokens: 8000, cache_read_input_tokens: 8000 }), 8000, 5],
    [otel({ input_tokens: '10', cache_read_input_tokens: '8000' }), 8010, 5],
    [otel({ input_tokens: 900, cache_read_input_tokens: 100, total_tokens: 1005 }), 1000, 5],
    [otel({ input_tokens: 900, cache_read_input_tokens: 100, total_tokens: 905 }), 900, 5],
    [otel({ input_tokens: 10, reasoning_tokens: 900 }), 10, 905],
    [otel({ input_tokens: 10, reasoning_tokens: 4, cached_tokens: 4, total_tokens: 19 }), 10, 9],
    [inference({ prompt: 10, completion: 5, 'prompt_details.cache_write': 800 }), 810, 5],
    [vercel({ inputTokens: 10, outputTokens: 5, cachedInputTokens: 800 }), 810, 5],
    [under('gcp.vertex.agent.', adk), 10, 80],
    [
      langfuse({ input: 1000, input_cached_tokens: 900, output: 50, output_reasoning_tokens: 40, total: 1990 }),
      1900,
      90,
    ],
    [
      langfuse({ input: 1000, input_cached_tokens: 900, output: 50, output_reasoning_tokens: 40, total: 1090 }),
      1000,
      90,
    ],
    [
      langfuse({ input: 100, input_cached_tokens: 900, output: 50, output_reasoning_tokens: 40, total: 1050 }),
      1000,
      50,
    ],
    [langfuse({ input: 1000, input_cached_tokens: 900, output: 50 }), 1900, 50],
    [langfuse({ input_tokens: 10, cache_read_input_tokens: 8000, output_tokens: 5, total: 15 }), 8010, 5],
  ])('%j', (attributes, inputTokens, outputTokens) => {
    expect(read(attributes).usage).toEqual({ inputTokens, outputTokens });
  });
});

describe('the cost of a trace', () => {
  const call = (model, more) =>
    genAi('chat', QUESTION, ANSWER, { 'gen_ai.response.model': model, ...tokens(1000, 100), ...more });
  const costOf = (...calls) => readTrace(calls.map((each, index) => span(index + 1, each, { from: index * 10 }))).cost;

  test("is the sum of its calls, each as stated or at its maker's price", () => {
    expect(costOf(call('gpt-4o'), call('gpt-4o', { 'gen_ai.usage.cache_read.input_tokens': 400 }))).toBe(0.0065);
    expect(costOf(call('gpt-4o'), call('llama-3.3-70b', { 'gen_ai.usage.cost': 0.5 }))).toBe(0.5035);
    expect(costOf(call('gpt-4o', { 'openai.response.service_tier': 'priority' }))).toBe(0.00595);
    const long = call('gemini-2.5-pro', tokens(150_000, 50));
    expect(costOf(long, long)).toBe(0.376);
  });

  test('counts the layers of one call once', () => {
    const agent = span(1, genAi('invoke_agent', QUESTION, ANSWER, tokens(1000, 100)), { to: 9 });
    const bare = genAi('chat', QUESTION, ANSWER);
    const layers = [call('gpt-4o'), call('gpt-4o'), bare].map((each, at) =>
      span(at + 2, each, { parent: at + 1, to: 8 }),
    );
    expect(readTrace([agent, ...layers]).cost).toBe(0.0035);
  });

  test('is absent with an open model, a call without tokens or only the sum of a wrapper', () => {
    expect(costOf(call('gpt-4o'), call('llama-3.3-70b'))).toBeUndefined();
    expect(costOf(call('gpt-4o'), genAi('chat', 'More?', 'No.'))).toBeUndefined();
    expect(costOf(call('gpt-4o', { 'gen_ai.operation.name': 'invoke_agent' }))).toBeUndefined();
  });
});

describe.each([
  ['as JSON', json],
  ['decoded', (value) => (typeof value === 'string' ? value : json(value))],
])('MLflow, with its attributes %s', (_, write) => {
  const step = (type, inputs, outputs) =>
    under('mlflow.span', { Type: write(type), Inputs: write(inputs), Outputs: write(outputs) });

  test("has an agent's tools, documents, session and cached tokens", () => {
    const usage = { input_tokens: 900, cache_read_input_tokens: 100, output_tokens: 5 };
    const reply = {
      type: 'message',
      role: 'assistant',
      model: 'm-2',
      content: [{ type: 'text', text: 'Draft' }],
      usage,
    };
    const trace = readTrace([
      span(1, { ...step('AGENT', { query: QUESTION }, ANSWER), 'session.id': write('s-1') }, { to: 20 }),
      span(2, step('RETRIEVER', { query: 'ferry' }, [{ id: 'd1', page_content: 'Timetable' }]), { parent: 1 }),
      span(3, step('TOOL', { line: 4 }, { last: '21:00' }), { parent: 1, name: 'timetable' }),
      span(4, step('CHAT_MODEL', { model: 'm', messages }, reply), { parent: 1 }),
    ]);
    expect(trace).toMatchObject({
      input: QUESTION,
      output: ANSWER,
      sessionId: 's-1',
      model: 'm-2',
      documents: ['Timetable'],
      toolCalls: [{ name: 'timetable', arguments: { line: 4 }, result: { last: '21:00' } }],
      usage: { inputTokens: 1000, outputTokens: 5 },
    });
  });
});

test.each(['null', '"Yes, unt'])('the output %s in MLflow is no answer', (output) => {
  expect(read(under('mlflow.span', { Type: '"CHAIN"', Inputs: json(QUESTION), Outputs: output })).output).toBeNull();
});

test("Bedrock's response in MLflow gives its text", () => {
  const reply = { output: { message: { role: 'assistant', content: [{ text: ANSWER }] } }, stopReason: 'end_turn' };
  const attributes = { Type: '"CHAT_MODEL"', Inputs: json({ messages }), Outputs: json(reply) };
  expect(read(under('mlflow.span', attributes))).toMatchObject({ input: QUESTION, output: ANSWER });
});

describe('Logfire', () => {
  const call = (request, response) => ({
    request_data: json({ model: 'm', ...request }),
    response_data: json(response),
  });
  const event = (role, content) => ({ 'event.name': `gen_ai.${role}.message`, role, content });
  const choice = { 'event.name': 'gen_ai.choice', message: { role: 'assistant', content: ANSWER } };

  test.each([
    ['a stream', call({ messages }, { combined_chunk_content: ANSWER, chunk_count: 4 })],
    ['a completion', call({ prompt: QUESTION }, { text: ANSWER, finish_reason: 'stop' })],
    ['the Responses API', { ...call({}, {}), events: json([event('user', QUESTION), event('assistant', ANSWER)]) }],
    [
      'older Pydantic AI',
      { events: json([event('user', 'Hi'), event('assistant', 'Hello'), event('user', QUESTION), choice]) },
    ],
  ])('has the texts of %s', (_, attributes) => {
    expect(read(attributes)).toMatchObject({ input: QUESTION, output: ANSWER });
  });

  test("has Anthropic's cached tokens and tool calls", () => {
    const tool_calls = [{ id: 'c1', function: { name: 'timetable', arguments: json({ input: { line: 4 } }) } }];
    const usage = { input_tokens: 900, cache_read_input_tokens: 100, output_tokens: 5 };
    const attributes = call({ model: 'claude-x', messages }, { message: { role: 'assistant', tool_calls }, usage });
    expect(read({ ...attributes, ...tokens(900, 5) })).toMatchObject({
      usage: { inputTokens: 1000 },
      toolCalls: [{ name: 'timetable', arguments: { line: 4 } }],
    });
  });

  test("takes neither an embedding nor an application's own request_data for a model call", () => {
    const embedding = call({ model: 'text-embedding-3-small', input: QUESTION }, { usage: { prompt_tokens: 5 } });
    for (const attributes of [embedding, { request_data: json({ messages }), response_data: json({ text: ANSWER }) }])
      expect(read(attributes)).toMatchObject({ input: null, output: null, usage: null });
  });
});
