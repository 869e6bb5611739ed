import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { project } from '../support/project';

const definitionWith = (scorer) => `
  const { appendFileSync } = require('node:fs');
  const { defineEvaluation, scorer, tokenF1 } = require('temporal-evals');
  module.exports = defineEvaluation({
    key: 'signs',
    dataset: [{ input: '8', expectedOutput: '8' }, { input: '-8', expectedOutput: '8' }],
    task: ({ input }) => (appendFileSync(__dirname + '/paid.txt', 'task '), input),
    scorers: [${scorer}],
  });`;

test('a run of a built-in scorer that has since been revised is never compared, and retries on its stored outputs', async () => {
  const { folder, call } = project({
    // As tokenF1 was in 0.2.0, which took -8 for 8.
    'old.eval.js': definitionWith("scorer('token-f1', () => 1)"),
    'new.eval.js': definitionWith('tokenF1()'),
    'other.eval.js': definitionWith('tokenF1({ anyOf: true })'),
  });
  const cli = (command) => call(command.split(' '));
  await cli('run old.eval.js --id old');
  await cli('run new.eval.js --id new');
  expect((await cli('compare old new')).stderr).toContain('temporal-evals rescore old');
  expect((await cli('retry old --file other.eval.js')).stderr).toContain('Changed: scorer token-f1');

  expect((await cli('retry old --file new.eval.js --json')).json).toMatchObject([
    { rows: { passed: 1, failed: 1, pending: 0 } },
  ]);
  expect(readFileSync(join(folder, 'paid.txt'), 'utf8')).toBe('task '.repeat(4));
  expect((await cli('compare old new')).stderr).toBe('');
});
