import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { defineEvaluation, exactMatch, judge, latency, llm, openaiCompatible, scorer } from '../../src';
import { ENGINE } from '../../src/models/engine-link';
import { deleteRun, findObstacle } from '../../src/store/deleting/delete-runs';
import { forget } from '../../src/store/deleting/forget';
import { ProviderBatchStore } from '../../src/store/provider-batches';
import { summarize } from '../../src/store/stored-run';
import { startOpenAiBatches } from '../support/batch-server';
import { answerTo, deploy, historyText, numberedRows, QUICK_RETRY } from '../support/deployment';
import { completion, RESET, toolReply } from '../support/model-server';
import { hasPostgres, newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { storeText } from '../support/store-text';
import { waitFor } from '../support/wait';

const VERDICT = '{"reasoning":"Right.","score":1}';
const answers = ({ prompt, body }) => (body.model === 'judge' ? VERDICT : answerTo(prompt));
const prompts = (count) => numberedRows(count).map(({ input }) => input);
const sizes = ({ batches }) => batches.map(({ requests }) => requests.length);
/** A call of 10 and 5 tokens costs $2 directly, and $1 in a batch. */
const price = { input: 100_000, output: 200_000 };
const once =
  (wanted, reply, times = 1) =>
  (step) =>
    step === wanted && times-- > 0 && reply;

const stops = [];
afterEach(async () => {
  for (const stop of stops.splice(0).reverse()) await stop();
});

/** `options(model)` adds to a definition with four rows, an `llm` task and `exactMatch`. */
async function setUp({ handler = answers, server: serverOptions, options = () => ({}), store } = {}) {
  const server = await startOpenAiBatches(handler, serverOptions);
  const model = (name = 'm') => openaiCompatible({ baseUrl: server.url, model: name, price });
  const definition = defineEvaluation({
    key: 'qa',
    dataset: numberedRows(4),
    task: llm({ model: model() }),
    scorers: [exactMatch()],
    batchApi: { poll: 10 },
    retry: QUICK_RETRY,
    ...options(model),
  });
  let deployment = await deploy([definition], { store });
  stops.push(server.close, () => deployment.stop());
  const { location, taskQueue } = deployment;
  const restart = async () => {
    await deployment.stop();
    return (deployment = await deploy([definition], { store: location, taskQueue }));
  };
  const retry = async (id, retryOptions) => (await deployment.evals.retry(id, retryOptions)).result();
  const untilWaiting = (handle) => waitFor(async () => (await handle.progress()).waiting);
  return { ...deployment, server, restart, retry, untilWaiting };
}

async function wholeRun(count, store) {
  const { server, run, rows, history } = await setUp({
    store,
    options: (model) => ({
      dataset: numberedRows(count),
      scorers: [exactMatch(), judge('right', { model: model('judge'), rubric: 'It is right.' }), latency()],
    }),
  });
  const summary = await run('qa');
  expect(summary).toMatchObject({ passed: true, rows: { passed: count }, calls: { made: 2 * count, reused: 0 } });
  expect(summary.cost).toEqual({ usd: 2 * count, task: count, scorers: { right: count }, unpricedCalls: 0 });
  expect(summary.scorers[2]).toMatchObject({ skipped: count, mean: null });
  expect(summary.waiting).toBeUndefined();
  expect(server.batches.map(({ requests }) => [requests.length, requests[0].body.model])).toEqual([
    [count, 'm'],
    [count, 'judge'],
  ]);
  expect([server.live, server.files.size]).toEqual([[], 0]);
  const [row] = await rows(summary.runId);
  expect(row).toMatchObject({ output: 'a0', cost: 1, latencyMs: undefined, trace: { cost: 1, latencyMs: null } });
  expect(historyText(await history(summary.runId))).not.toMatch(/q17\b/);
}

test('tasks go in one batch and judges in the next, at half the price, and no file is left', () => wholeRun(210));

describeIf(hasPostgres, 'PostgreSQL is not installed')('on PostgreSQL', () => {
  test('a run goes through batches', async () => wholeRun(20, await newPostgresDatabase()));
});

test('a tool loop takes a batch for each turn, and runs each tool once', async () => {
  const looked = [];
  const { server, run } = await setUp({
    handler: ({ prompt, body }) => (body.messages.length === 1 ? toolReply(['look', { prompt }]) : answerTo(prompt)),
    options: () => ({ tools: { look: { schema: { type: 'object' }, execute: ({ prompt }) => looked.push(prompt) } } }),
  });
  expect(await run('qa')).toMatchObject({ passed: true, calls: { made: 8 }, cost: { usd: 8 } });
  expect([sizes(server), looked.sort()]).toEqual([[4, 4], prompts(4)]);
});

test('cached calls are not sent, and a gate on latency does not take replies from a batch', async () => {
  const { server, run, location } = await setUp({ options: () => ({ cache: true }) });
  await run('qa', { limit: 3 });
  expect(await run('qa')).toMatchObject({ passed: true, calls: { made: 1, reused: 3 } });
  expect(sizes(server)).toEqual([3, 1]);

  const task = llm({ model: openaiCompatible({ baseUrl: server.url, model: 'm' }) });
  const scorers = [latency({ maxMean: 1e6 })];
  const timed = await deploy(
    [defineEvaluation({ key: 'timed', dataset: numberedRows(4), task, scorers, cache: true })],
    { store: location },
  );
  stops.push(timed.stop);
  expect(await timed.run('timed')).toMatchObject({ passed: true, scorers: [{ scored: 4 }] });
});

test('with the cache on, equal requests are paid for once, but each trial is a sample of its own', async () => {
  const dataset = ['q0', 'q1', 'q0', 'q0'].map((input, at) => ({
    id: `r${at}`,
    input,
    expectedOutput: answerTo(input),
  }));
  const { server, run } = await setUp({
    handler: (call) => (call.prompt === 'q0' && call.attempt === 1 ? { status: 500 } : answers(call)),
    options: () => ({ dataset, cache: true, trials: 2 }),
  });
  expect(await run('qa')).toMatchObject({ passed: true, calls: { made: 4, reused: 4 }, cost: { usd: 4 } });
  expect(server.billed.sort()).toEqual(['q0', 'q0', 'q1', 'q1']);
});

describe("a task of one's own", () => {
  test('has its calls batched, side by side where it makes them so, by a worker that has yet to meet its model', async () => {
    const { server, evals, restart, untilWaiting } = await setUp({
      server: { hold: true },
      options: (model) => ({
        async task(row, context) {
          const ask = () => llm({ model: model() })(row, context);
          const samples = await Promise.all([ask(), ask()]);
          return llm({ model: model('other') })({ input: samples[1] }, context);
        },
      }),
    });
    const handle = await evals.start('qa');
    await untilWaiting(handle);
    const next = await restart();
    server.hold = false;
    const summary = await next.evals.getHandle(handle.runId).result();
    expect(summary).toMatchObject({ passed: true, calls: { made: 12, reused: 0 }, cost: { usd: 12 } });
    expect(sizes(server)).toEqual([8, 4]);
  });

  test('parks with the cache on, when two rows make the same two requests in opposite order', async () => {
    const waiting = [];
    const { run } = await setUp({
      options: (model) => ({
        dataset: [{ input: ['q0', 'q1'] }, { input: ['q1', 'q0'] }],
        async task({ input }, context) {
          const ask = (input) => llm({ model: model() })({ input }, context);
          await new Promise((resolve) => waiting.push(resolve) >= 2 && waiting.forEach((go) => go()));
          return Promise.all([ask(input[0]), sleep(10).then(() => ask(input[1]))]);
        },
        scorers: [],
        cache: true,
      }),
    });
    expect(await run('qa')).toMatchObject({ passed: true, rows: { passed: 2 } });
  });

  test('fails, and does not pay for ever, if it asks something else each time', async () => {
    let count = 0;
    const { server, run, rows } = await setUp({
      options: (model) => ({ task: (_row, context) => llm({ model: model() })({ input: `q${count++}` }, context) }),
    });
    const summary = await run('qa');
    expect([summary.rows.error, sizes(server)]).toEqual([4, [4]]);
    expect((await rows(summary.runId))[0].error).toContain('context.checkpoint()');
  });

  test('cannot put a secret in the store', async () => {
    const apiKey = 'a-key-that-is-long-enough';
    const { server, run, location } = await setUp({
      options: (model) => {
        openaiCompatible({ baseUrl: 'http://127.0.0.1:1', model: 'm', apiKey });
        return { task: (_row, context) => llm({ model: model() })({ input: apiKey }, context) };
      },
    });
    expect((await run('qa')).errors).toMatchObject([{ cause: 'SecretMasked', count: 4 }]);
    expect([server.steps, (await storeText(location)).includes(apiKey)]).toEqual([[], false]);
  });
});

describe('what is sent again', () => {
  test('of an expired batch, only the requests that did not finish', async () => {
    const { server, evals } = await setUp({ server: { hold: true } });
    const handle = await evals.start('qa');
    server.end(await waitFor(() => server.batches[0]), { status: 'expired', finished: 3 });
    server.hold = false;
    expect(await handle.result()).toMatchObject({ passed: true, cost: { usd: 4 } });
    expect([sizes(server), server.billed.sort()]).toEqual([[4, 1], prompts(4)]);
  });

  test('only failures on the allow-list, as often as `retry` says, and the others on a retry', async () => {
    const failures = { q0: () => 400, q1: (attempt) => attempt === 1 && 500, q2: () => 429 };
    let isMended = false;
    const { server, run, retry } = await setUp({
      handler: ({ prompt, attempt }) => {
        const status = !isMended && failures[prompt]?.(attempt);
        return status ? { status } : answerTo(prompt);
      },
    });
    const first = await run('qa');
    expect(first.errors.map(({ cause }) => cause).sort()).toEqual(['HTTP 400', 'HTTP 429']);
    expect(sizes(server)).toEqual([4, 2, 1, 1]);
    isMended = true;
    expect(await retry(first.runId)).toMatchObject({ passed: true, cost: { usd: 4 } });
    expect(server.billed.sort()).toEqual(prompts(4));
  });

  test("a judge's reply that cannot be read, and not a refusal", async () => {
    const refusal = { status: 200, body: completion(null, { finish_reason: 'content_filter' }) };
    const { server, run } = await setUp({
      handler: (call) =>
        call.prompt === 'q0' ? refusal : call.body.model === 'judge' && call.attempt === 1 ? 'Hm.' : answers(call),
      options: (model) => ({ scorers: [judge('right', { model: model('judge'), rubric: 'It is right.' })] }),
    });
    expect(await run('qa')).toMatchObject({ rows: { passed: 3, error: 1 }, calls: { made: 10 } });
    expect(sizes(server)).toEqual([4, 3, 3]);
  });

  test('nothing, of a batch whose every request failed or that someone cancelled at the provider', async () => {
    const body = { error: { message: 'Unsupported value: temperature.', code: 'unsupported_value' } };
    const { server, evals, rows } = await setUp({ handler: () => ({ status: 400, body }), server: { hold: true } });
    const handle = await evals.start('qa');
    server.end(await waitFor(() => server.batches[0]), { status: 'cancelled', finished: 3 });
    expect(await handle.result()).toMatchObject({ status: 'failed', rows: { error: 4 } });
    expect((await rows(handle.runId)).map(({ error }) => error)).toEqual([
      ...Array(3).fill(expect.stringContaining('Unsupported value: temperature.')),
      expect.stringContaining('was cancelled at the provider'),
    ]);
    expect([sizes(server), server.files.size]).toEqual([[4], 0]);
  });
});

test.each([
  ['the reply to its creation is lost', { after: once('create', RESET) }],
  ['its creation is answered with a 502', { after: once('create', { status: 502 }) }],
  ['its creation never arrives', { before: once('create', RESET) }],
  ['its creation gets a 429', { before: once('create', { status: 429 }, 6) }],
  [
    'its file is not there yet',
    { before: once('create', { status: 400, body: { error: { message: 'File file-1 does not exist.' } } }, 5) },
  ],
  ['its upload fails', { before: once('upload', { status: 503 }) }],
  ['the provider is away for a while', { before: once('status', { status: 503 }, 8) }],
  ['its results come empty at first', { before: once('results', { body: '' }, 2) }],
  ['its files cannot be deleted at first', { before: once('delete', { status: 500 }) }],
])('a batch is submitted once when %s', async (_, hooks) => {
  const { server, run } = await setUp({ server: hooks });
  expect(await run('qa')).toMatchObject({ passed: true, calls: { made: 4 }, cost: { usd: 4 } });
  expect([server.submitted(), server.files.size]).toEqual([prompts(4), 0]);
});

test('a lost batch is found behind later ones, and also if it is listed late', async () => {
  const { server, run } = await setUp();
  const others = ['x', 'y', 'z'].map((id) => ({
    id,
    status: 'completed',
    created_at: Date.now() / 1000,
    requests: [],
  }));
  server.after = (step) => step === 'create' && server.batches.push(...others) && RESET;
  server.before = once('list', { body: { data: [], has_more: false } });
  expect(await run('qa')).toMatchObject({ passed: true });
  expect(server.submitted()).toEqual(prompts(4));
});

test('a collection that breaks off between its receipts and its replies counts each call once', async () => {
  const { run, retry } = await setUp();
  const settle = jest.spyOn(ProviderBatchStore.prototype, 'settle').mockRejectedValueOnce(new Error('Killed.'));
  stops.push(() => settle.mockRestore());
  const first = await run('qa');
  expect(first).toMatchObject({ rows: { pending: 4 }, cost: { usd: 4 } });
  expect(await retry(first.runId)).toMatchObject({ passed: true, cost: { usd: 4 } });
});

test('a request that is queued during a slow round over the batches is still sent', async () => {
  let hasParked = false;
  const { run } = await setUp({
    options: (model) => ({
      dataset: numberedRows(1),
      task(row, context) {
        if (hasParked) return llm({ model: model() })(row, context);
        hasParked = true;
        // Longer than a round waits for a row.
        return context[ENGINE].park({ awaited: 'reply', reason: 'the post', until: Date.now() + 12_000 });
      },
    }),
  });
  const lanes = jest.spyOn(ProviderBatchStore.prototype, 'queuedLanes').mockImplementationOnce(async function (ref) {
    await waitFor(async () => (await this.queuedLanes(ref)).length > 0);
    return [];
  });
  stops.push(() => lanes.mockRestore());
  expect(await run('qa')).toMatchObject({ passed: true, calls: { made: 1 } });
});

test('a full queue is split and waited for', async () => {
  const { server, run } = await setUp({ server: { queueLimit: 6 }, options: () => ({ dataset: numberedRows(20) }) });
  expect(await run('qa')).toMatchObject({ passed: true, cost: { usd: 20 } });
  expect([server.billed.sort(), server.files.size]).toEqual([prompts(20).sort(), 0]);
  expect(sizes(server).slice(0, 3)).toEqual([20, 10, 5]);
});

test("a rejected batch halts with the provider's cause, whose text stays out of history", async () => {
  const { server, run, retry, store, history } = await setUp({
    server: { reject: () => ({ code: 'model_not_found', message: 'Nobody batches this one.', line: 1 }) },
  });
  const { runId, failure, rows } = await run('qa');
  expect([failure.type, rows.pending, server.files.size]).toEqual(['RunHalted', 4, 0]);
  expect(failure.message).toContain('rejected batch batch_1 of m for model_not_found in line 1');
  expect((await store.stepErrors.get(runId)).message).toContain('Nobody batches this one.');
  expect(historyText(await history(runId))).not.toContain('Nobody');
  server.reject = undefined;
  expect(await retry(runId)).toMatchObject({ passed: true });
});

test('a server with no batch API halts the run, and a retry can call it directly', async () => {
  const { server, run, retry } = await setUp({ server: { before: (step) => step !== 'live' && { status: 404 } } });
  const { runId, failure } = await run('qa');
  expect(failure.message).toContain('sending a batch of m failed with HTTP 404');
  expect(await retry(runId, { batchApi: false })).toMatchObject({ passed: true, cost: { usd: 8 } });
  expect(server.live.sort()).toEqual(prompts(4));
});

test('a cancel stops the batch and keeps what it had finished', async () => {
  const { server, evals, store, retry, untilWaiting } = await setUp({ server: { hold: true } });
  const handle = await evals.start('qa');
  expect(await untilWaiting(handle)).toMatchObject({ rows: 4, reason: 'a batch of m (4 requests)' });
  expect((await summarize(store, await store.runs.get(handle.runId))).waiting.batches).toEqual(['batch_1']);
  server.batches[0].done = 3;
  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ type: 'Cancelled' });
  expect((await store.runs.get(handle.runId)).summary).toMatchObject({ status: 'cancelled', cost: { usd: 3 } });
  expect([server.batches[0].status, server.files.size]).toEqual(['cancelled', 0]);

  expect(await retry(handle.runId, { batchApi: false })).toMatchObject({ passed: true, cost: { usd: 5 } });
  expect(server.live).toEqual(['q3']);
});

