import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, jest, test } from '@jest/globals';
import { z } from 'zod';
import { cost, defineEvaluation, inputTokens, judge, latency, llm, openaiCompatible, scorer } from '../../src';
import { writeBundle } from '../../src/bundle/write-bundle';
import { openDatabase } from '../../src/store/database';
import { openStoredRun } from '../../src/store/stored-run';
import { serve } from '../models/helpers';
import { answerTo, numberedRows, QUICK_RETRY, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { ledger, PRICE } from '../support/ledger';
import { waitFor } from '../support/wait';
import { completion, toolReply } from '../support/model-server';

const modelAt = ({ url }, model, more) => openaiCompatible({ baseUrl: url, model, price: PRICE, ...more });
const VERDICT = '{"reasoning": "Fine.", "score": 0.75}';

/** Deploys a definition that the test may then edit, as a user would between runs. */
function withEditable(options, use) {
  const definition = defineEvaluation(options);
  const edit = (changes) => Object.assign(definition, defineEvaluation({ ...options, ...changes }));
  return withDeployment(definition, (deployment) => {
    const run = (input) => deployment.run(options.key, input);
    return use({ ...deployment, edit, run });
  });
}

test('an edit pays only for the calls that it changes, and the summary equals the ledger', async () => {
  const books = ledger();
  const server = await serve((call) => books.bill(call, call.body.model === 'task' ? answerTo(call.prompt) : VERDICT));
  const judges = (rubric) => [
    judge('right', { model: modelAt(server, 'right'), rubric: 'It is right.' }),
    judge('kind', { model: modelAt(server, 'kind'), rubric }),
  ];
  const task = llm({ model: modelAt(server, 'task') });
  const options = { key: 'edits', cache: true, dataset: numberedRows(30), task, scorers: judges('It is kind.') };

  await withEditable(options, async ({ run, edit, rows, store }) => {
    async function expectCalls(input, made, reused) {
      const summary = await run(input);
      const { totals, usdOf } = books.close();
      expect(summary).toMatchObject({ passed: true, calls: { made, reused } });
      expect(summary).toMatchObject(totals);
      expect(summary.cost.scorers).toEqual({ right: usdOf('right'), kind: usdOf('kind') });
      expect(summary.cost.task ?? 0).toBe(usdOf('task'));
      return summary.runId;
    }
    const first = await expectCalls({}, 90, 0);
    await expectCalls({}, 0, 90);

    edit({ scorers: judges('It is warm.') });
    const [row] = await rows(await expectCalls({}, 30, 60));
    expect([row, ...row.scores].map(({ reused }) => reused)).toEqual([true, true, undefined]);

    edit({ dataset: numberedRows(35) });
    await expectCalls({}, 15, 90);

    // A rescore needs no cache, and takes the hashes along into a bundle.
    edit({ cache: false, scorers: judges('It is gentle.') });
    const rescored = await expectCalls({ rescore: { runId: first } }, 30, 30);
    const bundle = join(tempFolder(), 'bundle');
    await writeBundle(await openStoredRun(store, await store.runs.get(rescored)), bundle);
    const [kept] = await rows(await expectCalls({ rescore: { bundle } }, 0, 60));
    expect(kept.scores).toMatchObject(Array(2).fill({ score: 0.75, reason: 'Fine.', reused: true }));
    await expectCalls({ rescore: { bundle }, cache: false }, 60, 0);
  });
});

test('only an accepted reply is kept, and only for its endpoint, its trial and its age', async () => {
  const cutOff = { status: 200, body: completion('a', { finish_reason: 'length' }) };
  const handler = ({ body, prompt, attempt }) => {
    if (body.model === 'judge') return attempt === 1 ? 'Hard to say.' : VERDICT;
    return prompt === 'long' ? cutOff : `answer ${attempt}`;
  };
  const [server, other] = [await serve(handler), await serve(handler)];
  const taskAt = (where, apiKey) => llm({ model: modelAt(where, 'task', { apiKey }) });
  const options = {
    key: 'kept',
    dataset: [{ input: 'q' }, { input: 'long' }],
    task: taskAt(server, 'first-secret'),
    scorers: [judge('good', { model: modelAt(server, 'judge'), rubric: 'It is good.' })],
    retry: QUICK_RETRY,
  };
  await withEditable(options, async ({ run, edit, location }) => {
    const db = await openDatabase(location);
    const entries = () => db.selectFrom('cached_replies').selectAll().execute();
    const callsOf = async (input) => Object.values((await run(input)).calls).slice(0, 2);

    await run({ limit: 1 });
    expect(await entries()).toEqual([]);
    // The verdict on "answer 2" is unreadable at first, and its retry asks again.
    expect(await callsOf({ cache: true })).toEqual([4, 0]);
    expect(await entries()).toMatchObject([{ key: 'kept' }, { key: 'kept' }]);
    expect(JSON.stringify(await entries())).not.toContain('secret');
    await db.destroy();

    edit({ cache: true, task: taskAt(server, 'second-secret') });
    expect(await callsOf({})).toEqual([1, 2]);
    edit({ cache: true, scorers: [] });
    expect(await callsOf({ limit: 1, trials: 2 })).toEqual([1, 1]);
    expect(await callsOf({ limit: 1, cache: false })).toEqual([1, 0]);
    edit({ cache: { maxAge: '1ms' }, scorers: [] });
    expect(await callsOf({ limit: 1, cache: true })).toEqual([1, 0]);
    edit({ cache: true, scorers: [], task: taskAt(other) });
    expect(await callsOf({ limit: 1 })).toEqual([1, 0]);
  });
});

test("a reused agent runs its tools again, keeps its samples apart, and has its first run's metrics", async () => {
  const server = await serve(async ({ body, attempt }) => {
    await sleep(50);
    return body.messages.length === 1 ? toolReply(['look', {}]) : `sample ${attempt}`;
  });
  const agent = llm({ model: modelAt(server, 'task') });
  const execute = jest.fn(() => 'seen');
  let failures = 0;
  const options = {
    key: 'agent',
    cache: true,
    dataset: [{ input: 'q' }],
    tools: { look: { schema: z.object({}), execute } },
    retry: QUICK_RETRY,
    async task(row, context) {
      const first = await context.checkpoint('first', () => agent(row, context));
      if (failures-- > 0) throw Object.assign(new Error('Down'), { status: 503 });
      return [first, await agent(row, context)];
    },
    scorers: [latency(), inputTokens(), cost()],
  };
  await withEditable(options, async ({ run, rows }) => {
    const [paid, reused] = [await run(), await run()];
    failures = 1;
    for (const { runId } of [paid, reused, await run()])
      expect(await rows(runId)).toMatchObject([{ output: ['sample 2', 'sample 4'] }]);
    expect([server.calls.length, execute.mock.calls.length]).toEqual([4, 6]);

    expect(reused).toMatchObject({ usage: { inputTokens: 0 }, calls: { made: 0, reused: 4 }, cost: { usd: 0 } });
    const [time, ...figures] = reused.scorers.map(({ mean }) => mean);
    expect(time).toBeGreaterThanOrEqual(190);
    expect(figures).toEqual([40, paid.cost.usd]);
  });
});

test('context.cached pays once for a key in its scope, and replays what the work recorded', async () => {
  const paid = [];
  const buy = ({ cached, record }, key, cost) =>
    cached(key, async () => {
      paid.push(key);
      await sleep(20);
      if (cost !== undefined) record({ cost });
      return { key };
    });
  const own = (version) =>
    scorer('own', async (args) => (await buy(args, 'shared', 0.5)).key === 'shared', { version });
  const options = {
    key: 'own',
    cache: true,
    params: z.object({ tone: z.string().default('dry') }),
    dataset: numberedRows(3),
    task: async (_row, context) => [await buy(context, 'shared', 0.1), await buy(context, ['free of', 'price'])],
    scorers: [own(1), cost()],
  };
  await withEditable(options, async ({ run, edit, rows }) => {
    const paidBy = async (input) => (await run(input), paid.splice(0).length);
    const summary = await run();
    expect(paid.splice(0)).toHaveLength(3);
    expect(summary.calls).toEqual({ made: 3, reused: 6, unanswered: 0 });
    expect(summary.cost).toEqual({ usd: 0.6, task: 0.1, scorers: { own: 0.5 }, unpricedCalls: 1 });
    // A cost that is known only in part is no measurement.
    expect(summary.scorers[1]).toMatchObject({ name: 'cost', skipped: 3, mean: null });

    expect(await paidBy({ params: { tone: 'warm' } })).toBe(3);
    expect(await paidBy({ cache: false })).toBe(9);
    edit({ scorers: [own(2)] });
    expect(await paidBy()).toBe(1);
    edit({ version: 2 });
    expect(await paidBy()).toBe(3);

    edit({ task: (_row, { cached }) => cached('when', () => new Date()) });
    const [{ error }] = await rows((await run({ limit: 1 }).catch(({ summary }) => summary)).runId);
    expect(error).toMatch('cached: the value is a Date');
  });
});

test('a hit waits for no pacer, and the wait of a miss is no part of its timeout or its latency', async () => {
  const limited = { status: 429, headers: { 'retry-after-ms': '5000' } };
  const server = await serve(({ prompt, attempt }) => (prompt === 'limited' && attempt === 1 ? limited : 'answer'));
  const ask = llm({ model: modelAt(server, 'task') });
  const finished = [];
  let wasRefused = false;
  const options = {
    key: 'paced',
    cache: true,
    rowTimeout: 4000,
    retry: QUICK_RETRY,
    async task(row, context) {
      if (row.index > 0) await waitFor(() => wasRefused);
      await ask(row, context).catch((error) => {
        // The engine has heard of it by the next turn.
        setImmediate(() => (wasRefused = true));
        throw error;
      });
      return finished.push(row.input);
    },
  };
  await withEditable(options, async ({ run, rows }) => {
    await run({ rows: [{ input: 'old' }] });
    const { runId, calls } = await run({ rows: ['limited', 'new', 'old'].map((input) => ({ input })) });
    expect(finished.slice(0, 2)).toEqual(['old', 'old']);
    expect(calls).toEqual({ made: 2, reused: 1, unanswered: 0 });
    const [limitedRow, miss] = await rows(runId);
    // Its first attempt stood, though it began before the pause and ended after it.
    expect(miss.startedAt + miss.latencyMs).toBeLessThan(limitedRow.startedAt);
  });
});
