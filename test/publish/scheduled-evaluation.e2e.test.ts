import { randomUUID } from 'node:crypto';
import { expect, test } from '@jest/globals';
import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import { defineEvaluation, exactMatch } from '../../src';
import { otlp, slack, webhook } from '../../src/publish';
import { deleteRun } from '../../src/store/deleting/delete-runs';
import { prune } from '../../src/store/deleting/prune';
import { dashboard } from '../../src/web/dashboard';
import { answerTo, numberedRows, QUICK_RETRY, reset, withDeployment, workflowTasks } from '../support/deployment';
import { project } from '../support/project';
import { collect, waitFor } from '../support/wait';
import { SECRET, startReceiver } from './support';

/** It does not come due while a test runs. */
const LEAP_DAY = '0 3 29 2 *';

/** Gives `use` an evaluation of 16 rows on a schedule, and `night(world)`, which has the schedule run it once. */
async function withSchedule(options, use) {
  const [hook, channel] = await Promise.all([startReceiver(), startReceiver()]);
  const key = `nightly-${randomUUID()}`;
  const world = { wrong: 0, paid: 0 };
  const evaluation = defineEvaluation({
    key,
    params: z.object({ model: z.string() }),
    dataset: () => (world.hasBadRow ? [{ id: 'a secret' }, { id: 'a secret' }] : numberedRows(16)),
    async task({ index, input }, { cached }) {
      await cached(input, async () => ++world.paid);
      await waitFor(() => !world.isHeld);
      if (index < world.broken) throw new TypeError('a secret');
      return index < world.wrong ? 'no' : answerTo(input);
    },
    scorers: [exactMatch({ minPassRate: options.minPassRate })],
    cache: true,
    retry: QUICK_RETRY,
    schedule: { cron: LEAP_DAY, timeZone: 'Europe/Paris', params: { model: 'small' }, ...options.schedule },
    publish: [webhook(hook.url, { secret: SECRET }), ...(options.hasSlack ? [slack(channel.url)] : [])],
  });
  await withDeployment(evaluation, async (deployment) => {
    const { evals, store } = deployment;
    const lastRunId = async () => (await collect(store.runs.list({ key })))[0]?.id;
    async function begin(changes) {
      Object.assign(world, { wrong: 0, broken: 0, hasBadRow: false }, changes);
      const before = await lastRunId();
      // Temporal names a run by the second in which it was due.
      await waitFor(() => !before?.includes(new Date().toISOString().slice(0, 19)));
      await evals.monitors.trigger(key);
      await waitFor(async () => (await lastRunId()) !== before);
      return evals.getHandle(await lastRunId());
    }
    const told = () =>
      hook.taken.splice(0).map(({ type, data }) => `${type}${type === 'evals.recovered' ? ` from ${data.cause}` : ''}`);
    async function night(changes) {
      const handle = await begin(changes);
      const summary = await handle.result().catch(() => ({ runId: handle.runId }));
      return { ...summary, told: told(), base: summary.comparison?.base.runId };
    }
    await evals.monitors.apply(evaluation);
    try {
      await use({ ...deployment, key, world, hook, channel, begin, night, told });
    } finally {
      await evals.monitors.delete(key);
    }
  });
}

test.concurrent(
  'slow drift adds up, a regression and its end are told once, and only an improvement moves the baseline',
  () =>
    withSchedule(
      { minPassRate: 0.1, hasSlack: true },
      async ({ night, world, hook, channel, client, history, evals, store, key, told }) => {
        expect(await night({ wrong: 15 })).toMatchObject({ passed: false, told: ['evals.breached'] });
        const first = await night({ wrong: 7 });
        expect(first).toMatchObject({
          base: undefined,
          params: { model: 'small' },
          told: ['evals.recovered from evals.breached'],
        });
        expect(await night({ wrong: 10 })).toMatchObject({ passed: true, base: first.runId, told: [] });

        const fallen = await night({ wrong: 13 });
        expect(fallen).toMatchObject({ passed: false, base: first.runId, told: ['evals.regressed'] });
        const { body, rawBody = JSON.stringify(body), headers } = hook.calls.at(-1);
        expect(new Webhook(SECRET).verify(rawBody, headers).data).toMatchObject({
          key,
          runId: fallen.runId,
          scorer: 'exact-match',
          baseline: first.runId,
          worse: 6,
          delta: -0.375,
        });
        expect(channel.taken.at(-1).text).toContain('exact-match regressed: 6 rows worse and 0 better');
        await reset(client, fallen.runId, undefined, workflowTasks(await history(fallen.runId))[0]);
        expect(await evals.getHandle(fallen.runId).result()).toMatchObject({ passed: false });
        expect(told()).toEqual([]);

        const page = await (
          await dashboard(store, { findClient: async () => client }).request(`/evaluations/${key}`)
        ).text();
        expect(page).toMatch(
          /Regressed.*Baseline.*0 3 29 2 \* \(Europe\/Paris\).*Next run.*-02-29 02:00.*of 4 scheduled runs/s,
        );

        // One row fewer is no longer significant, and no recovery.
        expect(await night({ wrong: 12 })).toMatchObject({ passed: true, base: first.runId, told: [] });
        const best = await night({ wrong: 0 });
        expect(best).toMatchObject({ base: first.runId, told: ['evals.recovered from evals.regressed'] });
        const last = await night({ wrong: 1 });
        expect(last).toMatchObject({ passed: true, base: best.runId, told: [] });
        expect(world.paid).toBe(7 * 16);

        await prune(store, { before: Date.now() + 1000 });
        expect((await collect(store.runs.list())).map(({ id }) => id)).toEqual([last.runId, best.runId]);
      },
    ),
);

