import { expect, jest, test } from '@jest/globals';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { openaiCompatible } from '../../src';
import { fromAiSdk } from '../../src/ai-sdk';
import { callModel, requestHash } from '../../src/models/call-model';
import { ENGINE } from '../../src/models/engine-link';
import { pricerOf } from '../../src/models/price';
import { costText } from '../../src/report/cost-wording';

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
    hashOf({ baseUrl: `${OPENAI}/?version=1&key=two`, apiKey: 'other', headers: { 'x-team': 'a' } }),
    hashOf({}, { parameters: { temperature: 0, seed: 1 } }),
  ];
  expect(same).toEqual([hashOf(), hashOf()]);
  const others = [
    hashOf({ baseUrl: `${OPENAI}?version=2` }),
    hashOf({ model: 'n' }),
    hashOf({}, { parameters: { seed: 2, temperature: 0 } }),
    hashOf({}, { outputSchema: { properties: { answer: {}, why: {} } } }),
    hashOf({}, { tools: [{ name: 'look', schema: {} }] }),
  ];
  expect(new Set([hashOf(), ...others]).size).toBe(others.length + 1);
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
