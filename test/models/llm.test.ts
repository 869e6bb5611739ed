import { inspect } from 'node:util';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { describe, expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { classify } from '../../src/engine/allow-list';
import { fromAiSdk } from '../../src/ai-sdk';
import { llm } from '../../src/models/llm';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { completion, RESET, toolReply } from '../support/model-server';
import { rejection, serve, taskContext } from './helpers';

const usage = { inputTokens: 10, outputTokens: 5 };
const direct = (baseUrl, apiKey) => openaiCompatible({ baseUrl, model: 'small', apiKey });
const viaAiSdk = (baseURL, apiKey) =>
  fromAiSdk(createOpenAICompatible({ name: 'local', baseURL, apiKey, supportsStructuredOutputs: true })('small'));

describe.each([
  ['openaiCompatible', direct],
  ['fromAiSdk', viaAiSdk],
])('llm with %s', (kind, modelAt) => {
  async function setUp(handler, options = {}, apiKey = undefined) {
    const { url, calls } = await serve(handler);
    const model = modelAt(url, apiKey);
    return { calls, model, task: llm({ model, ...options }) };
  }

  test('renders the instructions, leaves the input literal and records usage', async () => {
    const { task, calls } = await setUp(() => 'Paris', {
      instructions: 'Answer in {{language}}.',
      parameters: { temperature: 0, max_tokens: 20, top_p: undefined },
    });
    const context = taskContext();
    expect(await task({ input: 'Capital of {{language}}?', variables: { language: 'French' } }, context)).toBe('Paris');
    expect(calls[0].body).toEqual({
      model: 'small',
      temperature: 0,
      max_tokens: 20,
      messages: [
        { role: 'system', content: 'Answer in French.' },
        { role: 'user', content: 'Capital of {{language}}?' },
      ],
    });
    expect(context.recordings).toEqual([{ usage, cost: null, model: 'small' }]);
  });

  test('sends a list of messages as the conversation, and any other structure as JSON', async () => {
    const { task, calls } = await setUp(() => 'ok');
    const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } };
    const conversation = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'Hello' },
      { role: 'user', content: [{ type: 'text', text: 'What is this?' }, picture] },
    ];
    await task({ input: conversation.map((message) => ({ ...message, sentAt: 1 })) }, taskContext());
    await task({ input: [{ role: 'admin', id: 7 }] }, taskContext());
    expect(calls[0].body.messages).toEqual(conversation);
    expect(calls[1].body.messages).toEqual([{ role: 'user', content: '[{"role":"admin","id":7}]' }]);
  });

  test.each([
    ['refusal', completion(null, { message: { role: 'assistant', content: null, refusal: 'I cannot.' } })],
    ['refusal', completion('Some', { finish_reason: 'content_filter' })],
    ['cut_off_reply', completion('The answer is', { finish_reason: 'length' })],
    ['cut_off_reply', completion(null, { finish_reason: 'length' })],
    ['empty_reply', completion(null)],
    ['empty_reply', completion(' \n')],
    ['empty_reply', completion('<think>Let me see.</think>')],
    ['unexpected_tool_call', toolReply(['search', {}]).body],
  ])('fails with %s, and still counts the tokens', async (cause, body) => {
    const { task } = await setUp(() => ({ status: 200, body }));
    const context = taskContext();
    expect(classify(await rejection(task({ input: 'q' }, context)))).toMatchObject({ cause, retryable: false });
    expect(context.recordings).toEqual([{ usage, cost: null, model: 'small' }]);
  });

  test('drops an opening think block, and only that', async () => {
    const { task } = await setUp(({ prompt }) => prompt);
    expect(await task({ input: '<think>3?</think>\n\n4' }, taskContext())).toBe('4');
    expect(await task({ input: 'Use <think>x</think>' }, taskContext())).toBe('Use <think>x</think>');
  });

  test('asks for the outputFormat and gives the checked value', async () => {
    const outputFormat = z.object({ city: z.string().trim(), tags: z.array(z.object({ n: z.number().nullable() })) });
    const { task, calls } = await setUp(() => '```json\n{"city":" Rome ","tags":[],"more":1}\n```', { outputFormat });
    expect(await task({ input: 'q' }, taskContext())).toEqual({ city: 'Rome', tags: [] });
    expect(calls[0].body.response_format).toMatchObject({
      type: 'json_schema',
      json_schema: { strict: true, schema: { required: ['city', 'tags'], additionalProperties: false } },
    });
  });

  test.each([
    z.object({ a: z.object({ b: z.string().optional() }) }),
    z.object({ a: z.record(z.string(), z.number()) }),
    z.object({ a: z.unknown() }),
  ])('does not ask for strict decoding of a schema that it would refuse (%#)', async (outputFormat) => {
    const { task, calls } = await setUp(() => '{"a":{}}', { outputFormat });
    await task({ input: 'q' }, taskContext());
    expect(calls[0].body.response_format.json_schema.strict).not.toBe(true);
  });

  test.each([
    ['{"n":"three"}', /does not match outputFormat \(n: /],
    ['{"n":3', /is not the JSON/],
  ])('fails on the structured reply %s', async (reply, message) => {
    const { task } = await setUp(() => reply, { outputFormat: z.object({ n: z.number() }) });
    const context = taskContext();
    const error = await rejection(task({ input: 'q' }, context));
    expect(error.message).toMatch(message);
    expect(classify(error)).toMatchObject({ cause: 'invalid_output', retryable: false });
    expect(context.recordings[0].usage).toEqual(usage);
  });

  test.each([
    [
      { status: 429, headers: { 'retry-after': '2' } },
      { cause: 'HTTP 429', retryable: true, retryAfterMs: 2000 },
    ],
    [
      { status: 429, body: { error: { message: 'x', type: 'insufficient_quota' } } },
      { cause: 'quota', shared: true },
    ],
    [
      { status: 502, body: '<html>Bad gateway</html>' },
      { cause: 'HTTP 502', retryable: true },
    ],
    [RESET, { cause: 'ECONNRESET', retryable: true }],
  ])('makes one request and leaves the retry to the allow-list (%#)', async (reply, fault) => {
    const { task, calls } = await setUp(() => reply);
    const error = await rejection(task({ input: 'q' }, taskContext()));
    expect(classify(error)).toMatchObject(fault);
    if (reply !== RESET) expect(classify(error).host).toBe(calls[0].headers.host);
    expect(calls).toHaveLength(1);
  });

  test('keeps the key and the prompt off the model and its errors', async () => {
    const key = `plain-looking-${kind}`;
    const echo = () => ({ status: 401, body: { error: { message: `Wrong key ${key}`, code: key } } });
    const { task, model, calls } = await setUp(echo, {}, key);
    const error = await rejection(task({ input: 'private question' }, taskContext()));
    expect(calls[0].headers.authorization).toBe(`Bearer ${key}`);
    expect(error.message).toMatch(/HTTP 401: Wrong key \[redacted\]/);
    const shown = inspect([error, model, task, task.describe({})], { depth: null, showHidden: true });
    expect(shown).not.toContain(key);
    expect(shown).not.toContain('private question');
  });

  test("stops with the signal's reason", async () => {
    const controller = new AbortController();
    const reason = new DOMException('Too slow', 'TimeoutError');
    const { task } = await setUp(() => new Promise(() => controller.abort(reason)));
    expect(await rejection(task({ input: 'q' }, taskContext({ signal: controller.signal })))).toBe(reason);
  });

  describe('with tools', () => {
    const adder = () => ({ description: 'Adds', schema: { type: 'object' }, execute: jest.fn(({ a, b }) => a + b) });
    const results = ({ body }) => body.messages.filter(({ role }) => role === 'tool').map(({ content }) => content);
    const toolCalls = (context) => context.recordings.flatMap((recording) => recording.toolCalls ?? []);

    test('runs them, and a retry repeats no finished turn or tool', async () => {
      const add = adder();
      const replies = [toolReply(['add', { a: 1, b: 2 }], ['add', { a: 3, b: 4 }]), { status: 503 }, '3 and 7'];
      const { task, calls } = await setUp(({ attempt }) => replies[attempt - 1]);
      const first = taskContext({ tools: { add } });
      expect(await rejection(task({ input: 'q' }, first))).toMatchObject({ status: 503 });

      const second = taskContext({ tools: { add }, checkpoints: first.checkpoints });
      expect(await task({ input: 'q' }, second)).toBe('3 and 7');
      expect(calls[0].body.tools).toEqual([
        { type: 'function', function: { name: 'add', description: 'Adds', parameters: { type: 'object' } } },
      ]);
      expect(calls[2].body.messages.slice(1)).toMatchObject([
        { role: 'assistant', tool_calls: replies[0].body.choices[0].message.tool_calls },
        { role: 'tool', tool_call_id: 'call-add-0', content: '3' },
        { role: 'tool', tool_call_id: 'call-add-1', content: '7' },
      ]);
      expect(add.execute).toHaveBeenCalledTimes(2);
      expect(toolCalls(second)).toEqual([
        { name: 'add', arguments: { a: 1, b: 2 }, result: 3 },
        { name: 'add', arguments: { a: 3, b: 4 }, result: 7 },
      ]);
    });

    test('tells the model of an unknown tool and of broken arguments', async () => {
      const mistakes = toolReply(['subtract', {}], ['add', '{"a":']);
      const { task, calls } = await setUp(({ attempt }) => (attempt === 1 ? mistakes : 'Sorry'));
      expect(await task({ input: 'q' }, taskContext({ tools: { add: adder() } }))).toBe('Sorry');
      expect(results(calls[1])).toEqual([expect.stringMatching(/no tool/), expect.stringMatching(/JSON object/)]);
    });

    test('fails the row with what a tool throws', async () => {
      const bug = new TypeError('bug');
      const { task } = await setUp(() => toolReply(['add', {}]));
      const tools = { add: { ...adder(), execute: () => Promise.reject(bug) } };
      expect(await rejection(task({ input: 'q' }, taskContext({ tools })))).toBe(bug);
    });

    test('stops after maxTurns', async () => {
      const { task, calls } = await setUp(() => toolReply(['add', { a: 1, b: 1 }]), { maxTurns: 3 });
      const error = await rejection(task({ input: 'q' }, taskContext({ tools: { add: adder() } })));
      expect(classify(error).cause).toBe('too_many_turns');
      expect(calls).toHaveLength(3);
    });

    test('does not keep a bad final reply for the next attempt', async () => {
      const { task } = await setUp(({ attempt }) => ['no', '{"n":1}'][attempt - 1], {
        outputFormat: z.object({ n: z.number() }),
      });
      const context = taskContext({ tools: { add: adder() } });
      await rejection(task({ input: 'q' }, context));
      expect(await task({ input: 'q' }, context)).toEqual({ n: 1 });
    });
  });
});