test('a run that has left a batch open is neither deleted nor run directly, and a retry picks the batch up', async () => {
  const { server, evals, client, store, retry, untilWaiting } = await setUp({ server: { hold: true } });
  const handle = await evals.start('qa');
  const { runId } = handle;
  await untilWaiting(handle);
  await client.workflow.getHandle(runId).terminate();
  expect(await findObstacle(store, { ...(await store.runs.get(runId)), status: 'failed' })).toContain(
    'has a batch open',
  );
  await expect(retry(runId, { batchApi: false })).rejects.toThrow('has a batch open');
  server.hold = false;
  expect(await retry(runId, { batchApi: true })).toMatchObject({ passed: true, cost: { usd: 4 } });
  expect(sizes(server)).toEqual([4]);
});

describe('a budget', () => {
  const dataset = numberedRows(20);
  const capped = (model, tokens) => llm({ model: model(), parameters: { max_tokens: tokens } });

  test('that one request may exceed lets nothing be sent', async () => {
    const { server, run } = await setUp({ options: () => ({ costBudget: 5 }) });
    expect((await run('qa')).failure.message).toMatch(/costBudget of \$5\S* has \$5\S* left, and the next request/);
    expect(server.steps).toEqual([]);
  });

  test.each([
    [{ costBudget: 10 }, 10],
    [{ tokenBudget: 150 }, 10],
  ])('of %j is not exceeded, and every reply is scored', async (budget, calls) => {
    const { server, run } = await setUp({ options: (model) => ({ dataset, task: capped(model, 5), ...budget }) });
    const summary = await run('qa');
    expect(summary).toMatchObject({ failure: { type: 'RunHalted' }, rows: { passed: server.billed.length } });
    expect(server.billed.length).toBeGreaterThanOrEqual(calls - 1);
    expect(server.billed.length).toBeLessThanOrEqual(calls);
  });

  test('that cannot count a reply says so, and a retry goes on', async () => {
    const { run, retry } = await setUp({
      handler: ({ prompt }) =>
        prompt === 'q0' ? { status: 200, body: { ...completion('a0'), usage: undefined } } : answerTo(prompt),
      options: (model) => ({ dataset, task: capped(model, 5), costBudget: 30 }),
    });
    const { runId, failure } = await run('qa');
    expect(failure.message).toContain('cannot count a call that has no price');
    expect(await retry(runId)).toMatchObject({ passed: true });
  });

  test('of tokens sends no second batch to a model that reports none, and scores the first', async () => {
    const { server, run } = await setUp({
      handler: ({ prompt }) => ({ status: 200, body: { ...completion(answerTo(prompt)), usage: undefined } }),
      options: (model) => ({ dataset, task: capped(model, 5), tokenBudget: 150 }),
    });
    const { failure, rows } = await run('qa');
    expect(failure?.message).toContain('its tokenBudget cannot count the calls of m, which reports no tokens');
    expect(sizes(server)).toEqual([rows.passed]);
  });

  test('that is spent lets no retry pay for more', async () => {
    let paid = 0;
    const { run, retry } = await setUp({
      options: () => ({
        dataset,
        task: (_, { record }) => (record({ cost: 1 }), `${++paid}`),
        costBudget: 2,
        concurrency: 1,
      }),
    });
    const { runId } = await run('qa');
    for (const batchApi of [true, false])
      expect([(await retry(runId, { batchApi })).failure.type, paid]).toEqual(['RunHalted', 2]);
  });

  test('that a batch turns out to exceed still has its replies scored', async () => {
    const { server, run } = await setUp({
      handler: ({ prompt }) => ({
        status: 200,
        body: { ...completion(answerTo(prompt)), usage: { prompt_tokens: 900, completion_tokens: 1 } },
      }),
      options: (model) => ({ dataset, task: capped(model, 1), costBudget: 10 }),
    });
    const summary = await run('qa');
    expect(summary.failure.message).toMatch(/costBudget of \$10\S* is spent/);
    expect([server.batches.length, summary.rows.passed]).toEqual([1, server.billed.length]);
  });
});

