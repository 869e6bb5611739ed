import { expect, test } from '@jest/globals';
import { defineEvaluation, judge, llm, openaiCompatible } from '../../src';
import { serve } from '../models/helpers';
import { deploy, numberedRows, reset, withDeployment, workflowTasks } from '../support/deployment';

const CONCURRENCY = 4;

test.each([
  ['rows', 28],
  ['spans', 240],
])('costBudget holds over passes, resets and workers, and can be raised: %s', async (_kind, total) => {
  let paidRows = 0;
  const definition = defineEvaluation({
    key: 'budget',
    dataset: numberedRows(total),
    concurrency: CONCURRENCY,
    costBudget: 1,
    task: (_row, { record }) => (record({ cost: 0.1 }), ++paidRows),
  });
  await withDeployment(definition, async ({ evals, client, history, location, taskQueue }) => {
    const second = await deploy([definition], { store: location, taskQueue });
    async function expectHalt(handle, budget) {
      const { failure, cost, rows } = await handle.result();
      expect(failure).toMatchObject({
        type: 'RunHalted',
        message: expect.stringContaining(`costBudget of $${budget}.00`),
      });
      expect(paidRows).toBeGreaterThanOrEqual(budget * 10);
      expect(paidRows).toBeLessThan(budget * 10 + CONCURRENCY);
      expect([cost.usd, rows.pending]).toEqual([paidRows / 10, total - paidRows]);
    }
    try {
      const handle = await evals.start('budget');
      const { runId } = handle;
      await expectHalt(handle, 1);
      const before = paidRows;
      await expectHalt(await evals.retry(runId), 1);
      await reset(client, runId, undefined, workflowTasks(await history(runId)).at(-3));
      await expectHalt(evals.getHandle(runId), 1);
      expect(paidRows).toBe(before);

      definition.costBudget = 2;
      await expectHalt(await evals.retry(runId), 2);
      definition.costBudget = undefined;
      const last = await evals.retry(runId);
      expect(await last.result()).toMatchObject({ passed: true, cost: { usd: total / 10 } });
      expect((await last.progress()).usd).toBeCloseTo(total / 10);
    } finally {
      await second.stop();
    }
  });
});

test('costBudget refuses a model with no price before it is called', async () => {
  const server = await serve(() => '{"score": 1}');
  const model = openaiCompatible({ baseUrl: server.url, model: 'gpt-4o' });
  const common = { dataset: numberedRows(1), costBudget: 1 };
  const definitions = [
    defineEvaluation({ ...common, key: 'task', task: llm({ model }) }),
    defineEvaluation({ ...common, key: 'judge', task: () => 'a', scorers: [judge('j', { model, rubric: 'Good.' })] }),
    defineEvaluation({ ...common, key: 'inside', task: (row, context) => llm({ model })(row, context) }),
  ];
  await withDeployment(definitions, async ({ run, rows }) => {
    const message = 'that of "gpt-4o" is unknown';
    for (const key of ['task', 'judge']) await expect(run(key)).rejects.toThrow(message);
    expect((await rows((await run('inside')).runId))[0].error).toMatch(message);
    expect(server.calls).toEqual([]);
  });
});
