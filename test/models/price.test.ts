import { expect, jest, test } from '@jest/globals';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { openaiCompatible } from '../../src';
import { fromAiSdk } from '../../src/ai-sdk';
import { hashJson } from '../../src/text/json';
import { makerPrice } from '../../src/pricing/price-table';
import { Recorder } from '../../src/engine/row/recorder';
import { callModel, requestHash } from '../../src/models/call-model';
import { ENGINE } from '../../src/models/engine-link';
import { assertPriced, pricerOf } from '../../src/models/price';
import { costText } from '../../src/report/cost-wording';
import { completion } from '../support/model-server';
import { taskContext } from './helpers';

const OPENAI = 'https://api.openai.com/v1';
const usage = { inputTokens: 1000, outputTokens: 100 };
const costAt = async (baseUrl, model, reply = { usage }, more = {}) =>
  (await pricerOf(openaiCompatible({ baseUrl, model, ...more })))(reply);

test('the table prices a call by its endpoint and the model that answered', async () => {
  const withDetails = { usage: { ...usage, cachedInputTokens: 400, reasoningTokens: 60 } };
  expect(await costAt(OPENAI, 'gpt-4o')).toBeCloseTo(0.0035, 10);
  expect(await costAt(OPENAI, 'gpt-4o', withDetails)).toBeCloseTo(0.003, 10);
  const azure = 'https://ours.openai.azure.com/openai/v1';
  expect(await costAt(azure, 'our-deployment', { usage, model: 'gpt-4o' })).toBeCloseTo(0.0035, 10);
});

test.each([
  ['a local model with a hosted name', 'http://localhost:11434/v1', 'deepseek-r1', { usage }],
  ['an unknown gateway', 'https://llm.example.com/v1', 'gpt-4o', { usage }],
  ['an unknown model', OPENAI, 'no-such-model', { usage }],
  ['a reply with no tokens', OPENAI, 'gpt-4o', {}],
])('%s has no price', async (_name, baseUrl, model, reply) => {
  expect(await costAt(baseUrl, model, reply)).toBeUndefined();
});

/** What a call costs whose reply has these fields. The dispatcher answers, so nothing is sent. */
async function recordedCost(baseUrl, { usage, ...fields }, { parameters, ...options } = {}) {
  const body = { ...completion('ok'), ...fields, usage: { prompt_tokens: 10_000, completion_tokens: 1000, ...usage } };
  const request = async () => ({ statusCode: 200, headers: {}, body: { text: async () => JSON.stringify(body) } });
  const model = openaiCompatible({ baseUrl, model: fields.model, dispatcher: { request }, ...options });
  const context = taskContext();
  await callModel(context, model, { messages: [], parameters }, () => undefined);
  return context.recordings[0].cost;
}

const OPENROUTER = 'https://openrouter.ai/api/v1';
const LLAMA = 'meta-llama/llama-3.3-70b-instruct';
const written = { prompt_tokens: 8000, completion_tokens: 200, prompt_tokens_details: { cache_write_tokens: 8000 } };

test.each([
  [OPENAI, { model: 'gpt-4o-2024-08-06', service_tier: 'priority' }, 0.0595],
  [OPENAI, { model: 'gpt-5', service_tier: 'flex' }, 0.01125],
  [OPENAI, { model: 'gpt-5', service_tier: 'default' }, 0.0225],
  [OPENAI, { model: 'gpt-5', service_tier: null }, 0.0225],
  [OPENAI, { model: 'gpt-5', service_tier: 'scale' }, null],
  [OPENAI, { model: 'gpt-4o', service_tier: 'flex' }, null],
  ['https://ours.openai.azure.com/openai/v1', { model: 'gpt-4o', service_tier: 'priority' }, null],
  [OPENAI, { model: 'gpt-5.6-terra', usage: written }, 0.0224],
  [OPENAI, { model: 'gpt-5.6-terra', usage: written, service_tier: 'priority' }, 0.0448],
  [OPENAI, { model: 'gpt-5.6-terra', usage: written, service_tier: 'flex' }, 0.0112],
  [OPENROUTER, { model: LLAMA, usage: { cost: 0.0097 } }, 0.0097],
  [OPENROUTER, { model: 'acme/new-model', usage: { cost: 0.0097 } }, 0.0097],
  [OPENROUTER, { model: LLAMA, usage: { cost: 0 } }, 0],
  [OPENROUTER, { model: 'a/b', usage: { cost: 1, cost_details: { upstream_inference_cost: 1 } } }, 1],
  [OPENROUTER, { model: 'a/b', usage: { cost: 1, is_byok: true, cost_details: { upstream_inference_cost: 20 } } }, 21],
  [OPENROUTER, { model: 'a/b', usage: { cost: 0, is_byok: true } }, null],
  [OPENAI, { model: 'gpt-4o', usage: { cost: -1 } }, 0.035],
  [OPENAI, { model: 'gpt-4o', usage: { cost: 'free' } }, 0.035],
  ['https://api.perplexity.ai', { model: 'sonar', usage: { cost: { total_cost: 0.016 } } }, 0.016],
  ['https://api.x.ai/v1', { model: 'grok-4', usage: { cost_in_usd_ticks: 5e8 } }, 0.05],
  ['http://localhost:4000', { model: 'house', usage: { cost: 0.002 } }, 0.002],
  ['http://localhost:4000', { model: 'gpt-4o' }, null],
  ['https://eu.api.openai.com/v1', { model: 'gpt-4o' }, 0.035],
  ['https://us.api.openai.com/v1', { model: 'gpt-5.6-terra' }, 0.0352],
  ['https://generativelanguage.googleapis.com/v1beta/openai', { model: 'models/gemini-2.5-flash' }, 0.0055],
  ['https://us-central1-aiplatform.googleapis.com/v1/openapi', { model: 'google/gemini-2.5-pro' }, 0.0225],
  ['https://api.together.ai/v1', { model: 'meta-llama/Llama-3.3-70B-Instruct-Turbo' }, 0.00968],
  ['https://api.together.xyz/v1', { model: 'openai/gpt-oss-120b' }, 0.0021],
  ['https://bedrock-mantle.us-east-1.api.aws/v1', { model: 'openai.gpt-oss-120b' }, 0.0021],
  ['https://ai-gateway.vercel.sh/v1', { model: 'anthropic/claude-sonnet-4.5' }, 0.045],
])('a reply from %s with %j costs %s', async (baseUrl, reply, usd) => {
  expect(await recordedCost(baseUrl, reply)).toEqual(usd === null ? null : expect.closeTo(usd, 10));
});

