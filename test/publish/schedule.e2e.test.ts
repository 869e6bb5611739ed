import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { defineMonitor, latency, scorer } from '../../src';
import { publishRun } from '../../src/engine/publishing/publish-run';
import { otlp, slack, webhook } from '../../src/publish';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { deploy, historyText, QUICK_RETRY, reset, withDeployment, workflowTasks } from '../support/deployment';
import { RESET } from '../support/model-server';
import { at, newKey, runWindow } from '../support/monitors';
import { newPostgresDatabase } from '../support/postgres';
import { project } from '../support/project';
import { describeIf } from '../support/shared';
import { chatSpan } from '../support/spans';
import { storedWindow } from '../support/stored-windows';
import { collect, waitFor } from '../support/wait';
import { SECRET, startReceiver } from './support';

const good = scorer('good', ({ input }) => ({ score: input.startsWith('good'), reason: `It read ${input}` }), {
  minPassRate: 0.9,
});
const activityTypes = ({ events }) =>
  events.flatMap((event) => event.activityTaskScheduledEventAttributes?.activityType.name ?? []);

test('a real schedule sends each change once, across a lost reply, a reset, a restart and two workers', async () => {
  let traffic = 'good';
  const source = {
    async *list({ to }) {
      if (traffic === 'dead') throw Object.assign(new Error('The cluster is away.'), { status: 503 });
      yield* [1, 2, 3].map((number) => `${traffic} ${to.getTime()} ${number}`);
    },
    read: async (id) => [chatSpan(id, 0)],
  };
  const hook = await startReceiver(() => (hook.calls.length === 1 ? RESET : undefined));
  const channel = await startReceiver(() => (traffic === 'dead' ? 410 : undefined));
  const publish = [slack(channel.url), webhook(hook.url, { secret: SECRET })];
  const key = newKey();
  const options = { every: '1s', lag: 0, source, scorers: [good], retry: QUICK_RETRY };
  const monitor = defineMonitor({ key, ...options, publish, alert: { minTraces: 3 } });

  const first = await deploy([monitor]);
  const place = { taskQueue: first.taskQueue, store: first.location };
  const { client, evals, store, location, ...second } = await deploy([monitor], place);
  const state = async () => (await store.publishing.ofKey(key)).alerts;
  async function nextWindow() {
    const { windowEnd } = await state();
    await waitFor(async () => (await state()).windowEnd !== windowEnd);
  }
  async function change(next, type) {
    traffic = next;
    return waitFor(() => hook.taken.find((event) => event.type === type));
  }

  await evals.monitors.apply(monitor);
  await nextWindow();
  const { runId } = (await change('bad', 'evals.breached')).data;
  await evals.getHandle(runId).result();
  const history = await second.history(runId);
  await first.stop();
  const third = await deploy([monitor], place);
  const execution = history.events[0].workflowExecutionStartedEventAttributes.originalExecutionRunId;
  await reset(client, runId, execution, workflowTasks(history).at(-2));
  await waitFor(async () => (await store.runs.get(runId)).pass === 2);
  await evals.getHandle(runId).result();
  await change('good', 'evals.recovered');
  const failed = (await change('dead', 'evals.failing')).data;
  await nextWindow();
  await evals.monitors.pause(key);

  expect(hook.types()).toEqual(['breached', 'recovered', 'failing']);
  expect(failed.cause).toContain('sampleTraces failed: HTTP 503');
  const [lost, resent] = hook.calls;
  expect([resent.body, resent.headers['webhook-id']]).toEqual([lost.body, lost.headers['webhook-id']]);
  for (const { body, headers } of hook.calls) new Webhook(SECRET).verify(JSON.stringify(body), headers);
  expect(channel.calls.map(({ body }) => /fell from 100% to 0%|recovered|failing/.exec(body.text)[0])).toEqual([
    'fell from 100% to 0%',
    'recovered',
    'failing',
  ]);

  // Slack refused the last one. That shows beside the run's own failure, and takes the place of nothing.
  const { cli } = project({}, { EVALS_DATABASE_URL: location });
  const [shown, listed] = await Promise.all([cli(['show', failed.runId]), cli(['monitor', 'list', '--json'])]);
  expect(shown.stdout).toMatch(/failing since .*\nPublishing to slack failed: HTTP 410\.[^]*The cluster is away/);
  expect(listed.json.find((schedule) => schedule.key === key).alerts).toMatchObject([{ type: 'evals.failing' }]);
  const page = await (await dashboard(store, { findClient: async () => client }).request(`/monitors/${key}`)).text();
  expect(page).toMatch(/aria-label="Alerts".*failing.*Publishing to slack failed: HTTP 410/s);

  const histories = [history, await second.history(failed.runId)];
  expect(histories.map((each) => activityTypes(each).at(-1))).toEqual(['evals.publishEvents', 'evals.publishEvents']);
  const kept = [location, `${location}-wal`].map((file) => readFileSync(file, 'latin1'));
  for (const text of [...histories.map(historyText), ...kept, page]) {
    for (const secret of ['hunter2', SECRET.slice(6), new URL(hook.url).host]) expect(text).not.toContain(secret);
  }

  await evals.monitors.delete(key);
  await Promise.all([second.stop(), third.stop()]);
});

