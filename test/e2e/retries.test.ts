import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { defineEvaluation, exactMatch, judge, llm, openaiCompatible, scorer } from '../../src';
import { answerTo, deploy, historyText, numberedRows, QUICK_RETRY, withDeployment } from '../support/deployment';
import { RESET, startModelServer } from '../support/model-server';

const API_KEY = 'sk-test-0123456789abcdefghij';
const QUOTA = { status: 429, body: { error: { code: 'insufficient_quota', message: 'Out of credit.' } } };
const RETRIED = {
  404: { status: 404 },
  429: { status: 429 },
  500: { status: 500 },
  503: { status: 503 },
  reset: RESET,
};
const FINAL = {
  400: { status: 400, body: { error: { message: 'private words of the row' } } },
  401: { status: 401, body: { error: { message: `Wrong key ${API_KEY}` } } },
  403: { status: 403 },
  413: { status: 413 },
  422: { status: 422 },
  quota: QUOTA,
};

describe('the allow-list, in one run', () => {
  let server, deployment, summary, rows;
  let bugCalls = 0;
  const callsFor = (prompt) => server.calls.filter((call) => call.prompt === prompt).length;

  beforeAll(async () => {
    server = await startModelServer(({ prompt, attempt }) => {
      if (prompt === 'always 503') return { status: 503 };
      return FINAL[prompt] ?? (attempt <= 2 ? RETRIED[prompt] : undefined) ?? 'fine';
    });
    const ask = llm({ model: openaiCompatible({ baseUrl: server.url, model: 'm', apiKey: API_KEY }) });
    const inputs = [...Object.keys(RETRIED), ...Object.keys(FINAL), 'always 503', 'bug'];
    const evaluation = defineEvaluation({
      key: 'allow-list',
      dataset: inputs.map((input) => ({ id: input, input, expectedOutput: 'fine' })),
      task: (row, context) => (row.input === 'bug' ? (bugCalls++, row.metadata.missing.field) : ask(row, context)),
      scorers: [exactMatch()],
      retry: QUICK_RETRY,
    });
    deployment = await deploy([evaluation]);
    summary = await deployment.run('allow-list');
    rows = Object.fromEntries((await deployment.rows(summary.runId)).map((row) => [row.id, row]));
  });
  afterAll(() => Promise.all([deployment.stop(), server.close()]));

  test.each(Object.keys(RETRIED))('%s is retried', (name) => {
    expect([rows[name].status, callsFor(name)]).toEqual(['passed', 3]);
  });

  test.each(Object.keys(FINAL))('%s is tried once', (name) => {
    expect([rows[name].status, callsFor(name)]).toEqual(['error', 1]);
  });

  test('a TypeError is tried once', () => {
    expect([rows.bug.cause, bugCalls]).toEqual(['TypeError', 1]);
  });

  test('a fault that lasts is tried maximumAttempts times', () => {
    expect([rows['always 503'].cause, callsFor('always 503')]).toEqual(['HTTP 503', 4]);
  });

  test('the other rows persist, and the workflow completes', () => {
    expect(summary).toMatchObject({ status: 'completed', passed: false });
    expect(summary.rows).toEqual({ total: 13, passed: 5, failed: 0, error: 8, skipped: 0, pending: 0, persisted: 5 });
    expect(summary.scorers[0]).toMatchObject({ scored: 5, errors: 8, mean: 1, passRate: 5 / 13 });
  });

  test('error text stays in the store, and the key reaches neither store nor history', async () => {
    const history = historyText(await deployment.history(summary.runId));
    expect(history).toContain('HTTP 400 from 127.0.0.1');
    expect(history).toContain('allow-list');
    expect(history).not.toMatch(/private words|fine|sk-test/);
    expect(rows[400].error).toContain('private words of the row');
    expect(rows[401].error).toContain('Wrong key [redacted]');
  });
});

test('an output is not made again because a scorer failed, and each scorer fails alone', async () => {
  const verdicts = ['not json', { status: 503 }, '{"score":0.75,"reasoning":"Good."}'];
  const server = await startModelServer(({ prompt, body, attempt }) =>
    body.model === 'judge' ? verdicts[attempt - 1] : answerTo(prompt),
  );
  const model = (name) => openaiCompatible({ baseUrl: server.url, model: name });
  let steadyCalls = 0;
  const evaluation = defineEvaluation({
    key: 'scorer-faults',
    dataset: numberedRows(2),
    task: llm({ model: model('task') }),
    scorers: [
      judge('flaky', { model: model('judge'), rubric: 'It is right.' }),
      scorer('nan', () => NaN),
      scorer('steady', () => ++steadyCalls > 0),
    ],
    retry: QUICK_RETRY,
  });
  await withDeployment(evaluation, async ({ run, rows }) => {
    const summary = await run('scorer-faults');
    expect(server.calls.filter(({ body }) => body.model === 'task')).toHaveLength(2);
    expect(steadyCalls).toBe(2);
    expect((await rows(summary.runId))[0].scores).toMatchObject([
      { score: 0.75, reason: 'Good.' },
      { error: expect.stringContaining('NaN') },
      { score: 1 },
    ]);
    expect(summary.rows).toMatchObject({ error: 2, persisted: 2 });
    // Per row: the task, the judge's unreadable reply and its good one.
    expect(summary.usage).toEqual({ inputTokens: 60, outputTokens: 30 });
  }).finally(server.close);
});

