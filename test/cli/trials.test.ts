import { expect, test } from '@jest/globals';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';

const FILE = `
import { defineEvaluation, llm, openaiCompatible, scorer } from 'temporal-evals';

export default defineEvaluation({
  key: 'qa',
  trials: 5,
  dataset: ['a', 'b', 'c'].map((id) => ({ id, input: id, metadata: { isFirst: id === 'a' } })),
  task: llm({ model: openaiCompatible({ baseUrl: process.env.MODEL_URL, model: 'm' }) }),
  scorers: [scorer('early', ({ id, trial }) => id === 'a' || trial === 0, { minPassRate: 0.5 })],
});
`;

test('each trial is checkpointed, retried and rescored by itself', async () => {
  const model = await startModelServer(({ prompt, attempt }) =>
    prompt === 'b' && attempt === 2 ? { status: 400 } : 'ok',
  );
  const { call } = project({ 'qa.eval.ts': FILE }, { MODEL_URL: model.url });
  try {
    const [first] = (await call(['run', 'qa.eval.ts', '--id', 'one', '--trials', '3', '--limit', '2', '--json'])).json;
    expect(first).toMatchObject({ trials: 3, rows: { total: 6, error: 1 } });

    const refused = await call(['run', 'qa.eval.ts', '--id', 'one', '--trials', '2']);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('keeps its 3 trials')]);

    const figures = {
      passed: true,
      trials: 3,
      flaky: 1,
      rows: { passed: 4, failed: 2 },
      scorers: [{ passAll: [2 / 3, 0.5, 0.5] }],
    };
    expect((await call(['retry', 'one', '--json'])).json).toMatchObject([figures]);
    expect((await call(['rescore', 'one', '--id', 'two', '--json'])).json).toMatchObject([figures]);
    expect(model.calls).toHaveLength(7);

    const rows = (await call(['show', 'two', '--rows', '--json'])).json;
    expect(rows.map(({ id, trial }) => id + trial)).toEqual(['a0', 'a1', 'a2', 'b0', 'b1', 'b2']);
    expect((await call(['show', 'two', '--by', 'isFirst', '--json'])).json).toMatchObject([
      { value: false, rows: { total: 3, passed: 1 } },
      { value: true, rows: { total: 3, passed: 3 } },
    ]);
  } finally {
    await model.close();
  }
});
