import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { defineMonitor, exactMatch, judge, latency, openaiCompatible, scorer, skip } from '../../src';
import { applyWindow } from '../../src/analysis/alert-rules';
import { NO_ALERTS } from '../../src/publish/alert';
import { verdictOf } from '../../src/runs/verdict';
import { findSchedule, gapWarning } from '../../src/client/schedules';
import { SCHEDULE_PREFIX } from '../../src/steps/inputs';
import { JUDGE_MARK } from '../../src/traces/trace';
import { QUICK_RETRY, reset, withDeployment, workflowTasks } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { at, closedRuns, newKey, noting, runWindow } from '../support/monitors';
import { chatSpan } from '../support/spans';
import { collect, waitFor } from '../support/wait';

test('a real Schedule fires and scores', async () => {
  const { monitor, judged } = noting({ every: '1s', window: '1h', lag: 0 });
  await withDeployment(monitor, async ({ evals, store }) => {
    await store.spans.save({ spans: [chatSpan('live', Date.now() - 5000)] });
    expect(await evals.monitors.apply(monitor)).toBe('created');
    const runs = await waitFor(async () => (await closedRuns(store)).length >= 2 && closedRuns(store));
    await evals.monitors.pause(monitor.key);
    expect(judged).toEqual(['live']);
    expect(runs.map(({ summary }) => [summary.rows.persisted, summary.window.alreadyScored]).slice(-2)).toEqual([
      [1, 1],
      [1, 0],
    ]);

    expect(await evals.monitors.apply({ ...monitor, every: 5000 })).toBe('updated');
    const listed = await waitFor(async () =>
      (await evals.monitors.list()).find(({ key, every }) => key === monitor.key && every === 5000),
    );
    expect(listed.paused).toBe(true);
    await evals.monitors.delete(monitor.key);
    await expect(evals.monitors.resume(monitor.key)).rejects.toMatchObject({ type: 'UnknownKey' });
  });
});

test('a backfill of six windows runs all six, and run again it judges only late traces', async () => {
  const { monitor, judged } = noting({ every: '1h' });
  const hours = [0, 1, 2, 3, 4, 5];
  await withDeployment(monitor, async ({ evals, store }) => {
    await store.spans.save({ spans: [-1, ...hours, 6].map((hour) => chatSpan(`hour ${hour}`, at(hour * 60))) });
    await evals.monitors.apply(monitor);
    await evals.monitors.pause(monitor.key);
    const backfill = async (pass) => {
      expect(await evals.monitors.backfill(monitor.key, { from: new Date(at(0)), to: new Date(at(360)) })).toBe(6);
      await waitFor(async () => (await closedRuns(store, pass)).length === 6);
    };
    await backfill(1);
    expect(judged.splice(0)).toEqual(hours.map((hour) => `hour ${hour}`));

    await store.spans.save({ spans: [chatSpan('late', at(150))] });
    await backfill(2);
    expect(judged).toEqual(['late']);
    const windows = (await closedRuns(store)).map(({ summary }) => summary.window).reverse();
    expect(windows.map(({ from, to }) => [Date.parse(from), Date.parse(to)])).toEqual(
      hours.map((hour) => [at(hour * 60), at(hour * 60 + 60)]),
    );
    expect(windows[2]).toMatchObject({ seen: 2, sampled: 2, alreadyScored: 1 });
    await evals.monitors.delete(monitor.key);
  });
});

test('a schedule that was edited in Temporal is listed and backfilled as it is now', async () => {
  const { monitor } = noting({ every: '1m' });
  await withDeployment(monitor, async ({ client, evals: { monitors }, store }) => {
    const { key } = monitor;
    const backfill = (minutes) => monitors.backfill(key, { from: new Date(at(0)), to: new Date(at(minutes)) });
    async function edit(spec, expectedEvery) {
      await client.schedule.getHandle(SCHEDULE_PREFIX + key).update((schedule) => ({ ...schedule, spec }));
      await waitFor(async () => (await findSchedule(client, key)).every === expectedEvery);
    }
    await monitors.apply(monitor);
    await monitors.pause(key);
    expect(gapWarning(await findSchedule(client, key))).toBeUndefined();
    await expect(backfill(1001)).rejects.toThrow(`End it at ${new Date(at(1000)).toISOString()}`);

    await edit({ intervals: [{ every: '3m' }] }, 180_000);
    expect(gapWarning(await findSchedule(client, key))).toContain('up to 3m apart, and each covers 1m');
    expect(await backfill(15)).toBe(5);
    await waitFor(async () => (await closedRuns(store)).length === 5);

    await edit({ cronExpressions: ['20,30 * * * *'] }, 3_000_000);
    expect(await backfill(60)).toBe(2);
    await waitFor(async () => (await closedRuns(store)).length === 7);
    const ends = (await collect(store.runs.windows(key))).map(({ spec }) => Date.parse(spec.window.to));
    expect(ends).toEqual([29, 19, 14, 11, 8, 5, 2].map(at));
    await monitors.delete(key);
  });
});

