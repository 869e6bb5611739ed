import { expect, test } from '@jest/globals';
import { contains, exactMatch, scorer } from '../../../src';
import { answerTo, numberedRows, reset, workflowTasks } from '../../support/deployment';
import { waitFor } from '../../support/wait';
import { GENERATION, HANG, LOST } from './stand-in';
import { asked, backend, CANCEL, CREATE_RUN, evaluation, EVENTS, runOnce, service, UPLOAD, worker } from './support';

const batchSizes = () => service.requestsTo(UPLOAD).map(({ body }) => body.rows.length);
const refuseSecondBatch = (answer) => (
  service.intercept(UPLOAD, () => undefined),
  service.intercept(UPLOAD, () => answer)
);

/** A task whose row `q1` fails until `heal` is called. */
function flaky() {
  let healed = false;
  const task = ({ input }) => {
    asked.push(input);
    if (input === 'q1' && !healed) throw new Error('boom');
    return answerTo(input);
  };
  return { task, heal: () => void (healed = true) };
}

test('a bad row stops the run before any request', async () => {
  const ld = backend();
  const { run } = await worker(evaluation({ backend: ld, dataset: [], tools: { lookup: ld.tool(() => 0) } }));
  const refusal = (rows) => run({ rows }).then(({ type, message }) => `${type}: ${message}`);
  expect(await refusal([{ input: 'fine' }, { input: '' }])).toMatch(
    /^InvalidDataset: Dataset row 2: .* not an empty one/,
  );
  expect(await refusal([{ input: { a: 1 } }])).toMatch(/^InvalidDataset: Dataset row 1: .* not an object/);
  expect(await refusal(undefined)).toBe('InvalidDataset: The dataset has no rows');
  expect(service.requests).toEqual([]);
});

test('rows are uploaded unrendered, with every key', async () => {
  const dataset = [
    { input: 'q{{n}}', expectedOutput: 'a{{n}}', variables: { n: 7 }, metadata: { topic: 'x' } },
    { input: 'q', expectedOutput: { total: 4 } },
    { input: 'qq' },
  ];
  await runOnce({ dataset });
  expect(asked).toContain('q7');
  expect(service.requestsTo(CREATE_RUN)[0].body).toEqual({ source: 'api' });
  expect(service.requestsTo(UPLOAD)[0].body.rows).toEqual([
    { rowIdx: 0, input: 'q{{n}}', expectedOutput: 'a{{n}}', variables: { n: 7 }, metadata: { topic: 'x' } },
    { rowIdx: 1, input: 'q', expectedOutput: '{"total":4}', variables: {}, metadata: null },
    { rowIdx: 2, input: 'qq', expectedOutput: null, variables: {}, metadata: null },
  ]);
});

test('of 600 rows, a refused second batch cancels the run, and an interrupted one is resumed', async () => {
  const { run, retry } = await worker(evaluation({ dataset: numberedRows(600) }));
  refuseSecondBatch([400, { code: 'invalid_request', message: 'Too many rows.' }]);
  const { runId, detail } = await run();
  expect(detail).toContain('Too many rows.');
  expect([batchSizes(), service.states(), asked, service.requestsTo(EVENTS)]).toEqual([
    [500, 100],
    ['CANCELLED'],
    [],
    [],
  ]);

  refuseSecondBatch([503]);
  expect((await retry(runId)).remote).toMatchObject({ passed: true, counts: { total: 600, passed: 600 } });
  expect([batchSizes().slice(2), service.states()]).toEqual([
    [500, 100, 100],
    ['CANCELLED', 'COMPLETE'],
  ]);
  expect(Math.max(...service.requestsTo(EVENTS).map(({ body }) => body.length))).toBeLessThanOrEqual(501);
});

test('a lost answer to the creation of a run leaves one empty orphan', async () => {
  service.intercept(CREATE_RUN, (_request, serve) => (serve(), LOST));
  expect((await runOnce()).passed).toBe(true);
  expect(service.runs.map(({ rows }) => rows.size)).toEqual([0, 2]);
});

test('a retry and a reset of a run with no errors reuse its remote run and send nothing', async () => {
  const { run, retry, client, history } = await worker();
  const { runId, remote } = await run();
  expect((await retry(runId)).remote).toEqual(remote);

  const handle = client.workflow.getHandle(runId);
  await reset(client, runId, (await handle.describe()).runId, workflowTasks(await history(runId))[0]);
  expect((await handle.result()).remote).toEqual(remote);
  expect([service.runs.length, service.sent(GENERATION).length, asked.length]).toEqual([1, 2, 2]);
});

