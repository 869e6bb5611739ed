import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { defineEvaluation, exactMatch, llm, openaiCompatible } from '../../src';
import { answerTo, deploy, historyText, numberedRows, QUICK_RETRY } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { waitFor } from '../support/wait';

const DOWN = { status: 503 };

/** Answers `answers` calls, then fails all for `awayMs` or until it `mayReturn`, if that is later. */
function awayAfter(answers, awayMs, failure = DOWN, mayReturn = () => true) {
  let backAt;
  return ({ prompt }) => {
    if (answers-- > 0) return answerTo(prompt);
    backAt ??= Date.now() + awayMs;
    return Date.now() >= backAt && mayReturn() ? answerTo(prompt) : failure;
  };
}

const indexOf = (prompt) => Number(prompt.slice(1));
const comeBackIn = (seconds) => ({ status: 429, headers: { 'retry-after': String(seconds) } });

/** Without `maxOutage`, a row's attempts would be spent within a tenth of a second. */
const SCENARIOS = {
  outage: { rows: 240, reply: awayAfter(30, 5000, DOWN, () => wasOutageShown) },
  endless: { rows: 30, reply: awayAfter(10, Infinity), options: { maxOutage: '2s', haltAfter: 8 } },
  'never-up': { rows: 12, reply: () => DOWN },
  'last-rows': { rows: 12, reply: ({ prompt }) => (indexOf(prompt) < 9 ? answerTo(prompt) : DOWN) },
  limit: { rows: 12, reply: awayAfter(10, 3000, { status: 429 }) },
  'retry-after': {
    rows: 12,
    reply: ({ prompt }) => (indexOf(prompt) < 4 ? comeBackIn(600) : answerTo(prompt)),
    options: { maxOutage: 0 },
  },
};

let server, deployment, wasOutageShown;
const callsOf = (key) => server.calls.filter(({ body }) => body.model === key);

beforeAll(async () => {
  server = await startModelServer((call) => SCENARIOS[call.body.model].reply(call));
  const definitions = Object.entries(SCENARIOS).map(([key, { rows, options }]) =>
    defineEvaluation({
      key,
      dataset: numberedRows(rows),
      task: llm({ model: openaiCompatible({ baseUrl: server.url, model: key }) }),
      scorers: [exactMatch()],
      concurrency: 4,
      retry: QUICK_RETRY,
      maxOutage: '2m',
      ...options,
    }),
  );
  deployment = await deploy(definitions);
});
afterAll(() => Promise.all([deployment.stop(), server.close()]));

test.concurrent('a run sits out an outage with a few probes, and says what it waits for', async () => {
  const handle = await deployment.evals.start('outage');
  const waiting = await waitFor(async () => {
    const { waiting } = await handle.progress();
    return waiting?.reason.includes('outage') && waiting;
  });
  wasOutageShown = true;
  expect(waiting.reason).toMatch(/^an outage to end \(the task got HTTP 503 from 127/);
  expect(await handle.result()).toMatchObject({ rows: { passed: 240 }, usage: { outputTokens: 240 * 5 } });
  expect(callsOf('outage').length).toBeLessThan(240 + 50);
});

test.concurrent('past maxOutage, rows spend their attempts and the run halts', async () => {
  expect((await deployment.run('endless')).failure.message).toContain(
    '8 consecutive rows failed, the last with HTTP 503',
  );
});

test.concurrent('a model that has never answered is not waited for', async () => {
  expect((await deployment.run('never-up')).failure.message).toContain('12 × HTTP 503');
  expect(callsOf('never-up')).toHaveLength(12 * 4);
});

test.concurrent('the last rows of a run spend their attempts when they fail on their own', async () => {
  expect((await deployment.run('last-rows')).rows).toMatchObject({ passed: 9, error: 3 });
  expect(callsOf('last-rows')).toHaveLength(9 + 3 * 4);
});

test.concurrent('a limit with no Retry-After makes no row an error, not even the last two', async () => {
  expect((await deployment.run('limit')).rows).toMatchObject({ passed: 12 });
});

test.concurrent('rows that wait for a long Retry-After give up their places, and can be cancelled', async () => {
  const handle = await deployment.evals.start('retry-after');
  const waiting = await waitFor(async () => {
    const { passed, waiting } = await handle.progress();
    return passed === 8 && waiting?.rows === 4 && waiting;
  });
  expect(waiting.reason).toContain('a Retry-After');
  expect(Date.parse(waiting.until) - Date.now()).toBeGreaterThan(400_000);
  expect(historyText(await deployment.history(handle.runId))).toContain('Row 3 waits for a Retry-After');

  await handle.cancel();
  await expect(handle.result()).rejects.toMatchObject({ type: 'Cancelled' });
  expect(callsOf('retry-after')).toHaveLength(12);
});