test.concurrent('errors are no regression, a retry ends their alert, and a lost baseline is replaced', () =>
  withSchedule({}, async ({ night, world, hook, evals, store, told, run, key }) => {
    const first = await night();
    const broken = await night({ broken: 8 });
    expect(broken).toMatchObject({ passed: false, told: ['evals.failing'] });
    world.broken = 0;
    await run(key, { params: { model: 'large' } });
    expect(told()).toEqual([]);
    expect(await (await evals.retry(broken.runId)).result()).toMatchObject({ passed: true });
    expect(told()).toEqual(['evals.recovered from evals.failing']);

    const refused = await night({ hasBadRow: true });
    expect(refused.told).toEqual(['evals.failing']);
    world.hasBadRow = false;
    const mended = await (await evals.retry(refused.runId)).result();
    expect(mended).toMatchObject({ passed: true, comparison: { base: { runId: first.runId } } });
    expect(told()).toEqual(['evals.recovered from evals.failing']);

    await deleteRun(store, await store.runs.get(first.runId));
    const lost = { passed: false, notComparable: expect.stringContaining('has been deleted') };
    expect(await night({ wrong: 1 })).toMatchObject({ ...lost, told: ['evals.breached', 'evals.failing'] });
    const heir = await night();
    expect(heir).toMatchObject({ ...lost, told: ['evals.recovered from evals.breached'] });
    expect(await night()).toMatchObject({
      passed: true,
      base: heir.runId,
      told: ['evals.recovered from evals.failing'],
    });
    expect(JSON.stringify(hook.calls)).not.toContain('a secret');
  }),
);

test.concurrent('a baseline that the schedule names is never replaced, and never a run that regressed', () =>
  withSchedule({ schedule: { baseline: '@latest' } }, async ({ night, world, run, key }) => {
    expect((await night()).told).toEqual(['evals.failing']);
    expect(world.paid).toBe(0);
    const { runId } = await run(key, { params: { model: 'small' } });
    expect(await night({ wrong: 8 })).toMatchObject({
      base: runId,
      told: ['evals.recovered from evals.failing', 'evals.regressed'],
    });
    expect(await night({ wrong: 8 })).toMatchObject({ base: runId, told: [] });
  }),
);

test.concurrent('runs do not pile up behind one that waits', () =>
  withSchedule(
    { schedule: { cron: undefined, timeZone: undefined, every: '1s' } },
    async ({ world, evals, store, key, location }) => {
      world.isHeld = true;
      const { call } = project({}, { EVALS_DATABASE_URL: location });
      const listed = async () => (await evals.monitors.list()).find((one) => one.key === key);
      const runs = () => collect(store.runs.list({ key }));
      await waitFor(async () => (await runs())[0]?.status === 'running' && (await listed())?.skippedRuns >= 3);
      expect(await call(['monitor', 'trigger', key])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('still running'),
      });
      expect((await call(['monitor', 'backfill', key, '--from', '2h', '--to', 'now'])).stderr).toContain(
        'no past to run',
      );
      await call(['monitor', 'pause', key]);
      expect((await call(['monitor', 'list'])).stdout).toMatch(new RegExp(`${key} +every 1s .* paused`));

      const waiting = await runs();
      world.isHeld = false;
      await evals.getHandle(waiting[0].id).result();
      expect((await runs()).map(({ id }) => id)).toEqual(waiting.map(({ id }) => id));
      expect(waiting).toHaveLength(1);
    },
  ),
);

test.concurrent('apply refuses a wrong cron expression and wrong params, and test sends a sample', async () => {
  const hook = await startReceiver();
  const file = (schedule) => `
    import { z } from 'zod';
    import { defineEvaluation } from 'temporal-evals';
    import { webhook } from 'temporal-evals/publish';
    export default defineEvaluation({
      key: 'wrong', params: z.object({}), task: () => 1, schedule: ${schedule}, publish: [webhook('${hook.url}')],
    });`;
  const { call } = project({ 'a.ts': file("{ cron: 'at night' }"), 'b.ts': file("{ every: '1d', params: { a: 1 } }") });
  const refusal = (pattern) => ({ code: 2, stderr: expect.stringMatching(pattern) });
  expect(await call(['monitor', 'apply', 'a.ts'])).toMatchObject(refusal(/refuses the schedule of "wrong".*[cC]ron/));
  expect(await call(['monitor', 'apply', 'b.ts'])).toMatchObject(refusal(/there is no "a"/));
  expect((await call(['monitor', 'test', 'a.ts'])).code).toBe(0);
  expect(hook.taken).toMatchObject([{ type: 'evals.test', data: { key: 'wrong', worse: 8 } }]);
});

test.each([
  [{ schedule: '0 3 * * *' }, /must be \{ cron/],
  [{ schedule: {} }, /one of cron and every/],
  [{ schedule: { cron: LEAP_DAY, every: '1d' } }, /one of cron and every/],
  [{ schedule: { cron: LEAP_DAY, timeZone: 'Paris' } }, /timeZone: must be/],
  [{ schedule: { every: '1d', timeZone: 'UTC' } }, /only with cron/],
  [{ schedule: { every: 24 } }, /whole seconds/],
  [{ publish: [slack('http://127.0.0.1:1')] }, /only scheduled runs publish/],
  [
    { schedule: { every: '1d' }, publish: [otlp({ endpoint: 'http://127.0.0.1:1' })] },
    /takes slack\(\) and webhook\(\)/,
  ],
])('%j is refused', (options, message) => {
  expect(() => defineEvaluation({ key: 'wrong', task: () => 1, ...options })).toThrow(message);
});
