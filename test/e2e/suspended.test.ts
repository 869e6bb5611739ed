import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { LEASE_MS } from '../../src/store/leases';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { startModelServer } from '../support/model-server';
import { EMBEDDED, project } from '../support/project';
import { waitFor } from '../support/wait';

const CONCURRENCY = 8;

test.concurrent.each([
  [160, 'embedded servers', EMBEDDED],
  [240, 'a shared server', {}],
])('a suspended run of %i rows on %s wakes beside its retry, and pays for nothing more', async (rows, _, env) => {
  let allowed = 40;
  let answered = 0;
  const model = await startModelServer(async ({ prompt }) => {
    while (answered >= allowed) await sleep(20);
    answered++;
    await sleep(50);
    return answerTo(prompt);
  });
  const { start, call } = project(
    { 'qa.eval.ts': evalFile({ rows, extra: `concurrency: ${CONCURRENCY}` }) },
    { MODEL_URL: model.url, ...env },
  );
  const id = `suspended-${randomUUID()}`;
  const first = start(['run', 'qa.eval.ts', '--id', id]);
  await waitFor(() => model.calls.length === allowed + CONCURRENCY);
  first.suspend();
  // The replies to its open calls wait in its sockets.
  allowed = 100;
  await sleep(LEASE_MS + 500);
  expect((await call(['list', '--json'])).json).toMatchObject([{ status: 'running' }]);

  const second = start(['retry', id, '--json']);
  await waitFor(() => model.calls.length === allowed + CONCURRENCY);
  first.resume();
  // The retry is held short of its end, so that the first has all the time that it wants to do harm.
  allowed = rows - 1;
  expect(await first.ended).toMatchObject({ code: 2, stderr: expect.stringContaining('Another command took over') });
  expect((await call(['list', '--json'])).json).toMatchObject([{ status: 'running' }]);
  allowed = Infinity;

  expect(await second.ended).toMatchObject({ code: 0, json: [{ rows: { total: rows, passed: rows } }] });
  expect(model.calls.length - rows).toBeLessThanOrEqual(CONCURRENCY);
  await model.close();
});