test("the tier that was asked for counts unless the reply names one, and a model's own price overrules all", async () => {
  const parameters = { service_tier: 'flex' };
  expect(await recordedCost(OPENAI, { model: 'gpt-5' }, { parameters })).toBeCloseTo(0.01125, 10);
  expect(await recordedCost(OPENAI, { model: 'gpt-5', service_tier: 'default' }, { parameters })).toBeCloseTo(
    0.0225,
    10,
  );
  const price = { input: 1, output: 10 };
  expect(await recordedCost(OPENROUTER, { model: LLAMA, usage: { cost: 5 } }, { price })).toBe(0.02);
});

test('a budget takes a model that the table lacks only where every reply states its cost', async () => {
  const check = (baseUrl) => assertPriced(openaiCompatible({ baseUrl, model: 'acme/new-model' }));
  await expect(check(OPENROUTER)).resolves.toBeUndefined();
  await expect(check(OPENAI)).rejects.toThrow('costBudget needs the price');
});

test("a recorded call of a closed model has its maker's price, and one of an open model has none", () => {
  for (const name of ['gpt-4o', 'GPT-4o-2024-08-06', 'openai/gpt-4o', 'openai:gpt-4o']) {
    expect(makerPrice(name, usage)).toBeCloseTo(0.0035, 10);
  }
  expect(makerPrice('us.anthropic.claude-sonnet-4-5-20250929-v1:0', usage)).toBeCloseTo(0.0045, 10);
  expect(makerPrice('claude-sonnet-4-5', usage, { cacheWriteTokens: 5000 })).toBeCloseTo(0.00525, 10);
  const open = ['openai/gpt-oss-120b', 'deepseek-r1', 'gemma-3', 'mistral-7b', 'gpt-j-6b', 'ollama/gpt-4o', ''];
  expect(open.map((name) => makerPrice(name, usage))).toEqual(open.map(() => undefined));
});

test("a model's own price comes before the table's, and is checked", async () => {
  const reply = { usage: { ...usage, cachedInputTokens: 400 } };
  expect(await costAt(OPENAI, 'gpt-4o', reply, { price: { input: 1, output: 10 } })).toBe(0.002);
  expect(await costAt(OPENAI, 'gpt-4o', reply, { price: { input: 1, output: 10, cachedInput: 0 } })).toBe(0.0016);
  await expect(costAt(OPENAI, 'm', reply, { price: { input: -1, output: 1 } })).rejects.toThrow('price.input');
});

