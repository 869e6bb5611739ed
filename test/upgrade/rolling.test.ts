import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { EvalsClient } from '../../src';
import { startDevServer } from '../../src/server/dev-server';
import { reset, workflowTasks } from '../support/deployment';
import { at, runWindow } from '../support/monitors';
import { newPostgresDatabase, query } from '../support/postgres';
import { describeIf } from '../support/shared';
import { chatSpan } from '../support/spans';
import { waitFor } from '../support/wait';
import { otlpRequest } from '../traces/fixtures';
import { CONCURRENCY, describeWithRelease, never, setUp } from './versions';

// As docs/operating.md gives them.
const HIDE_MIGRATION = "delete from evals_migrations where name = '0002-cache-annotations-alerts'";
const SHOW_MIGRATION = "insert into evals_migrations values ('0002-cache-annotations-alerts', current_timestamp)";

/** Over 200, so that they travel in spans. */
const ROWS = 210;
const whole = (rows) => ({ status: 'completed', passed: true, rows: { total: rows, passed: rows } });

let server;
let client;

/** Both versions on one queue and one store, with a model that answers only as many calls as the test has allowed. */
async function setUpQueue(rows, intercept = () => undefined) {
  const url = await newPostgresDatabase();
  let allowed = 0;
  async function whenAllowed(call, caller) {
    await waitFor(() => versions.ledger.length < allowed);
    return intercept(call, caller);
  }
  const versions = await setUp(rows, whenAllowed, { EVALS_DATABASE_URL: url, TEMPORAL_ADDRESS: server.address });
  const { id, ledger } = versions;
  const evals = new EvalsClient({ client, taskQueue: id });
  const release = () => void (allowed = Infinity);
  return {
    ...versions,
    evals,
    release,
    sql: (text) => query(url, text),
    window: (from, to) => runWindow({ client, taskQueue: id, evals }, { key: 'watch' }, from, to),
    callers: (from) => new Set(ledger.slice(from).map(({ caller }) => caller)),
    async advance(calls) {
      allowed = ledger.length + calls;
      await waitFor(() => ledger.length >= allowed);
    },
    /** Lets its calls end only once it takes no more work. */
    async stop(worker) {
      void worker.kill('SIGTERM');
      await worker.prints(/Stopping/);
      release();
      expect((await worker.ended).code).toBe(0);
    },
  };
}

