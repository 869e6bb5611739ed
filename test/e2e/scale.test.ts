import { expect, test } from '@jest/globals';
import { defineEvaluation, exactMatch, llm, openaiCompatible } from '../../src';
import { answerTo, historyText, numberedRows, QUICK_RETRY, withDeployment } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { waitFor } from '../support/wait';

function scheduled({ events }, type) {
  const ofType = events.filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === type);
  return ofType.map(({ userMetadata }) => JSON.parse(Buffer.from(userMetadata.summary.data).toString()));
}

test('a large run goes in batches, and a row that fails gets its own evaluateRow', async () => {
  const calls = new Map();
  const evaluation = defineEvaluation({
    key: 'spans',
    dataset: numberedRows(3000),
    task({ index, input }) {
      calls.set(index, (calls.get(index) ?? 0) + 1);
      if (index === 1234 && calls.get(index) === 1) throw Object.assign(new Error('down'), { status: 503 });
      return index === 77 ? undefined : answerTo(input);
    },
    scorers: [exactMatch()],
    retry: QUICK_RETRY,
  });
  await withDeployment(evaluation, async ({ evals, history }) => {
    const handle = await evals.start('spans');
    expect((await handle.result()).rows).toMatchObject({ passed: 2999, error: 1, persisted: 2999 });
    expect(await handle.progress()).toMatchObject({ passed: 2999, error: 1, pending: 0 });
    expect([...calls].filter(([, count]) => count !== 1)).toEqual([[1234, 2]]);

    const events = await history(handle.runId);
    expect(scheduled(events, 'evals.evaluateRow')).toEqual(expect.arrayContaining(['Row 77', 'Row 1234']));
    expect(new Set(scheduled(events, 'evals.evaluateRow')).size).toBe(2);
    expect(historyText(events)).toContain('Row 77: the task failed with InvalidOutput');
    expect(scheduled(events, 'evals.evaluateBatch')[0]).toBe('Batch 1');
    // Progress signals grow with the time that a run takes, so only the activities are counted.
    expect(events.events.filter((event) => event.activityTaskScheduledEventAttributes).length).toBeLessThan(25);
  });
});

test('one slow row holds up no other, not even those of its batch', async () => {
  const finished = new Set();
  const evaluation = defineEvaluation({
    key: 'slow-row',
    dataset: numberedRows(400),
    async task({ index }) {
      if (index === 2) await waitFor(() => finished.size === 399);
      return finished.add(index).size;
    },
    concurrency: 2,
  });
  await withDeployment(evaluation, async ({ evals }) => {
    const handle = await evals.start('slow-row');
    expect((await handle.result()).rows.passed).toBe(400);
    expect(await handle.progress()).toMatchObject({ passed: 400, pending: 0 });
  });
});

test('a run with an activity for each row is paged, whatever the server suggests', async () => {
  const evaluation = defineEvaluation({
    key: 'paged',
    dataset: numberedRows(1400),
    task: () => 'x',
    batchSize: 1,
    // With more, rows queue for a busy machine, and a segment does not end while a slow row is open.
    concurrency: 8,
  });
  await withDeployment(evaluation, async ({ run, history }) => {
    const { runId, rows } = await run('paged');
    expect(rows.passed).toBe(1400);
    const lengths = [];
    for (let execution; execution !== '';) {
      const { events } = await history(runId, execution);
      lengths.push(events.length);
      execution = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
    }
    expect(lengths.length).toBeGreaterThan(1);
    expect(Math.max(...lengths)).toBeLessThan(5000);
  });
});

test('a 429 slows the whole run: 400 rows at concurrency 50 against 20 requests a second', async () => {
  const acceptedAt = [];
  const server = await startModelServer(({ prompt }) => {
    if (acceptedAt.length >= 20 && Date.now() - acceptedAt.at(-20) < 1000)
      return { status: 429, headers: { 'retry-after': '1' } };
    acceptedAt.push(Date.now());
    return answerTo(prompt);
  });
  const evaluation = defineEvaluation({
    key: 'pressure',
    dataset: numberedRows(400),
    task: llm({ model: openaiCompatible({ baseUrl: server.url, model: 'm' }) }),
    scorers: [exactMatch()],
    concurrency: 50,
  });
  const { rows } = await withDeployment(evaluation, ({ run }) => run('pressure')).finally(server.close);
  expect([rows.passed, acceptedAt.length]).toEqual([400, 400]);
  expect(server.calls.length - 400).toBeLessThanOrEqual(100);
});