test("a request's hash changes with all that the model sees, and not with a key", () => {
  const hashOf = (options, question) =>
    requestHash(openaiCompatible({ baseUrl: `${OPENAI}?version=1&key=one`, model: 'm', ...options }), {
      messages: [{ role: 'user', content: 'q' }],
      parameters: { seed: 1, temperature: 0 },
      outputSchema: { properties: { why: {}, answer: {} } },
      ...question,
    });
  const same = [
    hashOf({ baseUrl: `${OPENAI}/?version=1&key=two`, apiKey: 'other' }),
    hashOf({
      headers: { 'api-key': 'a', 'X-Gateway-Key': 'b', 'Helicone-Auth': 'c', 'x-request-id': 'd', 'x-no': undefined },
    }),
    hashOf({}, { parameters: { temperature: 0, seed: 1 } }),
  ];
  expect(same).toEqual([hashOf(), hashOf(), hashOf()]);
  const others = [
    hashOf({ baseUrl: `${OPENAI}?version=2` }),
    hashOf({ model: 'n' }),
    ...['x-route', 'x-portkey-provider', 'x-portkey-virtual-key', 'x-routing-key', 'x-max-tokens'].flatMap((name) =>
      ['alpha', 'beta'].map((value) => hashOf({ headers: { [name]: value } })),
    ),
    hashOf({ baseUrl: `${OPENAI}?version=1&routing_key=alpha` }),
    hashOf({}, { parameters: { seed: 2, temperature: 0 } }),
    hashOf({}, { outputSchema: { properties: { answer: {}, why: {} } } }),
    hashOf({}, { tools: [{ name: 'look', schema: {} }] }),
  ];
  expect(new Set([hashOf(), ...others]).size).toBe(others.length + 1);
});

test('a request with no routing headers keeps the hash under which version 0.2 cached it', () => {
  const model = openaiCompatible({ baseUrl: OPENAI, model: 'm', apiKey: 'key' });
  const parts = [`${OPENAI}/chat/completions`, 'openai-compatible', 'm', {}, '[[],null,null]'];
  expect(requestHash(model, { messages: [] })).toBe(hashJson(parts));
});

test("the headers of an AI SDK's provider are part of a request's hash, and its key is not", () => {
  const hashOf = (options) =>
    requestHash(fromAiSdk(createOpenAICompatible({ name: 'ours', baseURL: OPENAI, ...options })('m')), {
      messages: [],
    });
  expect(hashOf({ apiKey: 'one' })).toBe(hashOf({ apiKey: 'two' }));
  expect(hashOf({ headers: { 'x-route': 'alpha' } })).not.toBe(hashOf({ headers: { 'x-route': 'beta' } }));
});

test('a model of the AI SDK is cached only when it is given an endpoint', async () => {
  const languageModel = createOpenAICompatible({ name: 'ours', baseURL: 'http://127.0.0.1:1' })('sdk-model');
  const engine = {
    isCaching: true,
    offTheClock: (work) => work(),
    keyOfRequest: (hash) => hash,
    payOnce: ({ key }) => key,
  };
  const keyFor = (options) => callModel({ [ENGINE]: engine }, fromAiSdk(languageModel, options), { messages: [] });
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const keys = [await keyFor(), await keyFor(), await keyFor({ endpoint: 'ours' })];
  const warnings = stderr.mock.calls.flat();
  stderr.mockRestore();
  expect(keys).toEqual([undefined, undefined, expect.any(String)]);
  expect(warnings).toEqual([expect.stringContaining('"sdk-model" has no endpoint')]);
});

test.each([
  [{ made: 2, reused: 0 }, { usd: 0.0004, unpricedCalls: 0 }, '$0.0004'],
  [{ made: 2, reused: 0 }, { usd: 0.5, unpricedCalls: 1 }, 'at least $0.50'],
  [{ made: 2, reused: 0 }, { usd: null, unpricedCalls: 2 }, 'unknown'],
  [{ made: 1, reused: 1 }, { usd: 0, unpricedCalls: 1 }, 'unknown'],
  [{ made: 0, reused: 2 }, { usd: null, unpricedCalls: 0 }, '$0.00'],
  [{ made: 0, reused: 0 }, { usd: null, unpricedCalls: 0 }, undefined],
])('the calls %j with the cost %j read as %s', (calls, cost, text) => {
  expect(costText({ calls, cost })).toBe(text);
});

test.each([
  [{ model: 'gpt-4o', usage }, 0.0035],
  [{ model: 'gpt-4o', usage: { ...usage, cachedInputTokens: 400 } }, 0.003],
  [{ model: 'gpt-4o', usage: { ...usage, inputTokenDetails: { cacheReadTokens: 400 } } }, 0.003],
  [{ model: 'gpt-4o', usage, cost: 0 }, 0],
  [{ model: 'gpt-4o', usage, cost: null }, undefined],
  [{ model: 'gpt-4o', usage: { inputTokens: 1000 } }, undefined],
  [{ model: 'llama-3.3-70b', usage }, undefined],
  [{ usage }, undefined],
])('record(%j) costs %s', (recording, usd) => {
  const recorder = new Recorder({ add: () => undefined });
  recorder.record(recording);
  const unpricedCalls = usd === undefined ? 1 : 0;
  expect(recorder.recorded).toMatchObject({ calls: 1, unpricedCalls });
  expect(recorder.recorded.cost).toEqual(usd === undefined ? undefined : expect.closeTo(usd, 10));
});
