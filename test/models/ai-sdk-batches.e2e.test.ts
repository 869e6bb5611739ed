import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startAnthropicBatches, startOpenAiBatches } from '../support/batch-server';
import { answerTo } from '../support/deployment';
import { RESET } from '../support/model-server';
import { describeWithNewerNode, newerProject } from '../support/newer-node';
import { waitFor } from '../support/wait';

// One process runs every case, each against a server of its own, and prints how they went.
const SCRIPT = `
import { existsSync } from 'node:fs';
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { wrapLanguageModel } from 'ai';
import { defineEvaluation, evaluate, exactMatch, llm } from 'temporal-evals';
import { fromAiSdk } from 'temporal-evals/ai-sdk';
import { z } from 'zod';

const urls = JSON.parse(process.env.URLS);
const dataset = [0, 1, 2].map((index) => ({ input: 'q' + index, expectedOutput: 'a' + index }));
const providerOf = (name) => (name === 'openai' ? createOpenAI : createAnthropic)({ baseURL: urls[name] ?? urls.plain, apiKey: 'key' });
const outcomes = {};
async function run(name, { provider = providerOf(name), wrap = (model) => model, task, signal, ...options } = {}) {
  const endpoint = name === 'openai' ? 'https://api.openai.com/v1' : 'https://api.anthropic.com';
  const model = fromAiSdk(wrap(provider(name === 'openai' ? 'gpt-4o' : 'claude-sonnet-4-5')), { endpoint, provider });
  const definition = defineEvaluation({ key: name, dataset, task: llm({ model, ...task }), scorers: [exactMatch()], ...options });
  outcomes[name] = await evaluate(definition, { batchApi: { poll: 20 }, signal }).then(({ summary }) => summary, (error) => error.message);
}

const cancel = new AbortController();
setInterval(() => existsSync('cancel') && cancel.abort(), 20).unref();
await Promise.all([
  ...['plain', 'failing', 'lost', 'absent', 'openai'].map((name) => run(name)),
  run('tools', { tools: { look: { schema: z.object({}), execute: () => 'found' } } }),
  run('format', { task: { outputFormat: z.object({ city: z.string() }) }, scorers: [] }),
  run('cancelled', { signal: cancel.signal }),
  run('wrapped', { wrap: (model) => wrapLanguageModel({ model, middleware: {} }) }),
]);
console.log(JSON.stringify(outcomes));
`;

const THINKING = { type: 'thinking', thinking: 'Let me look.', signature: 'signed' };
const answers = ({ prompt }) => answerTo(prompt);
const sizes = ({ batches }) => batches.map(({ requests }) => requests.length);
const others = ['x', 'y', 'z'].map((id) => ({ custom_id: id, params: { messages: [{ role: 'user', content: id }] } }));

function response(text) {
  const content = [{ type: 'output_text', text, annotations: [] }];
  const output = [{ type: 'message', role: 'assistant', id: 'msg_1', content }];
  const usage = { input_tokens: 10, output_tokens: 5 };
  return { status: 200, body: { id: 'resp_1', created_at: 0, model: 'gpt-4o', output, usage } };
}

describeWithNewerNode('batches through AI SDK 7', () => {
  const servers = {};
  let outcomes;

  beforeAll(async () => {
    const call = { type: 'tool_use', id: 'call_1', name: 'look', input: {} };
    const handlers = {
      plain: answers,
      lost: answers,
      absent: answers,
      cancelled: answers,
      format: () => '{"city":"Oslo"}',
      failing: ({ prompt, attempt }) =>
        prompt === 'q0'
          ? { type: 'invalid_request_error' }
          : prompt === 'q1' && attempt === 1
            ? { type: 'overloaded_error' }
            : answerTo(prompt),
      tools: ({ body: { messages } }) =>
        messages.length === 1 ? { status: 200, content: [THINKING, call] } : answerTo(messages[0].content[0].text),
    };
    for (const [name, handler] of Object.entries(handlers)) servers[name] = await startAnthropicBatches(handler);
    servers.openai = await startOpenAiBatches(({ prompt }) => response(answerTo(prompt)), { queueLimit: 2 });
    const { failing, lost, absent, cancelled } = servers;
    failing.after = (step) =>
      void (step === 'create' && failing.batches.length === 1 && failing.end(failing.batches[0], { finished: 2 }));
    lost.after = (step) => step === 'create' && lost.add(others) && lost.add(others.slice(1)) && RESET;
    absent.before = (step) => step === 'create' && absent.batches.length === 0 && absent.add(others) && RESET;
    cancelled.hold = true;

    const urls = Object.fromEntries(Object.entries(servers).map(([name, { url }]) => [name, url]));
    const app = newerProject({ 'script.mjs': SCRIPT });
    const script = app.script('script.mjs', { URLS: JSON.stringify(urls) });
    await Promise.race([script.ended, waitFor(() => cancelled.steps.includes('status'))]);
    if (cancelled.batches[0]) cancelled.batches[0].done = 2;
    app.write('cancel', '');
    const { stdout, stderr } = await script.ended;
    outcomes = JSON.parse(stdout || stderr);
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

  test("a run goes through one of Anthropic's batches, at half of the table's price", () => {
    expect(outcomes.plain).toMatchObject({ passed: true, usage: { inputTokens: 30, outputTokens: 15 } });
    expect(outcomes.plain.cost.usd).toBeCloseTo((30 * 1.5 + 15 * 7.5) / 1e6, 9);
    expect(sizes(servers.plain)).toEqual([3]);
  });

  test('requests that expired or met an overload are sent again, and a bad one is not', () => {
    expect(outcomes.failing).toMatchObject({ rows: { passed: 2, error: 1 }, errors: [{ cause: 'HTTP 400' }] });
    expect(servers.failing.submitted()).toEqual(['q0', 'q1', 'q2', 'q1', 'q2']);
  });

  test("after a lost reply, a batch is told from another user's of the same size by its ids", () => {
    expect([outcomes.lost.passed, sizes(servers.lost)]).toEqual([true, [3, 3, 2]]);
    expect([outcomes.absent.passed, servers.absent.submitted()]).toEqual([true, ['x', 'y', 'z', 'q0', 'q1', 'q2']]);
  });

  test('a tool loop sends its signed reasoning back in the next batch', () => {
    expect([outcomes.tools.passed, sizes(servers.tools)]).toEqual([true, [3, 3]]);
    expect(servers.tools.batches[1].requests[0].body.messages[1].content).toMatchObject([THINKING, { name: 'look' }]);
  });

  test('an output format reaches the provider', () => {
    expect(outcomes.format.passed).toBe(true);
    expect(JSON.stringify(servers.format.batches[0].requests[0].body)).toContain('"city"');
  });

  test('a cancel keeps what the batch had finished', () => {
    expect(outcomes.cancelled).toMatchObject({ status: 'cancelled', calls: { made: 2 } });
  });

  test("OpenAI's full queue is split, and its files are deleted", () => {
    expect([outcomes.openai.passed, sizes(servers.openai), servers.openai.files.size]).toEqual([true, [3, 2, 1], 0]);
  });

  test('a model with a middleware, which a batch would pass over, is refused', () => {
    expect(outcomes.wrapped).toContain('has none');
  });
});
