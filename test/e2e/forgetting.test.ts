import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { defineEvaluation, defineMonitor, latency, scorer } from '../../src';
import { datasetRowOfTrace } from '../../src/report/dataset-rows';
import { deleteRun } from '../../src/store/deleting/delete-runs';
import { findTraces, forget } from '../../src/store/deleting/forget';
import { eraseExpiredCopies, expireTraces } from '../../src/store/deleting/retention';
import { summarize } from '../../src/store/stored-run';
import { QUICK_RETRY, reset, withDeployment, workflowTasks } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { at, newKey, runWindow } from '../support/monitors';
import { newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { chatSpan } from '../support/spans';
import { storeText } from '../support/store-text';
import { waitFor } from '../support/wait';

// All of one user's text holds this word, and all of the other's holds that.
const [GONE, KEPT] = ['zebrafinch', 'wombat'];
const DAY = 86_400_000;

function spanOf(user, question, minute = 0) {
  const span = chatSpan(`${question} ${user}`, at(minute), { system: `Serve ${user}. ${'Be kind. '.repeat(1000)}` });
  return { ...span, attributes: { ...span.attributes, 'user.id': user } };
}

/** Like Elasticsearch, it goes on serving what the store has forgotten. */
const sourceOf = (spans) => ({
  async *list({ from, to }) {
    yield* spans.filter(({ startMs }) => startMs >= from && startMs < to).map(({ traceId }) => traceId);
  },
  read: async (id) => spans.filter(({ traceId }) => traceId === id),
});

function monitorOf(options, onJudge = () => undefined) {
  const quoting = scorer('quoting', async ({ input }) => {
    await onJudge(input);
    if (input.startsWith('break')) throw new Error(`Cannot judge "${input}".`);
    return { score: input.startsWith('good'), reason: `The user said "${input}".` };
  });
  return defineMonitor({ key: newKey(), every: '1m', scorers: [quoting, latency()], retry: QUICK_RETRY, ...options });
}

async function expectOnlyKept({ store, location }) {
  await store.vacuum();
  const text = await storeText(location);
  expect({ gone: text.includes(GONE), kept: text.includes(KEPT) }).toEqual({ gone: false, kept: true });
}

function forgetting(newLocation) {
  test('forget reaches every copy, keeps the counts, and nothing brings the text back', async () => {
    const spans = [spanOf(GONE, 'good'), spanOf(GONE, 'bad'), spanOf(GONE, 'break'), spanOf(KEPT, 'good')];
    const judged = [];
    const monitor = monitorOf({ source: sourceOf(spans) }, (input) => judged.push(input));
    const tests = defineEvaluation({
      key: 'from-production',
      cache: true,
      async task({ input }, { checkpoint, cached, workDir }) {
        const { content } = input.at(-1);
        writeFileSync(join(workDir, `${content}.txt`), `Evidence of ${content}`);
        await checkpoint(`plan ${content}`, () => `A plan for ${content}`);
        return cached(content, () => `An answer to ${content}`);
      },
      scorers: [scorer('echo', ({ output }) => ({ score: 1, reason: output }))],
    });
    const options = { store: await newLocation() };
    await withDeployment(
      [monitor, tests],
      async (deployment) => {
        const { store, evals, client } = deployment;
        const { runId } = await runWindow(deployment, monitor, 0, 1);
        await runWindow(deployment, monitor, 0, 2);
        const tested = await deployment.run(tests.key, { rows: (await deployment.rows(runId)).map(datasetRowOfTrace) });
        await deployment.run(tests.key, { rescore: { runId: tested.runId } });

        // Of that user's spans, the store has only one that no monitor took, and a log record.
        const [unsampled, id] = [spanOf(GONE, 'unsampled'), spans[0].traceId];
        await store.spans.save({ spans: [unsampled], logs: [{ ...unsampled, attributes: {}, body: GONE }] });
        const annotation = { scorer: 'quoting', id, contentHash: 'h', value: 'pass' };
        await store.annotations.put(monitor.key, [{ ...annotation, note: `${GONE} was polite` }]);
        await store.stepErrors.set(runId, { type: 'StepFailed', message: `Cannot read ${GONE}` });
        await store.rows.append(await store.rows.newDraft('killed'), [{ id, index: 0, input: GONE, metadata: {} }]);

        const counts = async () => summarize(store, await store.runs.get(runId));
        const before = await counts();
        const found = await findTraces(store, { 'user.id': [GONE] });
        const expected = { records: 2, rows: 12, runs: 4, reasons: 2, notes: 1, cachedReplies: 4, stepErrors: 1 };
        expect(await forget(store, found, { dryRun: true })).toMatchObject(expected);
        expect(await forget(store, found)).toMatchObject({ ...expected, unfinishedRuns: [] });
        await expectOnlyKept(deployment);
        expect(await counts()).toEqual(before);
        expect(await store.annotations.list(monitor.key)).toEqual([annotation]);
        expect(await store.forgottenTraces.unerased()).toEqual([]);

        judged.length = 0;
        await reset(client, runId, undefined, workflowTasks(await deployment.history(runId))[0]);
        expect((await evals.getHandle(runId).result()).rows).toEqual(before.rows);
        expect((await runWindow(deployment, monitor, 0, 3)).window).toMatchObject({ seen: 4, filtered: 1, sampled: 3 });
        expect(await store.spans.save({ spans })).toEqual({ spans: 1, logs: 0, forgotten: 3 });
        expect(judged).toEqual([]);
        const rescored = await deployment.run(tests.key, { id: 'late', rescore: { runId: tested.runId } });
        expect(rescored).toMatchObject({ passed: false, errors: [{ cause: 'forgotten', count: 3 }] });
        expect(await storeText(deployment.location)).not.toContain(GONE);
      },
      options,
    );
  });

  test('by default a copy goes with its spans, or after 30 days, unless it is annotated or was to stay', async () => {
    const spans = [spanOf(GONE, 'bad'), spanOf(KEPT, 'good')];
    const [stored, outside] = [monitorOf(), monitorOf({ source: sourceOf(spans) })];
    const [forever, relenting] = [monitorOf({ retention: 'forever' }), monitorOf()];
    const monitors = [stored, outside, forever, relenting];
    const options = { store: await newLocation() };
    const runIds = [];
    await withDeployment(
      monitors,
      async (deployment) => {
        await deployment.store.spans.save({ spans });
        for (const monitor of monitors) runIds.push((await runWindow(deployment, monitor, 0, 1)).runId);
      },
      options,
    );
    // One changes its mind each way. Copies from before the default applied are like those of an older release.
    const changed = [monitorOf({ key: forever.key }), monitorOf({ key: relenting.key, retention: 'forever' })];
    await withDeployment(
      changed,
      async (deployment) => {
        const { store } = deployment;
        for (const monitor of changed) await runWindow(deployment, monitor, 5, 6);
        const annotation = { scorer: 'quoting', id: spans[1].traceId, contentHash: 'h', value: 'pass', note: 'mine' };
        await store.annotations.put(stored.key, [annotation]);
        const erased = () =>
          Promise.all(runIds.map(async (id) => (await deployment.rows(id)).filter((row) => row.forgotten).length));

        await expireTraces(store, new Date(0));
        expect(await erased()).toEqual([0, 0, 0, 0]);
        await expireTraces(store, new Date());
        await eraseExpiredCopies(store, Date.now() + 29 * DAY);
        expect(await erased()).toEqual([1, 0, 0, 0]);
        await eraseExpiredCopies(store, Date.now() + 30 * DAY);
        expect(await erased()).toEqual([1, 2, 0, 0]);
        expect(await summarize(store, await store.runs.get(runIds[0]))).toMatchObject({
          rows: { passed: 1, failed: 1 },
        });
        expect(await store.annotations.list(stored.key)).toEqual([annotation]);
        for (const id of runIds.slice(2)) await deleteRun(store, await store.runs.get(id));
        await expectOnlyKept(deployment);
      },
      options,
    );
  });
}

describe('on SQLite', () => forgetting(async () => join(tempFolder(), 'evals.db')));
describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('on PostgreSQL', () =>
  forgetting(newPostgresDatabase),
);

test('a trace that is forgotten while a judge reads it keeps its score, and its reason is never written', async () => {
  const spans = [spanOf(GONE, 'good'), spanOf(KEPT, 'good')];
  let release;
  const monitor = monitorOf(
    { source: sourceOf(spans) },
    (input) => input.includes(GONE) && new Promise((resolve) => (release = resolve)),
  );
  await withDeployment(monitor, async (deployment) => {
    const running = runWindow(deployment, monitor, 0, 1);
    await waitFor(() => release);
    await forget(deployment.store, [spans[0].traceId.toUpperCase()]);
    await expectOnlyKept(deployment);
    release();
    expect((await running).rows).toMatchObject({ total: 2, passed: 2 });
    expect(await storeText(deployment.location)).not.toContain(GONE);
  });
});

test('forgotten traces keep counting in a new run over their time, with no text and no call', async () => {
  const bad = [1, 2, 3, 4].map((number) => spanOf(GONE, `bad ${number}`));
  const good = [1, 2, 3, 4, 5, 6].map((number) => spanOf(KEPT, `good ${number}`));
  let calls = 0;
  const monitor = monitorOf({}, () => calls++);
  await withDeployment(monitor, async (deployment) => {
    await deployment.store.spans.save({ spans: [...bad, ...good] });
    const before = await runWindow(deployment, monitor, -60, 3 * 24 * 60);
    await forget(deployment.store, await findTraces(deployment.store, { 'user.id': [GONE] }));
    const after = await runWindow(deployment, monitor, 0, 1);
    expect(after).toMatchObject({ rows: { total: 10, passed: 6 }, scorers: before.scorers, window: { seen: 10 } });
    expect((await runWindow(deployment, monitor, 1, 2)).rows.total).toBe(0);
    expect(calls).toBe(10);
    await expectOnlyKept(deployment);
  });
});

test('a backfill with another scorer leaves a window as it was once all of its text is gone', async () => {
  const source = sourceOf([spanOf(GONE, 'good')]);
  const monitor = monitorOf({ source, retention: '1h' });
  const [options, id] = [{ store: join(tempFolder(), 'evals.db') }, newKey()];
  const args = [{ monitor: monitor.key, window: { from: new Date(at(0)), to: new Date(at(1)) } }];
  const run = ({ client, taskQueue }) => client.workflow.execute('runMonitor', { workflowId: id, taskQueue, args });
  await withDeployment(monitor, run, options);
  await withDeployment(
    monitorOf({ key: monitor.key, source, scorers: [scorer('new', () => 1)] }),
    async (deployment) => {
      await expect(run(deployment)).rejects.toMatchObject({
        cause: { message: expect.stringContaining('has been erased') },
      });
      expect(await deployment.store.runs.get(id)).toMatchObject({ status: 'completed', summary: { passed: true } });
    },
    options,
  );
});

test('retention erases each trace as it ages, also within one window', async () => {
  const now = (Date.now() - at(0)) / 60_000;
  const spans = [spanOf(GONE, 'bad', now - 120), spanOf(KEPT, 'good', now - 10)];
  const monitor = monitorOf({ retention: '1h' });
  await withDeployment(monitor, async (deployment) => {
    await deployment.store.spans.save({ spans });
    const { runId, rows } = await runWindow(deployment, monitor, now - 180, now);
    expect(rows).toMatchObject({ passed: 1, failed: 1 });
    await expectOnlyKept(deployment);
    expect((await deployment.rows(runId)).find(({ forgotten }) => forgotten)).toMatchObject({
      id: spans[0].traceId,
      input: '[forgotten]',
      scores: [{ score: 0, reason: '[forgotten]' }, { score: 250 }],
    });

    await deployment.store.spans.save({ spans });
    expect((await runWindow(deployment, monitor, now - 200, now)).window).toMatchObject({
      sampled: 2,
      alreadyScored: 2,
    });
  });
});