test('a judge that is down fails the window with NoRowsPersisted, and a reset heals it', async () => {
  let isDown = true;
  const model = await startModelServer(() => (isDown ? { status: 503 } : '{"score":1,"reasoning":"Fine."}'));
  const helpful = judge('helpful', {
    model: openaiCompatible({ baseUrl: model.url, model: 'm' }),
    rubric: 'It helps.',
  });
  const monitor = defineMonitor({ key: newKey(), every: '1m', scorers: [helpful, latency()], retry: QUICK_RETRY });
  await withDeployment(monitor, async (deployment) => {
    const { client, store, history } = deployment;
    await store.spans.save({ spans: [chatSpan('one', at(0)), chatSpan('two', at(0.5))] });
    const { runId, failure, window } = await runWindow(deployment, monitor, 0, 1);
    expect(failure).toMatchObject({
      type: 'NoRowsPersisted',
      message: expect.stringContaining('2 × HTTP 503 in helpful'),
    });

    isDown = false;
    await reset(client, runId, undefined, workflowTasks(await history(runId)).at(-1));
    expect(await client.workflow.getHandle(runId).result()).toMatchObject({
      passed: true,
      rows: { persisted: 2 },
      window,
    });
    expect(model.calls).toHaveLength(2 * 4 + 2);
  }).finally(model.close);
});

test('the scores that overlapping windows share do not hide a dead judge', async () => {
  let isDown = false;
  const judge = () => (isDown ? Promise.reject(Object.assign(new Error('No.'), { status: 401 })) : true);
  const scorers = [scorer('judge', judge, { minPassRate: 0.5 }), scorer('idle', () => skip('Nothing to do.'))];
  const { monitor } = noting({ scorers });
  await withDeployment(monitor, async (deployment) => {
    await deployment.store.spans.save({
      spans: [0, 0.1, 0.2, 1].map((minute) => chatSpan(`at ${minute}`, at(minute))),
    });
    await runWindow(deployment, monitor, 0, 1);
    isDown = true;
    const summary = await runWindow(deployment, monitor, 0, 2);
    expect(summary).toMatchObject({ passed: false, window: { reused: { judge: 3 } } });
    expect(verdictOf(summary).reasons).toEqual(['judge gave 1 error and 0 new scores']);
    const window = { record: await deployment.store.runs.get(summary.runId), summary };
    const { state, changes } = applyWindow(NO_ALERTS, { window, floors: [] });
    expect(changes).toMatchObject([{ change: 'raised', alert: { type: 'evals.failing' } }]);

    const old = await runWindow(deployment, monitor, 0, 1);
    const onlyKept = { record: await deployment.store.runs.get(old.runId), summary: old };
    expect(applyWindow({ ...state, windowEnd: 0 }, { window: onlyKept, floors: [] }).changes).toEqual([]);
  });
});

test('a window explains what it left out, and an empty one succeeds', async () => {
  const { monitor, judged } = noting({ filter: (trace) => trace.input !== 'health check' });
  await withDeployment(monitor, async (deployment) => {
    await deployment.store.spans.save({
      spans: [
        chatSpan('kept', at(0)),
        chatSpan('health check', at(0)),
        chatSpan('judging', at(0), { system: `${JUDGE_MARK} Grade this.` }),
        { ...chatSpan('redacted', at(0)), attributes: { 'gen_ai.operation.name': 'chat' } },
        chatSpan('next window', at(1)),
      ],
    });
    const summary = await runWindow(deployment, monitor, 0, 1);
    expect(summary).toMatchObject({
      passed: true,
      window: { seen: 4, filtered: 2, sampled: 2 },
      rows: { passed: 1, skipped: 1 },
    });
    expect(judged).toEqual(['kept']);
    const redacted = (await deployment.rows(summary.runId)).find(({ status }) => status === 'skipped');
    expect(redacted.scores).toMatchObject([{ reason: expect.stringContaining('redacted') }, { score: 250 }]);

    expect(await runWindow(deployment, monitor, 5, 6)).toMatchObject({
      status: 'completed',
      passed: true,
      window: { seen: 0 },
    });
  });
});

