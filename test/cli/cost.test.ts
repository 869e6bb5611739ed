import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { serve } from '../models/helpers';
import { ledger, PRICE } from '../support/ledger';
import { project } from '../support/project';
import { waitFor } from '../support/wait';

const definition = `
import { defineEvaluation, fromFile, judge, llm, openaiCompatible } from 'temporal-evals';

const model = (model) => openaiCompatible({ baseUrl: process.env.MODEL_URL, model, price: ${JSON.stringify(PRICE)} });
const ask = llm({ model: model('task') });

export default defineEvaluation({
  key: 'qa',
  cache: true,
  concurrency: 2,
  dataset: fromFile('rows.csv'),
  // No checkpoint lies between the two calls.
  task: async (row, context) => ask({ input: 'Polish ' + (await ask(row, context)) }, context),
  scorers: [judge('good', { model: model('judge'), rubric: 'It is good.' })],
});
`;

test('tokens and dollars equal the ledger after a kill and a retry, and a limit gives an estimate', async () => {
  const books = ledger();
  let isStuck = true;
  let stuck = 0;
  const server = await serve((call) => {
    if (isStuck && /^Polish q[2-9]/.test(call.prompt)) return new Promise(() => stuck++);
    return books.bill(call, call.body.model === 'judge' ? '{"score": 1}' : call.prompt);
  });
  const rows = `input\n${Array.from({ length: 6 }, (_, index) => `q${index}\n`).join('')}`;
  const { folder, start, call } = project({ 'qa.eval.ts': definition, 'rows.csv': rows }, { MODEL_URL: server.url });

  const killed = start(['run', 'qa.eval.ts', '--id', 'killed-and-costed']);
  await waitFor(() => stuck === 2);
  await killed.kill('SIGKILL');

  isStuck = false;
  const [summary] = (await call(['retry', 'killed-and-costed', '--json'])).json;
  const { totals } = books.close();
  expect(summary).toMatchObject(totals);
  expect(summary.calls).toEqual({ made: 18, reused: 2, unanswered: 2 });

  const { stdout } = await call(['run', 'qa.eval.ts', '--limit', '2', '--markdown', 'summary.md']);
  expect(stdout).toMatch('Calls   0 made, 6 reused\nCost    $0.00\n');
  const [, estimate] = stdout.match(/All 6 rows would cost about \$([\d.]+), going by 2 rows and reusing nothing/);
  expect(Number(estimate)).toBeCloseTo(totals.cost.usd, 4);
  expect(readFileSync(join(folder, 'summary.md'), 'utf8')).toMatch('**Calls** 0 made, 6 reused<br>**Cost** $0.00');
});
