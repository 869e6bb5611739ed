import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { defineEvaluation, exactMatch, judge, llm, openaiCompatible } from '../../src';
import { evalsError } from '../../src/errors/errors';
import { Holder } from '../../src/engine/row/holder';
import { ENGINE } from '../../src/models/engine-link';
import { answerTo, deploy, historyText, numberedRows, QUICK_RETRY, withDeployment } from '../support/deployment';
import { completion, RESET, startModelServer } from '../support/model-server';
import { waitFor } from '../support/wait';

const WRONG = { status: 400, body: { error: { message: 'Unsupported parameter.' } } };
const REPLIES = {
  lost: ({ prompt, attempt }) => (attempt > 1 ? 'x' : prompt === 'lost 0' ? RESET : sleep(60_000, 'x', { ref: false })),
  rejected: ({ prompt }) => (Number(prompt.split(' ')[1]) < 25 ? WRONG : 'x'),
  misjudged: () => WRONG,
  uncounted: () => ({ status: 200, body: { ...completion('x'), usage: undefined } }),
  tokenless: () => REPLIES.uncounted(),
};

let server, deployment, finishSlowRow;
const callsOf = (key) => server.calls.filter(({ body }) => body.model === key).length;
let hasPostCome = false;

beforeAll(async () => {
  server = await startModelServer((call) => REPLIES[call.body.model](call));
  const asking = (key, rows, options) => ({
    key,
    dataset: Array.from({ length: rows }, (_, index) => ({ input: `${key} ${index}` })),
    task: llm({ model: openaiCompatible({ baseUrl: server.url, model: key, price: { input: 1, output: 1 } }) }),
    ...options,
  });
  const slowRow = new Promise((resolve) => (finishSlowRow = resolve));
  deployment = await deploy(
    [
      asking('lost', 2, { rowTimeout: 8000, retry: QUICK_RETRY }),
      asking('rejected', 30, { concurrency: 1 }),
      asking('misjudged', 30, {
        concurrency: 1,
        task: () => 'x',
        scorers: [
          judge('right', {
            model: openaiCompatible({ baseUrl: server.url, model: 'misjudged' }),
            rubric: 'It is right.',
          }),
        ],
      }),
      asking('uncounted', 210, { costBudget: 5 }),
      asking('tokenless', 30, { tokenBudget: 50, concurrency: 2 }),
      { key: 'slow', dataset: numberedRows(300), task: ({ index }) => (index === 0 ? slowRow : 'x') },
      { key: 'broken', dataset: numberedRows(250), task: () => undefined },
      {
        key: 'halting',
        dataset: numberedRows(5),
        concurrency: 1,
        task: () => Promise.reject(evalsError('RunHalted', 'nobody polls its queue.')),
      },
      {
        key: 'parking',
        dataset: numberedRows(201),
        task({ input }, context) {
          if (!hasPostCome) context[ENGINE].park({ awaited: 'reply', reason: 'the post', until: Date.now() + 4000 });
          return answerTo(input);
        },
        scorers: [exactMatch()],
        retry: { maximumAttempts: 1 },
      },
    ].map(defineEvaluation),
  );
});
afterAll(() => Promise.all([deployment.stop(), server.close()]));

test.concurrent('calls that time out or lose their reply are counted as unanswered', async () => {
  expect([(await deployment.run('lost')).calls, callsOf('lost')]).toEqual([{ made: 2, reused: 0, unanswered: 2 }, 4]);
});

test.concurrent('a run halts when its first ten rows get the same 400, and a retry gets past them', async () => {
  const { runId, failure } = await deployment.run('rejected');
  expect([failure.message, callsOf('rejected')]).toEqual([
    expect.stringContaining('first 10 rows all got HTTP 400'),
    10,
  ]);
  const retry = async () => (await deployment.evals.retry(runId)).result();
  expect(await retry()).toMatchObject({ rows: { error: 25, passed: 5 }, passCalls: { made: 5 } });
  expect(await retry()).toMatchObject({ calls: { made: 5 }, passCalls: { made: 0 } });
});

test.concurrent("a judge's 400 on the first ten rows halts the run too", async () => {
  const { failure, rows } = await deployment.run('misjudged');
  expect([failure.message, rows.pending]).toEqual([expect.stringContaining('first 10 rows all got HTTP 400'), 20]);
});