function rollingDeploys() {
  beforeAll(async () => {
    // Otherwise the worker that has a workflow takes its activities too, and the versions hardly mix.
    server = await startDevServer({
      namespace: 'default',
      dynamicConfig: { 'system.enableActivityEagerExecution': false },
    });
    await server.ready();
    client = new Client({ connection: await Connection.connect({ address: server.address }) });
  });
  afterAll(() => client.connection.close().finally(() => server.stop()));

  test.concurrent.each([60, ROWS])('a run of %d rows goes from its worker to both, and then to ours', async (rows) => {
    const { id, ledger, old, today, evals, ...queue } = await setUpQueue(rows);
    const first = await old.worker();
    const run = await evals.start('qa', { id });
    await queue.advance(12);

    const second = await today.worker();
    const migratedAt = ledger.length;
    while (queue.callers(migratedAt).size < 2) await queue.advance(CONCURRENCY).then(() => sleep(100));
    // The worker that runs goes on, but none of its version can start any more.
    const late = await old.start('worker', 'qa.eval.ts', '--task-queue', id).ended;
    expect(late.stderr).toContain('written by a newer temporal-evals');
    await queue.stop(first);

    expect(await run.result()).toMatchObject(whole(rows));
    queue.expectEachCallPaidOnce();
    await second.kill('SIGKILL');
  });

  test.concurrent('after a rollback, its worker finishes our run, and the way forward stays open', async () => {
    const { id, old, today, evals, sql, ...queue } = await setUpQueue(ROWS);
    const ours = await today.worker();
    const run = await evals.start('qa', { id });
    await queue.advance(30);
    await queue.stop(ours);

    await sql(HIDE_MIGRATION);
    const theirs = await old.worker();
    expect(await run.result()).toMatchObject(whole(ROWS));
    expect(queue.callers(0).size).toBe(2);
    queue.expectEachCallPaidOnce();
    await theirs.kill('SIGKILL');

    await sql(SHOW_MIGRATION);
    const [shown] = (await today.succeed('show', id, '--json')).json;
    expect(shown).toMatchObject({ ...whole(ROWS), usage: { inputTokens: 10 * 3 * ROWS } });
  });

  test.concurrent('after a rollback, a run with a waiting row needs a reset', async () => {
    const { id, old, today, evals, sql, ...queue } = await setUpQueue(8, (call, caller) =>
      call === 'judge q1' && caller === 'today' ? { status: 429, headers: { 'retry-after': '6' } } : undefined,
    );
    const ours = await today.worker();
    queue.release();
    const run = await evals.start('qa', { id });
    await waitFor(async () => (await run.progress()).waiting);
    await queue.stop(ours);

    await sql(HIDE_MIGRATION);
    const theirs = await old.worker();
    const workflow = client.workflow.getHandle(id);
    // It cannot replay a wait.
    await waitFor(async () => (await workflow.describe()).raw.pendingWorkflowTask?.attempt > 1);
    await reset(client, id, (await workflow.describe()).runId, workflowTasks(await workflow.fetchHistory())[0]);
    expect(await run.result()).toMatchObject(whole(8));
    queue.expectEachCallPaidOnce();
    await theirs.kill('SIGKILL');
  });

  test.concurrent('its worker does not take a run whose load failed for an empty one', async () => {
    const { id, folder, old, today, evals, sql, ...queue } = await setUpQueue(4);
    queue.release();
    folder.write('no-rows-yet', '');
    const ours = await today.worker();
    await expect((await evals.start('qa', { id })).result()).rejects.toThrow('loadRows failed');
    await ours.kill('SIGTERM');
    rmSync(join(folder.folder, 'no-rows-yet'));

    await sql(HIDE_MIGRATION);
    const theirs = await old.worker();
    await expect((await evals.retry(id)).result()).rejects.toThrow('belongs to the unloaded evaluation');
    await theirs.kill('SIGTERM');

    await sql(SHOW_MIGRATION);
    const oursAgain = await today.worker();
    expect(await (await evals.retry(id)).result()).toMatchObject(whole(4));
    await oursAgain.kill('SIGKILL');
  });

  test.concurrent(
    "a monitor's windows go from one version to the other and back, and no trace is judged twice",
    async () => {
      const held = [];
      const { folder, ledger, old, today, sql, window, release } = await setUpQueue(1, (call, caller) => {
        // Each version answers for 4 traces of the window that it begins, and then hangs.
        const hangsAt = { old: 4, today: 16 }[caller];
        return ledger.length === hangsAt ? (held.push(call), never()) : undefined;
      });
      release();
      const spans = Array.from({ length: 24 }, (_, minute) => chatSpan(`q${minute}`, at(minute)));
      folder.write('traces.json', JSON.stringify(otlpRequest(spans)));
      await old.succeed('traces', 'import', 'traces.json');

      const first = await old.worker();
      const upgraded = window(0, 12);
      await waitFor(() => held.length === CONCURRENCY);
      await first.kill('SIGKILL');
      const second = await today.worker();
      expect(await upgraded).toMatchObject(whole(12));

      const rolledBack = window(0, 24);
      await waitFor(() => held.length === 2 * CONCURRENCY);
      await second.kill('SIGKILL');
      await sql(HIDE_MIGRATION);
      const third = await old.worker();
      expect(await rolledBack).toMatchObject({ ...whole(24), window: { alreadyScored: 12 } });
      expect(ledger.map(({ call }) => call).sort()).toEqual(spans.map((_, minute) => `judge q${minute}`).sort());
      await third.kill('SIGKILL');
    },
  );
}

describeWithRelease('sharing a queue with', () =>
  describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('on PostgreSQL', rollingDeploys),
);