test('a late answer is billed but replaces nothing, and a task that never settles ends as an error', async () => {
  const attempts = { late: 0, never: 0 };
  let answerLate, lateCheckpoint;
  const lateAnswer = new Promise((resolve) => (answerLate = resolve));
  const evaluation = defineEvaluation({
    key: 'timeouts',
    dataset: [{ input: 'late' }, { input: 'never' }],
    task({ input }, { checkpoint, record }) {
      const attempt = ++attempts[input];
      if (input === 'never') return new Promise(() => {});
      // A checkpoint is written even after its attempt has timed out, so this answer does reach the store.
      const answer = checkpoint('answer', () => {
        record({ usage: { inputTokens: 7, outputTokens: 1 } });
        return attempt === 1 ? lateAnswer : 'in time';
      });
      lateCheckpoint ??= answer;
      return answer;
    },
    rowTimeout: 3000,
    retry: { ...QUICK_RETRY, maximumAttempts: 2 },
  });
  await withDeployment(evaluation, async ({ run, rows, store }) => {
    const { runId } = await run('timeouts');
    answerLate('too late');
    expect(await lateCheckpoint).toBe('in time');

    const stored = await store.results.read((await store.runs.get(runId)).ref, { from: 0, to: 1 });
    expect([...stored.get(0).values()].filter(({ slot }) => slot.startsWith('checkpoint:'))).toMatchObject([
      { payload: { value: 'in time' } },
    ]);
    expect(await rows(runId)).toMatchObject([
      { status: 'passed', output: 'in time', usage: { inputTokens: 14, outputTokens: 2 } },
      { status: 'error', cause: 'timeout', error: expect.stringContaining('rowTimeout') },
    ]);
    expect(attempts).toEqual({ late: 2, never: 2 });
  });
});

test('a retried agent does not repeat finished turns, and keeps what they recorded', async () => {
  const turns = [];
  let seen;
  const evaluation = defineEvaluation({
    key: 'agent',
    dataset: [{ input: 'go' }],
    async task(_row, { checkpoint, record }) {
      const turn = (name) =>
        checkpoint(name, () => {
          turns.push(name);
          record({ usage: { inputTokens: 7, outputTokens: 1 }, toolCalls: [{ name }] });
          if (turns.length === 2) throw Object.assign(new Error('down'), { status: 503 });
          return { said: name };
        });
      return [await turn('plan'), await turn('act')];
    },
    scorers: [scorer('saw', ({ trace, output }) => Boolean((seen = { trace, output })))],
    retry: QUICK_RETRY,
  });
  const summary = await withDeployment(evaluation, ({ run }) => run('agent'));
  expect(turns).toEqual(['plan', 'act', 'act']);
  expect(seen.output).toEqual([{ said: 'plan' }, { said: 'act' }]);
  expect(seen.trace).toMatchObject({ toolCalls: [{ name: 'plan' }, { name: 'act' }], usage: { inputTokens: 14 } });
  expect(summary.usage).toEqual({ inputTokens: 21, outputTokens: 3 });
});

test("a dataset's fetch is retried by the same list, with the definition's policy", async () => {
  const calls = { flaky: 0, down: 0, forbidden: 0 };
  const definitions = Object.entries({ flaky: 503, down: 503, forbidden: 403 }).map(([key, status]) =>
    defineEvaluation({
      key,
      dataset() {
        if (++calls[key] === 3 && key === 'flaky') return numberedRows(1);
        throw Object.assign(new Error('private words'), { status });
      },
      task: () => 'x',
      retry: { ...QUICK_RETRY, maximumAttempts: 3 },
    }),
  );
  await withDeployment(definitions, async ({ run }) => {
    const [flaky, down, forbidden] = await Promise.allSettled(Object.keys(calls).map((key) => run(key)));
    expect(flaky.value.passed).toBe(true);
    expect(down.reason.message).toContain('loadRows failed: HTTP 503, after 3 attempts');
    expect(forbidden.reason.message).not.toContain('private words');
    expect(calls).toEqual({ flaky: 3, down: 3, forbidden: 1 });
  });
});
