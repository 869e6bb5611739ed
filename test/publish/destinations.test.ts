import { inspect } from 'node:util';
import { afterEach, expect, jest, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { defineMonitor, scorer } from '../../src';
import { configOf } from '../../src/definitions/definition';
import { faultOf } from '../../src/engine/publishing/channel';
import { otlp, slack, webhook } from '../../src/publish';
import { attachLogs } from '../../src/traces/batch';
import { readOtlp } from '../../src/traces/formats/otlp';
import { chatSpan } from '../support/spans';
import { SECRET, SECRET_PATH, startReceiver } from './support';

const figures = { scorer: 'polite', passRate: 0.6, ci95: [0.446, 0.7365], minPassRate: 0.85, traces: 40 };
const breach = { type: 'evals.breached', ...figures, before: { passRate: 0.95, ci95: [0.835, 0.986], traces: 40 } };
const event = {
  id: 'msg_1',
  change: 'raised',
  alert: breach,
  key: 'live',
  runId: 'r1',
  timestamp: '2026-01-01T00:00:00Z',
};
const span = chatSpan('hello', 0);
const score = { traceId: span.traceId, spanId: span.spanId, scorer: 'polite', timeMs: 1500, score: 0, passed: false };

afterEach(() => {
  delete process.env.EVALS_DASHBOARD_URL;
  jest.restoreAllMocks();
});

test("a webhook passes the specification's own verifier, and links to the dashboard without its token", async () => {
  process.env.EVALS_DASHBOARD_URL = 'https://me:token@evals.example.com/team/?token=1';
  const { url, calls } = await startReceiver();
  await webhook(url, { secret: SECRET }).sendAlert(event);
  await webhook(url).sendAlert({ ...event, change: 'recovered', alert: { type: 'evals.failing', cause: 'HTTP 503' } });

  const [signed, unsigned] = calls;
  const data = { key: 'live', runId: 'r1', url: 'https://evals.example.com/team/monitors/live' };
  expect(new Webhook(SECRET).verify(JSON.stringify(signed.body), signed.headers)).toEqual({
    type: 'evals.breached',
    timestamp: event.timestamp,
    data: { ...data, ...figures },
  });
  expect(unsigned.body).toMatchObject({ type: 'evals.recovered', data: { ...data, cause: 'evals.failing' } });
  expect(unsigned.headers).not.toHaveProperty('webhook-signature');
});

test('a Slack message says what fell, from what to what and over how many traces, and mentions nobody', async () => {
  process.env.EVALS_DASHBOARD_URL = 'https://evals.example.com';
  const { url, taken } = await startReceiver();
  await slack(url).sendAlert({ ...event, alert: { ...breach, scorer: '<!channel> & co' } });
  expect(taken[0].text.split('\n')).toEqual([
    ':red_circle: *live* needs attention',
    'The pass rate of &lt;!channel&gt; &amp; co fell from 95% to 60%, under its floor of 85%. ' +
      'That is over the latest 40 scored traces, with a 95% interval of 44.6% to 73.7%.',
    'Run `r1`',
    '<https://evals.example.com/monitors/live|Open the dashboard>',
  ]);
});

test.each([
  [{ status: 404, body: 'no_service' }, 'HTTP 404 no_service', true],
  [{ status: 410, body: 'channel_is_archived' }, 'HTTP 410 channel_is_archived', false],
  [{ status: 500, body: `Cannot POST /${SECRET_PATH}` }, 'HTTP 500', true],
  [{ status: 302, headers: { location: '/elsewhere' } }, 'HTTP 302', false],
])('the answer %j is the fault "%s", with no part of the address', async (answer, cause, retryable) => {
  const { url, calls } = await startReceiver(() => answer);
  const fault = await faultOf(() => slack(url).sendAlert(event));
  expect(fault).toMatchObject({ cause, retryable });
  expect(inspect(fault)).not.toMatch(/hunter2|127\.0/);
  expect(calls).toHaveLength(1);
});

test('a score is an event on its span, with a reason only on request', async () => {
  const receiver = await startReceiver();
  const { origin } = new URL(receiver.url);
  const reason = 'The user said "hello".';
  await otlp({ endpoint: origin, headers: { 'X-Key': 'k' } }).sendScores('live', [{ ...score, reason }]);
  await otlp({ endpoint: `${origin}/v1/logs`, reasons: true }).sendScores('live', [
    { ...score, reason },
    { traceId: 'ticket 7', spanId: 'one', scorer: 'polite', timeMs: 0, errorCause: 'HTTP 503' },
  ]);

  const [plain, explained, failed] = receiver.records();
  expect(receiver.calls.map(({ path, headers }) => [path, headers['x-key']])).toEqual([
    ['/v1/logs', 'k'],
    ['/v1/logs', undefined],
  ]);
  expect(plain).toMatchObject({
    eventName: 'gen_ai.evaluation.result',
    traceId: span.traceId,
    spanId: span.spanId,
    timeUnixNano: '1500000000',
    'gen_ai.evaluation.name': 'polite',
    'gen_ai.evaluation.score.value': 0,
    'gen_ai.evaluation.score.label': 'fail',
  });
  expect(JSON.stringify(plain)).not.toContain('hello');
  expect(explained).toEqual({ ...plain, 'gen_ai.evaluation.explanation': reason });
  expect(failed['error.type']).toBe('HTTP 503');
  expect(Object.keys(failed).filter((name) => /Id$|score/.test(name))).toEqual([]);

  // Neither the intake nor a source that shares the collector's logs takes them for a part of the trace.
  expect(readOtlp(receiver.taken[1])).toEqual({ spans: [], logs: [], rejected: 0 });
  expect(attachLogs([span], [{ ...score, name: plain.eventName }])).toEqual([span]);
});

test('events that a collector rejects are a fault that is not retried', async () => {
  const { url } = await startReceiver(() => ({ status: 200, body: { partialSuccess: { rejectedLogRecords: '1' } } }));
  expect(await faultOf(() => otlp({ endpoint: url }).sendScores('live', [score, score]))).toMatchObject({
    cause: 'it rejected 1 event of 2',
    retryable: false,
  });
});

const URL_OF_HOOK = `https://example.com/${SECRET_PATH}`;
const monitorOf = (options, minPassRate) =>
  defineMonitor({ key: 'live', every: '1m', scorers: [scorer('polite', () => true, { minPassRate })], ...options });

test.each([
  [() => slack(undefined), 'slack: url: is missing. Is its environment variable set?'],
  [() => slack(`example.com/${SECRET_PATH}`), 'slack: url: must be an http or https URL'],
  [() => webhook('https://me:hunter2@example.com'), 'url: cannot hold a user name or a password'],
  [() => webhook(URL_OF_HOOK, { secret: undefined }), 'secret: is missing'],
  [() => webhook(URL_OF_HOOK, { secret: 'hunter2!' }), 'secret: must be "whsec_" and a key in base64'],
  [() => otlp({ endpoint: 'hunter2.example.com:4317' }), 'endpoint: must be an http or https URL'],
  [() => monitorOf({ publish: [URL_OF_HOOK] }), 'publish[0]: must be slack(), webhook() or otlp()'],
  [() => monitorOf({ publish: slack(URL_OF_HOOK) }), 'publish: must be a list'],
  [() => monitorOf({ alert: { silentAfter: 2 } }), 'alert.silentAfter: must be at least a second'],
  [() => monitorOf({ alert: { minTraces: 0 } }), 'alert.minTraces'],
])('bad option %# is refused with no secret shown', (make, message) => {
  expect(make).toThrow(message);
  expect(make).not.toThrow('hunter2');
});

test('destinations show no secret when logged, and leave the configuration as it was', () => {
  const publish = [slack(URL_OF_HOOK), webhook(URL_OF_HOOK, { secret: SECRET }), otlp({ endpoint: URL_OF_HOOK })];
  const monitor = monitorOf({ publish, alert: { minTraces: 5 } }, 0.9);
  expect(inspect(monitor, { depth: null, showHidden: true })).not.toMatch(/hunter2|whsec/);
  expect(configOf(monitor, {})).toEqual(configOf(monitorOf({}, 0.9), {}));
});

test('only a monitor that publishes alerts and has no floor is warned', () => {
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  monitorOf({ publish: [slack(URL_OF_HOOK)] }, 0.9);
  monitorOf({ publish: [otlp({ endpoint: URL_OF_HOOK })] });
  monitorOf({ publish: [slack(URL_OF_HOOK)] });
  expect(stderr.mock.calls).toEqual([
    [expect.stringContaining('"live" publishes alerts, but no scorer sets minPassRate')],
  ]);
});
