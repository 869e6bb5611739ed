import { beforeAll, expect, test } from '@jest/globals';
import { readTrace } from '../../src/traces/read-trace';
import { completion, startModelServer } from '../support/model-server';
import { describeWithNewerNode, newerProject } from '../support/newer-node';
import { cases, OUTCOMES } from './helpers';

// One process makes every call, each to a path of its own, and prints how they went.
const SCRIPT = `
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { OpenTelemetry } from '@ai-sdk/otel';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { createGateway, generateText, registerTelemetry } from 'ai';
import { llm } from 'temporal-evals';
import { fromAiSdk } from 'temporal-evals/ai-sdk';
import { z } from 'zod';
import { classify } from './node_modules/temporal-evals/dist/engine/allow-list.js';

const at = (name) => ({ name: 'local', baseURL: process.env.URL + '/' + name, apiKey: 'key', supportsStructuredOutputs: true });
const chat = (name) => createOpenAICompatible(at(name))('m');
const outcomes = { warnings: [] };
globalThis.AI_SDK_LOG_WARNINGS = ({ warnings }) => outcomes.warnings.push(...warnings);

async function ask(name, { model = chat(name), input = 'q', tools = {}, endpoint, ...options } = {}) {
  const recordings = [];
  const record = (recording) => recordings.push(recording);
  const context = { params: {}, signal: new AbortController().signal, tools, record, checkpoint: (_, work) => work() };
  const outcome = await llm({ model: fromAiSdk(model, { endpoint }), ...options })({ input }, context).then(
    (output) => ({ output }),
    (error) => ({ ...classify(error), message: error.message }),
  );
  outcomes[name] = { ...outcome, ...recordings[0] };
}

const tools = { find: { schema: z.object({}), execute: () => 'found' } };
for (let index = 0; index < ${cases.length}; index++) await ask(String(index));
await ask('fragment');
await ask('thinking', { parameters: { reasoning: 'low' } });
await ask('image', { input: [{ type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }] });
await ask('format', { outputFormat: z.object({ city: z.string() }) });
await ask('choice', { tools, parameters: { tool_choice: { type: 'function', function: { name: 'find' } } } });
await ask('responses', { model: createOpenAI({ ...at('responses'), name: 'openai' })('gpt-5'), tools });
await ask('gateway', { model: createGateway(at('gateway'))('openai/gpt-4o') });
await ask('messages', { model: createAnthropic(at('messages'))('claude-sonnet-4-5'), endpoint: 'https://api.anthropic.com' });

const exporter = new InMemorySpanExporter();
const tracer = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).getTracer('app');
registerTelemetry(new OpenTelemetry({ tracer, runtimeContext: true }));
const telemetry = { includeRuntimeContext: { userId: true, sessionId: true } };
await generateText({ model: chat('traced'), prompt: 'q', runtimeContext: { userId: 'u-1', sessionId: 's-1' }, telemetry });
outcomes.spans = exporter.getFinishedSpans().map((span) => ({
  ...span.spanContext(), parentSpanId: span.parentSpanContext?.spanId, name: span.name, attributes: span.attributes, startMs: 0, endMs: 1,
}));
console.log(JSON.stringify(outcomes));
`;

const ok = (body) => ({ status: 200, body });
const response = (...output) =>
  ok({ id: 'resp_1', created_at: 0, model: 'gpt-5', output, usage: { input_tokens: 9, output_tokens: 2 } });
const TURNS = [
  response(
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'sealed' },
    { type: 'function_call', id: 'fc_1', call_id: 'c1', name: 'find', arguments: '{}' },
  ),
  response({
    type: 'message',
    id: 'msg_1',
    role: 'assistant',
    content: [{ type: 'output_text', text: 'Rome', annotations: [] }],
  }),
];
const REPLIES = {
  ...cases,
  fragment: ok(completion('The', { error: { code: 502, message: 'The provider went away' } })),
  thinking: ok({ ...completion('Rome'), usage: { prompt_tokens: 10, completion_tokens: 5, total_tokens: 915 } }),
  format: '{"city":"Rome"}',
  gateway: { status: 401, body: { error: { type: 'authentication_error', message: 'Invalid key' } } },
  messages: ok({
    type: 'message',
    model: 'claude-sonnet-4-5',
    content: [{ type: 'text', text: 'Rome' }],
    stop_reason: 'end_turn',
    usage: { input_tokens: 1000, cache_creation_input_tokens: 8000, cache_read_input_tokens: 0, output_tokens: 100 },
  }),
};

describeWithNewerNode('fromAiSdk on version 7', () => {
  const requests = {};
  let outcomes;
  beforeAll(async () => {
    const server = await startModelServer(({ path, body }) => {
      const name = path.split('/')[2];
      const turn = (requests[name] ??= []).push(body) - 1;
      return name === 'responses' ? TURNS[turn] : (REPLIES[name] ?? 'Rome');
    });
    const { stdout, stderr } = await newerProject({ 'calls.mjs': SCRIPT }).script('calls.mjs', { URL: server.url })
      .ended;
    await server.close();
    if (stdout === '') throw new Error(stderr);
    outcomes = JSON.parse(stdout);
  });

  test.each(cases.map((each, index) => ({ ...each, index })))(
    'a reply like that of $like: $right',
    ({ index, right }) => {
      expect({ usage: undefined, ...outcomes[index] }).toMatchObject(OUTCOMES[right]);
    },
  );

  test('a fragment that ends in an error is no answer, and reasoning beside the output counts', () => {
    expect(outcomes.fragment).toMatchObject({ retryable: true, message: expect.stringContaining('went away') });
    expect(outcomes.thinking).toMatchObject({ output: 'Rome', usage: { outputTokens: 905 } });
  });

  test('reasoning, images, formats and a named tool reach the provider, with no warning', () => {
    expect(requests.thinking[0].reasoning_effort).toBe('low');
    expect(requests.image[0].messages[0].content).toEqual([
      { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } },
    ]);
    expect(requests.format[0].response_format.json_schema.schema.required).toEqual(['city']);
    expect(outcomes.format.output).toEqual({ city: 'Rome' });
    expect(requests.choice[0].tool_choice).toEqual({ type: 'function', function: { name: 'find' } });
    expect(outcomes.warnings).toEqual([]);
  });

  test("a later turn carries its items, and does not cite OpenAI's stored copies", () => {
    expect(outcomes.responses.output).toBe('Rome');
    expect(JSON.stringify(requests.responses[1])).not.toContain('item_reference');
    expect(requests.responses[1].input).toContainEqual(expect.objectContaining({ encrypted_content: 'sealed' }));
  });

  test("a bad key at Vercel's gateway halts a run", () => {
    expect(outcomes.gateway).toMatchObject({ cause: 'HTTP 401', shared: true, retryable: false });
  });

  test("writes to Anthropic's cache have their price", () => {
    expect(outcomes.messages).toMatchObject({ usage: { inputTokens: 9000 }, cost: expect.closeTo(0.0345, 10) });
  });

  test('its trace has the user and the session', () => {
    const usage = { inputTokens: 10, outputTokens: 5 };
    expect(readTrace(outcomes.spans)).toMatchObject({
      userId: 'u-1',
      sessionId: 's-1',
      input: 'q',
      output: 'Rome',
      usage,
    });
  });
});