test('a retry of delivered errors opens a new run, and calls the task only for them', async () => {
  const { task, heal } = flaky();
  const { run, retry } = await worker(evaluation({ task, dataset: numberedRows(3) }));
  const first = await run();
  expect(first.remote).toMatchObject({ passed: false, finished: true, counts: { passed: 2, error: 1 } });

  heal();
  // The new run is reused by the step's own retry.
  service.intercept(UPLOAD, () => [503]);
  expect((await retry(first.runId)).remote).toMatchObject({ passed: true, counts: { passed: 3 } });
  expect([service.states(), asked.sort()]).toEqual([
    ['COMPLETE', 'COMPLETE'],
    ['q0', 'q1', 'q1', 'q2'],
  ]);
  expect(service.requestsTo(CANCEL)).toEqual([]);
});

test('a cancelled run is cancelled there, also in the midst of its creation', async () => {
  const { evals, ending, retry } = await worker();
  service.intercept(CREATE_RUN, async () => {
    await (await starting).cancel();
    // Long enough for a heartbeat to bring the news.
    await new Promise((resolve) => setTimeout(resolve, 2200));
  });
  const starting = evals.start('qa');
  const handle = await starting;
  expect((await ending(handle)).type).toBe('Cancelled');
  expect(service.states()).toEqual(['CANCELLED']);

  expect((await retry(handle.runId)).passed).toBe(true);
  expect(service.states()).toEqual(['CANCELLED', 'COMPLETE']);
});

test.each([
  ['is reused', { healed: true }, ['COMPLETE']],
  ['is replaced if it may have got an error', {}, ['CANCELLED', 'COMPLETE']],
  ['is replaced if someone cancelled it there', { healed: true, state: 'CANCELLED' }, ['CANCELLED', 'COMPLETE']],
])('the remote run of a terminated workflow %s', async (_, { healed, state }, states) => {
  const { task, heal } = flaky();
  if (healed) heal();
  const { evals, client, retry } = await worker(evaluation({ task }));
  service.intercept(EVENTS, (_request, serve) => (serve(), HANG));
  const { runId } = await evals.start('qa');
  await waitFor(() => service.sent(GENERATION).length > 0);
  await client.workflow.getHandle(runId).terminate();

  heal();
  service.runs[0].state = state;
  expect((await retry(runId)).passed).toBe(true);
  expect([service.states(), asked.length]).toEqual([states, healed ? 2 : 3]);
});

test("a cancel that fails leaves the run's own failure, and is made up for by the retry", async () => {
  const { run, retry } = await worker();
  service.intercept(UPLOAD, () => [400, { message: 'Bad rows.' }]);
  service.intercept(CANCEL, () => [503]);
  service.intercept(CANCEL, () => [403]);
  const { runId, detail } = await run();
  expect([detail, service.states()]).toEqual([expect.stringContaining('Bad rows.'), ['PENDING']]);

  await retry(runId);
  expect(service.states()).toEqual(['CANCELLED', 'COMPLETE']);
});

test('stored outputs reach LaunchDarkly when the definition gains the backend, a scorer or a rescore', async () => {
  const local = await worker(evaluation({ backend: undefined }));
  const { runId: id } = await local.run();
  const again = (options) => worker(evaluation(options), { store: local.location });
  expect((await (await again()).run({ id })).remote.passed).toBe(true);

  const changed = await again({ scorers: [exactMatch(), contains(), scorer('never', () => false)] });
  expect((await changed.run({ id, allowChanged: true })).remote.counts.failed).toBe(2);
  const rescored = await changed.client.workflow.execute('runEvaluation', {
    workflowId: `${id}-rescored`,
    taskQueue: changed.taskQueue,
    args: [{ evaluation: 'qa', rescore: { runId: id } }],
  });
  expect(rescored.remote).toMatchObject({ counts: { failed: 2 }, reason: expect.stringMatching(/^never: /) });
  expect([service.states(), asked.length]).toEqual([['COMPLETE', 'COMPLETE', 'COMPLETE'], 2]);

  const reworded = await again({
    backend: backend({ promptSnippets: { tone: 'Be kind.' } }),
    scorers: [exactMatch(), contains(), scorer('never', () => false)],
  });
  expect(await reworded.run({ id })).toMatchObject({
    type: 'ConfigurationChanged',
    message: expect.stringContaining('promptSnippets'),
  });
});
