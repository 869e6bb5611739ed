import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { storeText } from '../support/store-text';
import { filesUnder } from '../support/stored-runs';

const SECRETS = {
  DB_PASSWORD: 'Tr0ub4dor!horse#battery',
  BOT_TOKEN: '110201543:AAHdq"Tcv\\CH1vGWJxfSé',
  PIN_SECRET: '4111111111111111',
};

let model;
beforeAll(async () => (model = await startModelServer(() => '{"reasoning": "Fine.", "score": 1}')));
afterAll(() => model.close());

const definition = (task, scorers) => `
import { defineEvaluation, exactMatch, judge, latency, openaiCompatible, scorer } from 'temporal-evals';
const { DB_PASSWORD, BOT_TOKEN, PIN_SECRET, BROKEN } = process.env;
const outputs = {
  password: 'x'.repeat(60) + DB_PASSWORD,
  token: JSON.stringify({ [BOT_TOKEN]: 1 }),
  pin: { pin: Number(PIN_SECRET), [DB_PASSWORD]: true },
  own: 'The name is [redacted].',
};
const noLeak = scorer('no-leak', ({ output }) => !/Tr0ub4dor|AAHdq|4111/.test(JSON.stringify(output)));
const polite = judge('polite', { model: openaiCompatible({ baseUrl: '${model.url}', model: 'm' }), rubric: 'Polite.' });
export default defineEvaluation({
  key: 'k',
  dataset: Object.keys(outputs).map((id) => ({ id, input: id, expectedOutput: 'other' })),
  task: ${task},
  scorers: [${scorers}],
});`;

const statuses = async (call, run, scorer) =>
  (await call(['show', run, '--rows', '--json'])).json.map(({ scores }) => {
    const { status, cause } = scores.find(({ name }) => name === scorer);
    return cause ?? status;
  });
const LEAKS = ['failed', 'failed', 'failed', 'passed'];
const UNCHECKED = ['SecretMasked', 'SecretMasked', 'SecretMasked', 'passed'];

test('local scorers read a secret, nothing else does, and a rescore does not pass what it cannot read', async () => {
  const scorers = `noLeak, exactMatch(), latency(), polite, scorer('asks', (args) => polite(args))`;
  const task = '({ id }, { cached }) => cached(id, () => outputs[id])';
  const { call, folder } = project({ 'a.ts': definition(task, scorers) }, SECRETS);
  expect((await call('run a.ts --id leaky --cache --report out'.split(' '))).code).toBe(1);
  expect(await statuses(call, 'leaky', 'no-leak')).toEqual(LEAKS);
  const { json } = await call('show leaky --rows --json'.split(' '));
  expect(json.slice(1, 3).map(({ output }) => output)).toEqual([
    '{"[redacted]":1}',
    { pin: '[redacted]', '[redacted]': true },
  ]);

  await call('run a.ts --id cached --cache'.split(' '));
  expect(await statuses(call, 'cached', 'no-leak')).toEqual(LEAKS);

  await call('rescore out --id again'.split(' '));
  expect(await statuses(call, 'again', 'no-leak')).toEqual(UNCHECKED);
  expect(await statuses(call, 'again', 'polite')).toEqual(Array(4).fill('passed'));
  expect(await statuses(call, 'again', 'latency')).not.toContain('SecretMasked');

  const kept = [
    await storeText(join(folder, '.evals/evals.db')),
    JSON.stringify([filesUnder(join(folder, 'out')), model.calls]),
  ];
  expect(kept.map((text) => /Tr0ub4dor|AAHdq|4111111111/.exec(text)?.[0])).toEqual([undefined, undefined]);
});

test('a retry does not pass an output that was made from a masked checkpoint', async () => {
  const task = `async ({ id }, { checkpoint }) => {
    const text = JSON.stringify(await checkpoint('ask', () => outputs[id]));
    if (BROKEN) throw new Error('Broken.');
    return text.replace('[redacted]', '');
  }`;
  const { call } = project({ 'a.ts': definition(task, 'noLeak') }, SECRETS);
  await call('run a.ts --id whole'.split(' '));
  expect(await statuses(call, 'whole', 'no-leak')).toEqual(LEAKS);

  await call('run a.ts --id broken'.split(' '), { BROKEN: '1' });
  expect((await call(['retry', 'broken'])).code).not.toBe(0);
  expect(await statuses(call, 'broken', 'no-leak')).toEqual(UNCHECKED);
});
