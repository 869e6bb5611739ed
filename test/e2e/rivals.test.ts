import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { hashJson } from '../../src/text/json';
import { defineEvaluation, scorer } from '../../src';
import { CHECKPOINT_PREFIX, plainResult, scoreSlot, TASK_SLOT } from '../../src/runs/result';
import { deploy, numberedRows } from '../support/deployment';

const STAGES = ['first', 'second', 'rest', 'judge'];
const paid = {};

/** Commits all that is left of the row, as another worker would that was given it too. */
async function finishElsewhere(runId, index = 0) {
  const { ref, pass, spec } = await deployment.store.runs.get(runId);
  const checkpoints = ['first', 'second'].map((name) => CHECKPOINT_PREFIX + hashJson(name).slice(0, 32));
  for (const slot of [...checkpoints, TASK_SLOT, scoreSlot(spec.config.scorers[0])]) {
    const result = plainResult(slot, 'done', pass, { value: 'theirs', startedAt: 1, latencyMs: 0 });
    await deployment.store.results.checkpoint(ref, index, { ...result, score: 1 });
  }
}

async function pay(stage, { runId, overtakenAt }) {
  (paid[runId] ??= []).push(stage);
  if (stage === overtakenAt) await finishElsewhere(runId);
  return 'ours';
}

let deployment;
beforeAll(async () => {
  const definition = defineEvaluation({
    key: 'rivals',
    dataset: [{ input: 'q' }],
    async task(_, { checkpoint, cached, params }) {
      for (const name of ['first', 'second']) await checkpoint(name, () => cached(name, () => pay(name, params)));
      return cached('rest', () => pay('rest', params));
    },
    scorers: [scorer('judge', async ({ params }) => (await pay('judge', params)) === 'theirs')],
  });
  const large = defineEvaluation({
    key: 'rival-spans',
    dataset: numberedRows(201),
    async task({ index }, { params: { runId } }) {
      (paid[runId] ??= []).push(index);
      if (index === 0) for (let ahead = 0; ahead < 10; ahead++) await finishElsewhere(runId, ahead);
      return 'ours';
    },
    scorers: [scorer('judge', () => true)],
    concurrency: 1,
  });
  deployment = await deploy([definition, large]);
});
afterAll(() => deployment.stop());

// The row takes far less than the time after which it would be read again anyway.
test.each(STAGES.slice(0, -1).flatMap((stage) => [false, true].map((cache) => [stage, cache])))(
  'a worker that has lost the commit of "%s" reads the row again before it pays (cache: %s)',
  async (overtakenAt, cache) => {
    const runId = `${deployment.taskQueue}-${overtakenAt}-${cache}`;
    const summary = await deployment.run('rivals', { id: runId, params: { runId, overtakenAt }, cache });

    expect(paid[runId]).toEqual(STAGES.slice(0, STAGES.indexOf(overtakenAt) + 1));
    expect(summary).toMatchObject({ passed: true, calls: { made: paid[runId].length } });
    expect(await deployment.rows(runId)).toMatchObject([{ output: 'theirs' }]);
  },
);

test('a span that has lost a commit pays for none of the rows that its rival goes on to finish', async () => {
  const runId = `${deployment.taskQueue}-spans`;
  const summary = await deployment.run('rival-spans', { id: runId, params: { runId } });

  expect(paid[runId]).toEqual([0, ...Array.from({ length: 191 }, (_, position) => 10 + position)]);
  expect(summary.rows).toMatchObject({ total: 201, passed: 201 });
});
