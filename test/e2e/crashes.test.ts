import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { startDevServer } from '../../src/temporal-server/dev-server';
import { freePort } from '../../src/temporal-server/ports';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { tempFolder } from '../support/folders';
import { startModelServer } from '../support/model-server';
import { hasPostgres, startPostgres } from '../support/postgres';
import { EMBEDDED, project } from '../support/project';
import { describeIf } from '../support/shared';
import { waitFor } from '../support/wait';

const CONCURRENCY = 6;

/** A project whose model answers only as far as the test has allowed, so that each crash comes mid-run. */
async function setUp(rows, env = {}) {
  let allowed = 0;
  let answered = 0;
  const model = await startModelServer(async ({ prompt }) => {
    while (answered >= allowed) await sleep(20);
    answered++;
    return answerTo(prompt);
  });
  const name = `crash-${randomUUID()}`;
  const folder = project(
    { 'qa.eval.ts': evalFile({ rows, extra: `concurrency: ${CONCURRENCY}` }) },
    { MODEL_URL: model.url, ...env },
  );
  return {
    ...folder,
    name,
    /** Lets the run go on for some more rows, until calls are in flight again. */
    async advance(more) {
      allowed += more;
      await waitFor(() => answered >= allowed && model.calls.length > answered);
    },
    release: () => (allowed = Infinity),
    async worker(...options) {
      const worker = folder.start(['worker', 'qa.eval.ts', '--task-queue', name, ...options]);
      await worker.prints(/Serving/);
      return worker;
    },
    startRun: () => folder.start(['start', 'qa', '--id', name, '--task-queue', name, '--wait', '--json']),
    /** Every row has one result, and no more calls were repeated than the crashes had in flight. */
    async expectWhole(ended, crashes) {
      const { code, json, stderr } = await ended;
      expect({ code, stderr }).toMatchObject({ code: 0 });
      expect(json[0].rows).toMatchObject({ total: rows, passed: rows, persisted: rows });
      const shown = (await folder.cli(['show', name, '--rows', '--json'])).json;
      expect(shown.map(({ output, scores }) => [output, scores.length])).toEqual(
        Array.from({ length: rows }, (_, index) => [`a${index}`, 1]),
      );
      expect(model.calls.length - rows).toBeLessThanOrEqual(crashes * CONCURRENCY);
      await model.close();
    },
  };
}

describeIf(hasPostgres, 'PostgreSQL is not installed')('workers on PostgreSQL', () => {
  test.concurrent('kill -9 of one of two workers, twice', async () => {
    const run = await setUp(300, { EVALS_DATABASE_URL: process.env.EVALS_TEST_POSTGRES_URL });
    // The first has all rows in flight, as the second joins only then.
    const first = await run.worker();
    const waiting = run.startRun();
    await run.advance(60);
    const second = await run.worker();
    await first.kill('SIGKILL');
    await run.advance(60);
    const third = await run.worker();
    await second.kill('SIGKILL');
    run.release();
    await run.expectWhole(waiting.ended, 2);
    await third.kill('SIGKILL');
  });

  test.concurrent('a crash of the database', async () => {
    const database = await startPostgres();
    try {
      const run = await setUp(300, { EVALS_DATABASE_URL: database.url });
      const workers = await Promise.all([run.worker(), run.worker()]);
      const waiting = run.startRun();
      await run.advance(60);
      await database.stop();
      run.release();
      await sleep(2000);
      await database.start();
      await run.expectWhole(waiting.ended, 0);
      await Promise.all(workers.map((worker) => worker.kill('SIGKILL')));
    } finally {
      await database.stop();
    }
  });
});

test.concurrent('a crash of the Temporal server', async () => {
  const options = { namespace: 'default', port: await freePort(), dbFile: join(tempFolder(), 'temporal.db') };
  let server = await startDevServer(options);
  try {
    await server.ready();
    const run = await setUp(300, { TEMPORAL_ADDRESS: server.address });
    const worker = await run.worker();
    const waiting = run.startRun();
    await run.advance(60);
    await server.stop();
    run.release();
    server = await startDevServer(options);
    await run.expectWhole(waiting.ended, 1);
    await worker.kill('SIGKILL');
  } finally {
    await server.stop();
  }
});

test.concurrent.each([
  ['on an embedded server', EMBEDDED],
  ['on a shared server', {}],
])('kill -9 of the run command %s, then retry', async (_, env) => {
  const run = await setUp(40, env);
  const command = run.start(['run', 'qa.eval.ts', '--id', run.name]);
  await run.advance(15);
  const refused = await run.cli(['retry', run.name]);
  expect(refused).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`still running, in process ${command.pid}`),
  });

  const processes = () =>
    execFileSync('ps', ['-eo', 'pid=,ppid=,pgid=,stat='], { encoding: 'utf8' })
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+/));
  const children = processes()
    .filter(([, parent]) => Number(parent) === command.pid)
    .map(([pid]) => pid);
  // The process that does the work, the one that ends it, and perhaps the server, which leads a group.
  expect(children).toHaveLength(env === EMBEDDED ? 3 : 2);
  await command.kill('SIGKILL');
  const isLeft = ([pid, , group, state]) =>
    (children.includes(pid) || children.includes(group)) && !state.startsWith('Z');
  await waitFor(() => !processes().some(isLeft));

  expect((await run.cli(['list', '--json'])).json).toMatchObject([
    { status: 'failed', failure: { type: 'Interrupted' } },
  ]);
  run.release();
  await run.expectWhole(run.cli(['retry', run.name, '--json']), 1);
});

test.concurrent('a command with another store is refused the id of a live run, which goes on', async () => {
  const run = await setUp(20);
  const args = ['run', 'qa.eval.ts', '--id', run.name, '--json'];
  const first = run.start(args);
  await run.advance(5);
  const second = await run.cli(args, { EVALS_DATABASE_URL: join(tempFolder(), 'other.db') });
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining('with another store') });
  run.release();
  await run.expectWhole(first.ended, 0);
});

test.concurrent('five graceful restarts of the worker make no row an error', async () => {
  const run = await setUp(60);
  let worker = await run.worker('--grace', '0');
  const waiting = run.startRun();
  for (let restart = 0; restart < 5; restart++) {
    await run.advance(CONCURRENCY + 2);
    expect((await worker.kill('SIGTERM')).code).toBe(0);
    worker = await run.worker('--grace', '0');
  }
  run.release();
  await run.expectWhole(waiting.ended, 5);
  await worker.kill('SIGKILL');
});
