import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { z } from 'zod';
import { defineEvaluation, evaluate, exactMatch, llm, openaiCompatible } from '../../src';
import { Lanes } from '../../src/engine/row/lanes';
import { answerTo, numberedRows, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';

const params = z.object({ size: z.number(), tone: z.string() });

/** No variant gets an answer until every one has asked, so they pass only if they run side by side. */
function meeting(key, variants) {
  const asked = new Set();
  let open;
  const allAsked = new Promise((resolve) => (open = resolve));
  async function task({ input }, context) {
    if (asked.add(context.params.size).size === variants) open();
    await allAsked;
    return context.params.size > 1 ? answerTo(input) : context.params.tone;
  }
  return defineEvaluation({ key, params, dataset: numberedRows(2), task, scorers: [exactMatch()] });
}

const options = { params: { tone: 'dry' }, matrix: { size: [1, 2] } };
const expected = [
  { params: { size: 1, tone: 'dry' }, status: 'completed', passed: false },
  { params: { size: 2, tone: 'dry' }, status: 'completed', passed: true },
];

test('evaluate() runs a matrix side by side, and refuses one with a bad param before any runs', async () => {
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  const [definition, store] = [meeting('met-locally', 2), join(tempFolder(), 'evals.db')];
  await expect(evaluate(definition, { ...options, store, matrix: { size: [3, 'big'] } })).rejects.toThrow('size');
  expect((await evaluate(definition, { ...options, store })).map(({ summary }) => summary)).toMatchObject(expected);
});

test('the client starts a matrix on deployed workers', () =>
  withDeployment(meeting('met-deployed', 2), async ({ evals, taskQueue: id }) => {
    const handles = await evals.start('met-deployed', { ...options, id });
    expect(handles.map(({ runId }) => runId)).toEqual([`${id}-size=1`, `${id}-size=2`]);
    expect(await Promise.all(handles.map((handle) => handle.result()))).toMatchObject(expected);
  }));

test('variants have one pacer for each endpoint, and each its own watch for outages', () => {
  const task = llm(({ port, model }) => ({ model: openaiCompatible({ baseUrl: `http://127.0.0.1:${port}`, model }) }));
  const lanes = new Lanes();
  const [small, large, elsewhere] = [
    ['small', 1],
    ['large', 1],
    ['other', 2],
  ].map(([model, port]) => {
    const run = { ref: model, key: 'paced', pass: 1 };
    return lanes.get({ store: { namespace: 'default' }, run, origin: { model: task.model({ model, port }) } }, 'task');
  });
  expect(large.pacer).toBe(small.pacer);
  expect(elsewhere.pacer).not.toBe(small.pacer);
  expect(large.outage).not.toBe(small.outage);
});