test.concurrent('a costBudget that cannot count its calls halts the run', async () => {
  expect((await deployment.run('uncounted')).failure.message).toContain('cannot count a call that has no price');
  expect(callsOf('uncounted')).toBeLessThanOrEqual(8);
});

test.concurrent('a tokenBudget that cannot count its calls halts the run, and keeps their replies', async () => {
  const { failure, rows } = await deployment.run('tokenless');
  expect(failure.message).toContain('tokenBudget cannot count the calls of tokenless');
  expect([rows.passed, callsOf('tokenless') <= 2]).toEqual([callsOf('tokenless'), true]);
});

test.concurrent('progress moves while a batch runs', async () => {
  const handle = await deployment.evals.start('slow');
  await waitFor(async () => (await handle.progress()).passed === 299);
  finishSlowRow('x');
  expect((await handle.result()).passed).toBe(true);
});

test.concurrent('the first 100 rows that fail in a batch are shown', async () => {
  const { runId, rows } = await deployment.run('broken');
  const shown = historyText(await deployment.history(runId)).match(/Row \d+: the task failed with InvalidOutput/g);
  expect([rows.error, new Set(shown).size]).toEqual([250, 100]);
  expect(await deployment.evals.getHandle(runId).progress()).toMatchObject({ error: 250, pending: 0 });
});

test.concurrent('a task can halt its run', async () => {
  expect(await deployment.run('halting')).toMatchObject({
    rows: { error: 1, pending: 4 },
    failure: { message: expect.stringContaining('halted because nobody polls its queue. ') },
  });
});

test.concurrent('a row that parks itself spends no attempt, and the workflow sleeps', async () => {
  const handle = await deployment.evals.start('parking');
  await waitFor(async () => (await handle.progress()).waiting?.reason === 'the post');
  hasPostCome = true;
  expect((await handle.result()).rows.passed).toBe(201);
});

test.concurrent("a task's signal tells a timeout, a cancel and a shutdown apart", async () => {
  const [started, reasons] = [new Set(), {}];
  const definitions = ['timeout', 'cancelled', 'shutdown'].map((key) =>
    defineEvaluation({
      key,
      dataset: numberedRows(1),
      task: (_, { signal }) =>
        new Promise(
          () => started.add(key) && signal.addEventListener('abort', () => (reasons[key] = signal.reason.type)),
        ),
      rowTimeout: key === 'timeout' ? 100 : '5m',
      retry: { maximumAttempts: 1 },
    }),
  );
  await withDeployment(definitions, async ({ evals }) => {
    const [, cancelled] = await Promise.all(definitions.map(({ key }) => evals.start(key)));
    await waitFor(() => started.size === 3);
    await cancelled.cancel();
    await waitFor(() => reasons.cancelled && reasons.timeout);
  });
  expect(reasons).toEqual({ timeout: 'timeout', cancelled: 'cancelled', shutdown: 'shutdown' });
});

test.concurrent('a worker that is deployed with an edited task during a pass marks the run', async () => {
  const evaluation = (task) => defineEvaluation({ key: 'edited', dataset: numberedRows(2), task, concurrency: 1 });
  let isAtLastRow = false;
  const before = evaluation(({ index }) => (index === 0 ? 'old' : new Promise(() => (isAtLastRow = true))));
  const { runId, taskQueue, location } = await withDeployment(before, async (first) => {
    const { runId } = await first.evals.start('edited');
    await waitFor(() => isAtLastRow);
    return { ...first, runId };
  });
  const finish = async ({ evals, store }) => (await evals.getHandle(runId).result(), store.runs.get(runId));
  const run = await withDeployment(
    evaluation(() => 'new'),
    finish,
    { taskQueue, store: location },
  );
  expect(run.spec.provenance.edited).toEqual(['task']);
});

test('a batch that fails between two rows leaves no claim for a retry to wait on', async () => {
  const definition = defineEvaluation({ key: 'lost-store', dataset: numberedRows(201), task: () => 'x' });
  const { release } = Holder.prototype;
  const spy = jest.spyOn(Holder.prototype, 'release').mockImplementationOnce(async function (...given) {
    await release.apply(this, given);
    throw new Error('The store has been away for too long.');
  });
  await withDeployment(definition, async ({ run, evals }) => {
    const { runId, failure } = await run('lost-store');
    expect(failure.type).toBe('StepFailed');
    expect((await (await evals.retry(runId)).result()).rows.passed).toBe(201);
  }).finally(() => spy.mockRestore());
});