describe('llm', () => {
  const model = direct('http://127.0.0.1:1/v1');

  test('sends the input after the messages, or where {{input}} puts it', async () => {
    const { url, calls } = await serve(() => 'ok');
    for (const content of ['An example', 'Translate: {{input.text}}']) {
      const task = llm({ model: direct(url), messages: [{ role: 'user', content }] });
      await task({ input: { text: '{{x}}' }, variables: { x: 'no' } }, taskContext());
    }
    expect(calls.map(({ body }) => body.messages.map(({ content }) => content))).toEqual([
      ['An example', '{"text":"{{x}}"}'],
      ['Translate: {{x}}'],
    ]);
  });

  test('describes itself with the prompt unrendered and no address', () => {
    const outputFormat = z.object({ n: z.number() });
    const task = llm({ model, instructions: 'Be {{tone}}.', parameters: { seed: 1 }, outputFormat });
    expect(task.describe({})).toEqual({
      provider: 'openai-compatible',
      model: 'small',
      messages: [{ role: 'system', content: 'Be {{tone}}.' }],
      parameters: { seed: 1 },
      outputFormat: {
        type: 'object',
        properties: { n: { type: 'number' } },
        required: ['n'],
        additionalProperties: false,
      },
    });
  });

  test('calls a function of params once for each value', async () => {
    const { url } = await serve(({ body }) => body.model);
    const options = jest.fn((params) => ({ model: openaiCompatible({ baseUrl: url, model: params.model }) }));
    const task = llm(options);
    expect(task.describe({ model: 'a' }).model).toBe('a');
    for (const name of ['a', 'b', 'a']) {
      expect(await task({ input: 'q' }, taskContext({ params: { model: name } }))).toBe(name);
    }
    expect(options).toHaveBeenCalledTimes(2);
  });

  test.each([
    [{ model, instructions: 'a', messages: [] }, 'instructions or messages, not both'],
    [{ model: 'gpt-4o' }, "model: must be a model from openaiCompatible() or fromAiSdk() (got 'gpt-4o')"],
    [{ model, temperature: 0 }, 'Unrecognized key: "temperature"'],
    [{ model, parameters: { stream: true } }, 'parameters: cannot set'],
    [{ model, outputFormat: { type: 'object' } }, 'outputFormat: must be a schema of zod 4'],
    [{ model, outputFormat: z.object({ at: z.date() }) }, 'outputFormat: Date cannot be represented'],
  ])('refuses bad options (%#)', (options, message) => {
    expect(() => llm(options)).toThrow(message);
  });
});

describe('fromAiSdk', () => {
  test('refuses a provider in place of a model', () => {
    const provider = createOpenAICompatible({ name: 'local', baseURL: 'http://127.0.0.1:1' });
    expect(() => fromAiSdk(provider)).toThrow('it takes a language model');
  });

  test('refuses a parameter that the AI SDK would ignore', async () => {
    const task = llm({ model: viaAiSdk('http://127.0.0.1:1'), parameters: { reasoning_effort: 'low' } });
    await expect(task({ input: 'q' }, taskContext())).rejects.toThrow("no setting 'reasoning_effort'");
  });
});