test.each([
  ['a gate on latency', () => ({ scorers: [latency({ maxP95: 500 })] }), /latency of a call in a batch is unknown/],
  [
    'a model with no batch API',
    (model) => ({ scorers: [judge('j', { model: { ...model('plain'), batchApi: undefined }, rubric: 'Good.' })] }),
    /the model "plain" has none/,
  ],
])('%s is refused before any call', async (_, options, message) => {
  const { server, run } = await setUp({ options });
  await expect(run('qa')).rejects.toThrow(message);
  expect(server.steps).toEqual([]);
});

test("a scorer of one's own cannot pass on a latency that is unknown", async () => {
  const { run } = await setUp({ options: () => ({ scorers: [scorer('fast', ({ trace }) => trace.latencyMs < 1e9)] }) });
  expect(await run('qa')).toMatchObject({ passed: false, rows: { error: 4 } });
});

test('forget and delete reach the requests and replies that the store holds', async () => {
  const ids = ['a', 'b'].map((letter) => letter.repeat(32));
  const dataset = ids.map((id) => ({ id, input: `private-${id[0]}` }));
  const { server, evals, store, location, untilWaiting } = await setUp({
    server: { hold: true },
    options: () => ({ dataset, scorers: [] }),
  });
  const handle = await evals.start('qa');
  await untilWaiting(handle);
  await forget(store, [ids[0]]);
  server.batches[0].done = 2;
  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ type: 'Cancelled' });
  const run = await store.runs.get(handle.runId);
  expect(run.summary.cost.usd).toBe(2);
  await store.vacuum();
  expect((await storeText(location)).match(/private-./g)).toEqual(['private-b', 'private-b']);
  await deleteRun(store, run);
  await store.vacuum();
  expect(await storeText(location)).not.toMatch(/private-|batch_1/);
});
