import { expect, test } from '@jest/globals';
import { errorsText as textOf } from '../../src/cli/text/summary';
import { runView } from '../../src/report/views/run';
import { project } from '../support/project';
import { storedRun } from '../support/stored-runs';

const errorsText = async (run) => textOf((await runView(run)).errors);

async function linesFor(errors) {
  const text = await errorsText(await storedRun(errors.map((error) => ({ error }))));
  return text
    .split('\n')
    .slice(1)
    .map((line) => line.trim());
}

test('errors of one type with two messages are two lines, whatever numbers and ids they quote', async () => {
  const tooLong = (tokens) => `The prompt has ${tokens} tokens (request req_a${tokens}).`;
  expect(await linesFor(['Unknown parameter: topk', tooLong(9001), tooLong(12_345)])).toEqual([
    '2 × HTTP 400 in the task',
    `row r1: ${tooLong(9001)}`,
    '1 × HTTP 400 in the task',
    'row r0: Unknown parameter: topk',
  ]);
  expect(await linesFor(['Got status 401', 'Got status 500'])).toHaveLength(4);
});

test('messages that differ in every row share a line, and every error is counted', async () => {
  const each = [...'abcdefgh'].map((letter) => `Cannot read "${letter}"`);
  expect(await linesFor([...each, 'Down', 'Down'])).toEqual([
    '2 × HTTP 400 in the task',
    'row r8: Down',
    '8 × HTTP 400 in the task, with various messages',
    'row r0: Cannot read "a"',
  ]);
});

test("a scorer's errors are grouped too", async () => {
  const run = await storedRun(['Down', 'Slow', 'Slow'].map((reason) => ({ scores: ['error'], reason })));
  expect(await errorsText(run)).toMatch(/2 × HTTP 500 in right\n.*Slow\n +1 × HTTP 500 in right\n.*Down/);
});

test.each([
  [['show', 'nothing', '--json'], 'RunNotFound', 'nothing'],
  [['show', '--json'], 'InvalidInput', 'missing required argument'],
  [['list', '--limit', 'x', '--json'], 'InvalidInput', '--limit'],
  [['run', 'a.eval.ts', '--jsn', '--json'], 'InvalidInput', "unknown option '--jsn'"],
  [['shwo', '--json'], 'InvalidInput', 'unknown'],
])('the error of %j is JSON', async (args, type, words) => {
  const { call } = project();
  const { code, json, stderr } = await call(args);
  expect([code, json]).toEqual([2, [{ error: { type, message: expect.stringContaining(words) } }]]);
  expect(stderr).toContain(words);
  expect((await call(args.slice(0, -1))).stdout).toBe('');
});

test('show --limit takes the first of the chosen rows', async () => {
  const { call } = project({
    'qa.eval.ts': `
      import { defineEvaluation, exactMatch } from 'temporal-evals';
      const dataset = [...'abcde'].map((id) => ({ id, input: id, expectedOutput: 'a' }));
      export default defineEvaluation({ key: 'qa', dataset, task: ({ input }) => input, scorers: [exactMatch()] });`,
  });
  await call(['run', 'qa.eval.ts']);
  const idsOf = async (...flags) => (await call(['show', 'qa@latest', ...flags])).json.map(({ id }) => id).join('');
  expect(await idsOf('--rows', '--limit', '2', '--json')).toBe('ab');
  expect(await idsOf('--status', 'failed', '--limit', '2', '--dataset')).toBe('bc');
  expect(await idsOf('--limit', '9', '--json')).toBe('abcde');
});