test('the sample and the cap are repeatable, and do not favour the newest', async () => {
  const [capped, cappedAgain, sampled] = [
    noting({ maxTraces: 20 }),
    noting({ maxTraces: 20 }),
    noting({ sampleRate: 0.1 }),
  ];
  const all = [capped, cappedAgain, sampled];
  await withDeployment(
    all.map(({ monitor }) => monitor),
    async (deployment) => {
      await deployment.store.spans.save({
        spans: Array.from({ length: 400 }, (_, n) => chatSpan(String(n), at(n / 400))),
      });
      await Promise.all(all.map(({ monitor }) => runWindow(deployment, monitor, 0, 1)));
    },
  );
  expect(capped.judged).toHaveLength(20);
  expect(capped.judged.sort()).toEqual(cappedAgain.judged.sort());
  expect(Math.abs(capped.judged.filter((n) => n < 200).length - 10)).toBeLessThanOrEqual(5);
  expect(Math.abs(sampled.judged.length - 40)).toBeLessThanOrEqual(15);
});

test('a backfill after the window has grown covers the new window, though an old run has its id', async () => {
  const key = newKey();
  let store;
  const backfill = async (every, minutes, pass) => {
    const { monitor, judged } = noting({ key, every });
    await withDeployment(
      monitor,
      async (deployment) => {
        const { monitors } = deployment.evals;
        store = deployment.location;
        await deployment.store.spans.save({ spans: [chatSpan('early', at(10)), chatSpan('later', at(50))] });
        await monitors.apply(monitor);
        await monitors.pause(key);
        expect(await monitors.backfill(key, { from: new Date(at(minutes)), to: new Date(at(60)) })).toBe(1);
        const run = await waitFor(async () => (await closedRuns(deployment.store, pass))[0]);
        await deployment.evals.getHandle(run.id).result();
        await monitors.delete(key);
      },
      { store },
    );
    return judged;
  };
  expect(await backfill('15m', 45, 1)).toEqual(['later']);
  expect(await backfill('1h', 0, 2)).toEqual(['early']);
});

test('two runs at once over one trace ask the scorer once', async () => {
  let calls = 0;
  const slow = scorer('slow', () => (calls++, sleep(500, true)));
  const monitor = defineMonitor({ key: newKey(), every: '1m', scorers: [slow] });
  await withDeployment(monitor, async (deployment) => {
    await deployment.store.spans.save({ spans: [chatSpan('one', at(0))] });
    const summaries = await Promise.all([1, 2].map((to) => runWindow(deployment, monitor, 0, to)));
    expect([summaries.map(({ rows }) => rows.passed), calls]).toEqual([[1, 1], 1]);
  });
});

test('a new scorer version judges again, and another namespace has neither the traces nor the scores', async () => {
  const key = newKey();
  const spans = [chatSpan('shared', at(0))];
  const judgedBy = async (version, options, prepare) => {
    const { monitor, judged } = noting({ key, scorer: { version } });
    await withDeployment(
      monitor,
      async (deployment) => {
        await prepare?.(deployment, monitor);
        await runWindow(deployment, monitor, 0, 1);
      },
      options,
    );
    return judged;
  };
  let store;
  const fill = (deployment) => ((store = deployment.location), deployment.store.spans.save({ spans }));
  expect(await judgedBy(1, {}, fill)).toEqual(['shared']);
  expect(await judgedBy(1, { store })).toEqual([]);
  expect(await judgedBy(2, { store })).toEqual(['shared']);
  const fillIfEmpty = async (deployment, monitor) => {
    expect((await runWindow(deployment, monitor, 0, 1)).window.seen).toBe(0);
    await fill(deployment);
  };
  expect(await judgedBy(1, { store, namespace: 'other' }, fillIfEmpty)).toEqual(['shared']);
});

test('a scorer that needs an expected output is refused when the monitor is defined', () => {
  expect(() => defineMonitor({ key: 'm', every: '1m', scorers: [exactMatch()] })).toThrow(
    '"exact-match" needs an expected output',
  );
});