test('each score is sent once, and a failure to send changes no run', async () => {
  const collector = await startReceiver(() => 503);
  const picky = scorer('picky', ({ input }) => {
    if (input === 'bad') throw new TypeError('It cannot say.');
    return 0.5;
  });
  const options = { every: '1m', scorers: [good, picky, latency()], retry: QUICK_RETRY };
  const monitor = defineMonitor({ key: newKey(), ...options, publish: [otlp({ endpoint: collector.url })] });
  const quiet = defineMonitor({ key: newKey(), ...options });
  const spans = ['good 0', 'good 1', 'bad'].map((input, minute) => chatSpan(input, at(minute)));
  spans[0].attributes['gen_ai.response.id'] = 'chatcmpl-0';

  const use = async (deployment) => {
    const { store, history } = deployment;
    await store.spans.save({ spans });
    const unsent = await runWindow(deployment, monitor, 0, 1);
    const unpublished = await runWindow(deployment, quiet, 0, 1);
    const counts = ({ status, passed, rows, failure }) => ({ status, passed, rows, failure });
    expect(counts(unsent)).toEqual(counts(unpublished));
    expect(unsent).not.toHaveProperty('publishWith');
    expect(collector.calls).toHaveLength(4);
    expect(Object.values(await store.publishing.ofRun(unsent.runId))).toMatchObject([
      { failure: { name: 'otlp', cause: 'HTTP 503' } },
    ]);
    expect(activityTypes(await history(unpublished.runId)).at(-1)).toBe('evals.closeRun');

    collector.reply = () => undefined;
    await Promise.all([runWindow(deployment, monitor, 0, 2), runWindow(deployment, monitor, 1, 2)]);
    const last = await runWindow(deployment, monitor, 0, 3);
    await publishRun(monitor, await store.runs.get(last.runId), { store, signal: new AbortController().signal });
  };
  await withDeployment([monitor, quiet], use);

  const about = ({ traceId, spanId }) =>
    collector
      .records()
      .filter((record) => record.traceId === traceId && record.spanId === spanId)
      .map((record) => ['name', 'score.value', 'score.label'].map((name) => record[`gen_ai.evaluation.${name}`]));
  const ofGood = [
    ['good', 1, 'pass'],
    ['picky', 0.5, 'fail'],
    ['latency', 250, undefined],
  ];
  expect(spans.map(about)).toEqual([
    ofGood,
    ofGood,
    [
      ['good', 0, 'fail'],
      ['picky', undefined, undefined],
      ['latency', 250, undefined],
    ],
  ]);
  expect(collector.records().flatMap((record) => record['error.type'] ?? [])).toEqual(['TypeError']);
  expect(collector.records().filter((record) => record['gen_ai.response.id'] === 'chatcmpl-0')).toHaveLength(3);
  expect(JSON.stringify(collector.taken)).not.toContain('It read');
});

describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('on PostgreSQL', () => {
  test('workers that publish one window at the same moment send its alert once', async () => {
    const hook = await startReceiver();
    const publish = [webhook(hook.url)];
    const monitor = defineMonitor({ key: 'live', every: '1m', scorers: [good], publish, alert: { minTraces: 5 } });
    const store = await Store.open('default', await newPostgresDatabase());
    for (const [minute, score] of [0, 1, 0].entries()) {
      await storedWindow(store, 'live', [at(minute), at(minute + 1)], Array(5).fill(score));
      const [run] = await collect(store.runs.windows('live'));
      const scope = { store, signal: new AbortController().signal };
      await Promise.all(Array.from({ length: 5 }, () => publishRun(monitor, run, scope)));
    }
    expect(hook.types()).toEqual(['breached', 'recovered', 'breached']);

    const kept = { score: 1, payload: { contentHash: 'h' }, runId: 'r' };
    await store.traceScores.claim({ monitor: 'live', traceId: 't', slot: 's' }, kept);
    const unsent = (destination) => store.traceScores.unsent('live', ['t'], destination);
    await store.traceScores.markSent('live', await unsent('otlp 2'), 'otlp 2');
    expect([(await unsent('otlp')).length, (await unsent('otlp 2')).length]).toEqual([1, 0]);
    await store.close();
  });
});
