import { afterEach, expect, test } from '@jest/globals';
import { startOpenAiBatches } from '../support/batch-server';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { RESET } from '../support/model-server';
import { project } from '../support/project';
import { waitFor } from '../support/wait';

const PROMPTS = ['q0', 'q1', 'q2', 'q3'];
let server;
afterEach(() => server.close());

async function setUp(options) {
  server = await startOpenAiBatches(({ prompt }) => answerTo(prompt), options);
  const app = project({ 'qa.eval.ts': evalFile({ extra: 'batchApi: { poll: 20 },' }) }, { MODEL_URL: server.url });
  return { app, id: `batched-${Math.random().toString(36).slice(2)}` };
}

async function stopWhileWaiting(app, id, signal) {
  const command = app.start(['run', 'qa.eval.ts', '--id', id]);
  await waitFor(() => server.steps.includes('status'));
  return command.kill(signal);
}

test('SIGTERM leaves the batch open and exits with 3, and a retry picks it up', async () => {
  const { app, id } = await setUp({ hold: true });
  const { code, stdout } = await stopWhileWaiting(app, id, 'SIGTERM');
  expect([code, server.batches[0].status]).toEqual([3, 'in_progress']);
  expect(stdout).toContain(`temporal-evals retry ${id}`);
  expect((await app.call(['show', id])).stdout).toMatch(
    /Waiting +since .* UTC for a batch of m \(4 requests\): batch_1/,
  );

  server.hold = false;
  const retried = await app.call(['retry', id, '--json']);
  expect([retried.code, retried.json[0].calls.made, server.submitted()]).toEqual([0, 4, PROMPTS]);

  const rescored = await app.call(['rescore', id, '--batch-api', '--report', 'out']);
  expect(rescored.code).toBe(0);
  expect((await app.call(['show', 'out', '--rows', '--json'])).json[0].trace.latencyMs).toBeNull();
});

test('after Ctrl-C and an edit, cancel stops the batch and keeps what it had finished', async () => {
  const { app, id } = await setUp({ hold: true });
  expect((await stopWhileWaiting(app, id, 'SIGINT')).code).toBe(3);
  app.write('qa.eval.ts', evalFile({ extra: 'version: 2,' }));
  server.batches[0].done = 3;
  expect(await app.call(['cancel', id])).toMatchObject({ code: 0, stdout: expect.stringContaining('Cancelled run') });
  const [summary] = (await app.call(['show', id, '--json'])).json;
  expect([summary.status, summary.calls.made, summary.waiting]).toEqual(['cancelled', 3, undefined]);
  expect([server.batches[0].status, server.files.size]).toEqual(['cancelled', 0]);
});

test('a kill at each step in turn submits one batch, and counts each call once', async () => {
  const { app, id } = await setUp();
  const steps = ['upload', 'create', 'results', 'delete'];
  for (const [position, step] of steps.entries()) {
    const command = app.start(position === 0 ? ['run', 'qa.eval.ts', '--id', id] : ['retry', id]);
    server.after = async (current) => current === step && (await command.kill('SIGKILL')) && RESET;
    await command.ended;
    expect(server.steps).toContain(step);
  }
  server.after = undefined;
  const { code, json } = await app.call(['retry', id, '--json']);
  expect([code, json[0].calls, server.submitted()]).toEqual([0, { made: 4, reused: 0, unanswered: 0 }, PROMPTS]);
  // Only the upload whose reply was lost is left, since nothing knows its id.
  expect([...server.files.keys()]).toEqual(['file-1']);
});
