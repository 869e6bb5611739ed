import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { beforeAll, describe, expect, jest, test } from '@jest/globals';
import { createOpenAICompatible as createOnVersion5 } from 'ai5-openai-compatible';
import { z } from 'zod';
import { hostedParameters } from '../../src/backends/launchdarkly/judge-parameters';
import { classify } from '../../src/engine/allow-list';
import { fromAiSdk } from '../../src/models/from-ai-sdk';
import { llm } from '../../src/models/llm';
import { openaiCompatible } from '../../src/models/openai-compatible';
import { completion, toolReply } from '../support/model-server';
import { cases, OUTCOMES, rejection, serve, taskContext } from './helpers';

/** Makes `fromAiSdk` load this package in place of `ai`. */
function useAiSdk(name) {
  beforeAll(() => {
    const sdk = jest.requireActual(name);
    jest.resetModules();
    jest.doMock('ai', () => sdk);
  });
}

const viaAiSdk = (create) => (baseURL) =>
  fromAiSdk(create({ name: 'local', baseURL, supportsStructuredOutputs: true })('m'));

describe.each([
  ['openaiCompatible', 'ai', (baseUrl) => openaiCompatible({ baseUrl, model: 'm' })],
  ['fromAiSdk on version 6', 'ai', viaAiSdk(createOpenAICompatible)],
  ['fromAiSdk on version 5', 'ai5', viaAiSdk(createOnVersion5)],
])('%s', (kind, sdk, modelAt) => {
  useAiSdk(sdk);

  async function outcomeOf(body, status = 200) {
    const { url } = await serve(() => ({ status, body }));
    const context = taskContext();
    const outcome = await llm({ model: modelAt(url) })({ input: 'q' }, context).then(
      (output) => ({ output }),
      (error) => ({ ...classify(error), message: error.message }),
    );
    return { ...outcome, usage: context.recordings[0]?.usage };
  }

  test.each(cases)('a reply like that of $like: $right', async ({ status, body, right }) => {
    expect(await outcomeOf(body, status)).toMatchObject(OUTCOMES[right]);
  });

  test.each([
    [['STOP', 'eos', 'End_Turn', 'eos_token', 'stop_sequence', 'COMPLETE', '', null], { output: 'Rome' }],
    [['abort', 'ERROR', 'network_error', 'cancelled'], { cause: 'aborted_reply', retryable: true }],
    [['SAFETY', 'sensitive', 'guardrail_intervened', 'ERROR_TOXIC'], { cause: 'refusal', retryable: false }],
    [['MAX_TOKENS', 'pause_turn', 'other', 'nonstop'], { cause: 'cut_off_reply', retryable: false }],
  ])('the finish reasons %j, whose tokens count', async (reasons, outcome) => {
    for (const finish_reason of reasons) {
      const usage = { inputTokens: 10, outputTokens: 5 };
      expect(await outcomeOf(completion('Rome', { finish_reason }))).toMatchObject({ ...outcome, usage });
    }
  });

  test.each([
    [{ error: { code: '429', message: 'x' } }, { rateLimited: true }],
    [[{ error: { status: 'RESOURCE_EXHAUSTED' } }], { rateLimited: true }],
    [
      { type: 'error', error: { type: 'overloaded_error' } },
      { cause: 'HTTP 502', retryable: true },
    ],
    [{ error: { type: 'insufficient_quota' } }, { cause: 'quota', retryable: false }],
    [{ error: { code: 'context_length_exceeded' } }, { cause: 'HTTP 400 context_length_exceeded' }],
    [{ error: 'The model is loading' }, { retryable: true, message: expect.stringContaining('is loading') }],
    [completion('The', { error: { code: 400, message: 'x' } }), { retryable: false, usage: { outputTokens: 5 } }],
    [{ ...completion('Rome'), error: null }, { output: 'Rome' }],
    [{ choices: [{ finish_reason: 'content_filter' }] }, { cause: 'refusal' }],
    ['<html>Welcome</html>', { cause: 'unreadable_reply', retryable: true }],
    ['{"choices":[{"mess', { cause: 'unreadable_reply', retryable: true }],
  ])('a 200 with %j', async (body, outcome) => {
    expect(await outcomeOf(body)).toMatchObject(outcome);
  });

  test.each([
    [
      {
        total_tokens: 150,
        prompt_tokens_details: { cached_tokens: 40 },
        completion_tokens_details: { reasoning_tokens: 30 },
      },
      { outputTokens: 50, cachedInputTokens: 40, reasoningTokens: 30 },
    ],
    [
      { total_tokens: 170, completion_tokens_details: { reasoning_tokens: 20 } },
      { outputTokens: 70, reasoningTokens: 20 },
    ],
    [{ completion_tokens_details: { reasoning_tokens: 200 } }, { outputTokens: 250, reasoningTokens: 200 }],
    [{ total_tokens: 450 }, { outputTokens: 350, reasoningTokens: 300 }],
    [
      { total_tokens: 150, prompt_cache_hit_tokens: 64 },
      { outputTokens: 50, cachedInputTokens: 64 },
    ],
    [
      { total_tokens: 210, cache_read_input_tokens: 60 },
      { inputTokens: 160, outputTokens: 50, cachedInputTokens: 60 },
    ],
  ])('100 tokens in and 50 out, with %j', async (more, expected) => {
    const { usage } = await outcomeOf({
      ...completion('ok'),
      usage: { prompt_tokens: 100, completion_tokens: 50, ...more },
    });
    expect(usage).toEqual({ inputTokens: 100, ...expected });
  });

  test('sends only the string rules that strict mode takes, and records and checks them all', async () => {
    const outputFormat = z.object({ format: z.url(), id: z.string().startsWith('a'), at: z.array(z.iso.duration()) });
    const { url, calls } = await serve(() => '{"format":"no address","id":"a","at":[]}');
    const task = llm({ model: modelAt(url), outputFormat });
    expect(classify(await rejection(task({ input: 'q' }, taskContext()))).cause).toBe('invalid_output');
    expect(calls[0].body.response_format.json_schema.schema.properties).toEqual({
      format: { type: 'string', description: 'Format: uri.' },
      id: { type: 'string', pattern: '^a.*' },
      at: { type: 'array', items: { type: 'string', format: 'duration' } },
    });
    expect(task.describe({}).outputFormat.properties).toEqual(z.toJSONSchema(outputFormat).properties);
  });

  test("converts a tool's zod schema, and tells the model of arguments that miss it", async () => {
    const replies = [toolReply(['find', { id: 'x' }], ['find', { id: 7 }]), 'Done'];
    const { url, calls } = await serve(({ attempt }) => replies[attempt - 1]);
    const find = { schema: z.object({ id: z.number(), limit: z.number().default(3) }), execute: (args) => args };
    expect(await llm({ model: modelAt(url) })({ input: 'q' }, taskContext({ tools: { find } }))).toBe('Done');
    expect(calls[0].body.tools[0].function.parameters).toEqual({
      type: 'object',
      properties: { id: { type: 'number' }, limit: { type: 'number', default: 3 } },
      required: ['id'],
      additionalProperties: false,
    });
    const results = calls[1].body.messages.slice(-2).map(({ content }) => content);
    expect(results).toEqual([expect.stringMatching(/do not fit the schema: id: /), '{"id":7,"limit":3}']);
  });

  test('sends a bare list of parts as images, also where {{input}} puts it', async () => {
    const { url, calls } = await serve(() => 'ok');
    const text = (words) => ({ type: 'text', text: words });
    const input = [text('{{this}}'), { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA' } }];
    for (const messages of [[], [{ role: 'user', content: 'See {{input}} and say' }]]) {
      await llm({ model: modelAt(url), messages })({ input }, taskContext());
    }
    expect(calls.map(({ body }) => body.messages)).toEqual([
      [{ role: 'user', content: input }],
      [{ role: 'user', content: [text('See '), ...input, text(' and say')] }],
    ]);
  });

  test('takes a named tool choice in the form of Chat Completions', async () => {
    const { url, calls } = await serve(() => 'ok');
    const tool_choice = { type: 'function', function: { name: 'find' } };
    const tools = { find: { schema: { type: 'object' }, execute: () => null } };
    await llm({ model: modelAt(url), parameters: { tool_choice } })({ input: 'q' }, taskContext({ tools })).catch(
      () => null,
    );
    expect(calls[0].body.tool_choice).toEqual(tool_choice);
  });

  test('names the way out when a model takes no tools while it reasons', async () => {
    const message = 'Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions.';
    expect((await outcomeOf({ error: { message } }, 400)).message).toMatch(/reasoning_effort: 'none'.*Responses API/);
  });

  test("takes a hosted judge's parameters", async () => {
    const { url, calls } = await serve(() => 'ok');
    const model = modelAt(url);
    const hosted = { maxTokens: 9, topP: 0.5, top_k: 3, reasoning_effort: 'low', api_key: 'x', seed: null };
    const parameters = hostedParameters({ provider: 'OpenAI', parameters: hosted }, model);
    await llm({ model, parameters })({ input: 'q' }, taskContext());
    const own = kind === 'openaiCompatible' ? { max_completion_tokens: 9, reasoning_effort: 'low' } : { max_tokens: 9 };
    expect(calls[0].body).toEqual({ model: 'm', messages: expect.any(Array), top_p: 0.5, ...own });
  });
});

describe('other providers of the AI SDK', () => {
  const replying = (specificationVersion, result) =>
    fromAiSdk({
      specificationVersion,
      provider: 'other',
      modelId: 'm',
      supportedUrls: {},
      doGenerate: async () => ({ content: [{ type: 'text', text: 'Rome' }], warnings: [], ...result }),
    }).generate({ messages: [{ role: 'user', content: 'q' }], signal: new AbortController().signal });

  describe('on version 6', () => {
    useAiSdk('ai');

    test.each([
      ['other', undefined, { finish: 'complete' }],
      ['other', 'LANGUAGE', { finish: 'cut-off', finishReason: 'LANGUAGE' }],
      ['error', 'MALFORMED_FUNCTION_CALL', { error: { status: 502 } }],
      ['content-filter', 'IMAGE_OTHER', { finish: 'refused' }],
    ])('the finish reason %s (%s)', async (unified, raw, ending) => {
      const usage = { inputTokens: { total: 9, cacheRead: 4 }, outputTokens: { total: 7, reasoning: 2 } };
      expect(await replying('v3', { finishReason: { unified, raw }, usage })).toMatchObject({
        ...ending,
        usage: { inputTokens: 9, outputTokens: 7, cachedInputTokens: 4, reasoningTokens: 2 },
      });
    });

    test("a user's providerOptions leave a loose schema not strict", async () => {
      const { url, calls } = await serve(() => '{}');
      const parameters = { providerOptions: { openaiCompatible: { user: 'me' } } };
      const outputFormat = z.object({ a: z.string().optional() });
      await llm({ model: viaAiSdk(createOpenAICompatible)(url), parameters, outputFormat })(
        { input: 'q' },
        taskContext(),
      );
      expect(calls[0].body).toMatchObject({ user: 'me', response_format: { json_schema: { strict: false } } });
    });
  });

  describe('on version 5', () => {
    useAiSdk('ai5');

    test.each([
      ['unknown', {}, 'complete'],
      ['other', {}, 'cut-off'],
      ['unknown', { stop_reason: 'compaction' }, 'cut-off'],
    ])('the finish reason %s with %j', async (finishReason, body, finish) => {
      const usage = { inputTokens: 9, outputTokens: 5, reasoningTokens: 2, totalTokens: 16 };
      const reply = await replying('v2', { finishReason, usage, response: { body } });
      expect(reply).toMatchObject({ finish, usage: { inputTokens: 9, outputTokens: 7 } });
    });
  });
});

describe("Anthropic's compatible endpoint", () => {
  async function requestFor(outputFormat, reply, parameters) {
    const { url, calls } = await serve(() => reply);
    const model = openaiCompatible({ baseUrl: url, model: 'm', provider: 'anthropic' });
    const outcome = await llm({ model, outputFormat, parameters })({ input: 'q' }, taskContext()).catch(classify);
    return { outcome, ...calls[0].body };
  }

  test.each([undefined, { response_format: { type: 'json_object' } }])(
    'gets a strict schema without bounds, given %j',
    async (parameters) => {
      const format = z.object({ n: z.int(), stars: z.number().max(5).optional() });
      const { response_format, outcome } = await requestFor(format, '{"n":1,"stars":6}', parameters);
      expect(response_format.json_schema.strict).toBe(true);
      expect(response_format.json_schema.schema.properties).toEqual({
        n: { type: 'integer' },
        stars: { type: 'number', description: 'maximum: 5' },
      });
      expect(outcome.cause).toBe('invalid_output');
    },
  );

  test('is asked in words for an open object', async () => {
    const { response_format, messages, outcome } = await requestFor(z.record(z.string(), z.number()), '{"a":1}');
    expect([response_format, outcome]).toEqual([undefined, { a: 1 }]);
    expect(messages[0].content).toContain('"additionalProperties":{"type":"number"}');
  });
});

test.each([
  ['https://generativelanguage.googleapis.com/v1beta/openai', { temperature: 0, max_completion_tokens: 9 }],
  ['https://api.mistral.ai/v1', { temperature: 0, max_tokens: 9, random_seed: 1 }],
  ['http://localhost:8000/v1', { temperature: 0, max_completion_tokens: 9, top_k: 3, seed: 1 }],
])("%s gets only the hosted judge's parameters that it knows", (baseUrl, passed) => {
  const parameters = { temperature: 0, maxTokens: 9, top_k: 3, seed: 1 };
  expect(hostedParameters({ parameters }, openaiCompatible({ baseUrl, model: 'm' }))).toEqual(passed);
});

describe.each(['ai', 'ai5'])("Vercel's gateway in %s", (sdk) => {
  useAiSdk(sdk);

  test('halts a run with a bad key', async () => {
    const { url } = await serve(() => ({
      status: 401,
      body: { error: { type: 'authentication_error', message: 'No' } },
    }));
    const model = fromAiSdk((await import('ai')).createGateway({ baseURL: url, apiKey: 'wrong' })('openai/gpt-4o'));
    const error = await rejection(llm({ model })({ input: 'q' }, taskContext()));
    expect(classify(error)).toMatchObject({ cause: 'HTTP 401', shared: true, retryable: false });
  });
});
