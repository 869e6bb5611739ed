import * as sdk9 from '@launchdarkly/node-server-sdk';
import { describe, expect, test } from '@jest/globals';
import * as sdk7 from 'launchdarkly-node-server-sdk';
import { exactMatch, latency, scorer, skip } from '../../../src';
import { historyText, numberedRows } from '../../support/deployment';
import { CRITERION, GENERATION, HANG, LOST, SDK_KEY } from './stand-in';
import { asked, backend, evaluation, EVENTS, logged, runOnce, service, SUMMARY, worker } from './support';

test('each row has a generation event and one for each scorer, whatever became of it', async () => {
  const outputs = { right: 'yes', wrong: { text: 'café 😀' }, empty: null };
  const dataset = [...Object.keys(outputs), 'broken'].map((name) => ({
    input: `PRIVATE input {{name}}`,
    expectedOutput: name === 'right' ? 'yes' : 'PRIVATE answer',
    variables: { name, other: 'PRIVATE variable' },
    metadata: { note: 'PRIVATE note' },
  }));
  const summary = await runOnce({
    dataset,
    task: ({ variables: { name } }, { record }) => {
      record({ usage: { inputTokens: 3, outputTokens: 4 } });
      if (name === 'broken') throw new Error('boom');
      return outputs[name];
    },
    scorers: [
      exactMatch(),
      scorer('odd', ({ index }) => [0.5, skip('No evidence.'), NaN][index], { threshold: 0.5 }),
      latency(),
    ],
  });

  expect(summary.remote.counts).toEqual({ total: 4, passed: 1, failed: 0, error: 3, pending: 0 });
  const usage = { inputTokens: 3, outputTokens: 4 };
  expect(service.sent(GENERATION)).toMatchObject([
    { rowIndex: 0, status: 'COMPLETE', output: 'yes', usage },
    { rowIndex: 1, status: 'COMPLETE', output: outputs.wrong },
    { rowIndex: 2, status: 'COMPLETE' },
    { rowIndex: 3, status: 'ERROR', errorMessage: 'handler raised: boom', usage },
  ]);
  expect(
    service.sent(CRITERION).map(({ criterionType, score, errorMessage }) => [criterionType, score ?? errorMessage]),
  ).toEqual([
    ['exact-match', 1],
    ['odd', 0.5],
    ['exact-match', 0],
    ['odd', 'skipped: No evidence.'],
    ['exact-match', 0],
    ['odd', expect.stringContaining('returned NaN')],
    ['exact-match', 'not scored: the generation failed'],
    ['odd', 'not scored: the generation failed'],
  ]);
  expect(JSON.stringify(service.requestsTo(EVENTS))).not.toContain('PRIVATE');
  expect(logged).toEqual(
    [...service.sent(GENERATION), ...service.sent(CRITERION)].map(({ emittedAt, eventId }) =>
      expect.stringContaining(`emittedAt=${emittedAt} eventId=${eventId}`),
    ),
  );
});

describe.each([
  ['a client of our own', undefined],
  ["a caller's 7.x client", sdk7],
  ["a caller's 9.x client", sdk9],
])('with %s', (_, sdk) => {
  async function runWith(options = {}) {
    const logger = sdk?.basicLogger({ level: 'none' });
    // The client's timer is quick, to take any event that is left in its queue.
    const client = sdk?.init(SDK_KEY, { ...service.sdkOptions, logger, flushInterval: 0.01 });
    const own = client && { client, sdkKey: undefined, sdkOptions: undefined };
    return runOnce({ backend: backend({ ...own, ...options }) }).finally(() => client?.close());
  }

  test('events that met a dead endpoint are sent again as they were', async () => {
    // The SDK itself tries twice.
    service.intercept(EVENTS, () => LOST);
    service.intercept(EVENTS, () => (sdk === sdk7 ? LOST : [503]));
    expect(await runWith()).toMatchObject({ passed: true, remote: { counts: { passed: 2 } } });
    const sent = service.sent(GENERATION);
    expect(sent).toEqual([...sent.slice(0, 2), ...sent.slice(0, 2), ...sent.slice(0, 2)]);
    expect(asked).toHaveLength(2);
  });

  test('a hung flush is given up and sent again', async () => {
    service.intercept(EVENTS, () => HANG);
    expect((await runWith({ flushTimeout: 3000 })).passed).toBe(true);
    expect([service.sent(GENERATION).length, asked.length]).toEqual([4, 2]);
  });

  test('a refused key fails the run at once, with no row delivered', async () => {
    service.intercept(EVENTS, () => [401]);
    expect(await runWith()).toMatchObject({
      type: 'UpstreamRefused',
      message: expect.stringContaining(`HTTP 401. Check ${sdk ? "the client's SDK key" : 'LD_SDK_KEY'}`),
    });
    expect([service.requestsTo(EVENTS).length, service.states()]).toEqual([1, ['CANCELLED']]);
  });
});

test('after an outage that outlasts the attempts, a retry delivers what is stored', async () => {
  const { run, retry, store } = await worker(evaluation({ retry: { maximumAttempts: 1 } }));
  const restore = service.intercept(EVENTS, () => [500], Infinity);
  const { runId, type } = await run();
  expect([type, (await store.runs.get(runId)).summary.rows]).toMatchObject([
    'UpstreamFailed',
    { passed: 2, persisted: 0 },
  ]);

  restore();
  expect(await retry(runId)).toMatchObject({ passed: true, rows: { persisted: 2 } });
  expect([service.states(), asked.length]).toEqual([['CANCELLED', 'COMPLETE'], 2]);
});

test('a batch that is too large is split, and an output that is too large by itself is left out', async () => {
  service.intercept(EVENTS, ({ body }) => (JSON.stringify(body).length > 5000 ? [413] : undefined), Infinity);
  const task = ({ index }) => 'x'.repeat(index === 2 ? 9000 : 2000);
  expect((await runOnce({ dataset: numberedRows(4), task, scorers: [] })).passed).toBe(true);
  const outputs = [...service.runs[0].events.values()].map(({ output }) => output.slice(0, 9));
  expect(outputs).toEqual(['xxxxxxxxx', 'xxxxxxxxx', '[Left out', 'xxxxxxxxx']);
});

describe('while LaunchDarkly is still counting', () => {
  const lagging = () => ({ statusCounts: { total: 2, passed: 1, pending: 1 } });

  test('one fetch ends the run, which has not passed and says why', async () => {
    service.intercept(SUMMARY, lagging);
    expect(await runOnce()).toMatchObject({
      status: 'completed',
      passed: false,
      rows: { passed: 2, pending: 0 },
      remote: { passed: false, reason: expect.stringMatching(/^1 of 2 rows are still pending.*--wait-for-summary/) },
    });
    expect(service.requestsTo(SUMMARY)).toHaveLength(1);
  });

  test('waitForSummary polls on a durable timer', async () => {
    service.intercept(SUMMARY, lagging);
    const { run, history } = await worker(evaluation({ backend: backend({ waitForSummary: '1s' }) }));
    const { runId, passed } = await run();
    expect([passed, service.requestsTo(SUMMARY).length]).toEqual([true, 2]);
    expect(historyText(await history(runId))).toContain('timerFiredEventAttributes');
  });
});
