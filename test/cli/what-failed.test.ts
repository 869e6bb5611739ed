import { expect, test } from '@jest/globals';
import { compareRuns } from '../../src/analysis/compare-runs';
import { failingRowsText, rowText } from '../../src/cli/text/row';
import { comparisonSection, markdown, runSection } from '../../src/report/markdown';
import { comparisonText } from '../support/renderings';
import { project } from '../support/project';
import { storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

test('the first failing rows are those of the scorer that missed its gate', async () => {
  const scorers = [{ name: 'lenient', minPassRate: 0.1 }, { name: 'strict' }];
  const fails = { scores: [1, 0.9996], reason: 'Nearly.\n\u001b[2JBut no.' };
  const text = await failingRowsText(await storedRun([{ scores: [0, 1] }, fails, fails, fails, fails], { scorers }));
  expect(text.match(/^ {0,2}\S.*/gm)).toEqual(['The first 3 failing rows', '  r1', '  r2', '  r3']);
  expect(text).toMatch(/score ✗ +strict: 0\.9996 \(Nearly\..*But no\.\)/);
  expect(text).not.toContain('\u001b');
  expect(text).not.toContain('lenient');
  expect(await failingRowsText(await storedRun([0, 1], { scorers: [scorers[0]] }))).toBe('');
});

test('a row marks its failing score and shows its tool calls, and is cut unless it is wanted whole', async () => {
  const output = `${'word '.repeat(100)}\nThe end.`;
  const run = await storedRun([{ output, scores: [1, 0.5] }], { scorers: [{}, { name: 'kind', threshold: 0.7 }] });
  const [stored] = await collect(run.rows());
  const toolCalls = [{ name: 'search', arguments: { for: 'x' }, result: 'none' }];
  const row = { ...stored, trace: { ...stored.trace, toolCalls } };
  const text = rowText(row, run.config);
  expect(text).toMatch(
    /tool +search\({"for":"x"}\) → none\n.*\n +score ✓ +right: 1\n +score ✗ +kind: 0\.5, needs 0\.7/,
  );
  expect(text).not.toContain('The end.');
  expect(rowText(row, run.config, { isWhole: true })).toMatch(/^ +The end\.$/m);
});

const DEFINITION = `
import { defineEvaluation, exactMatch } from 'temporal-evals';

export default defineEvaluation({
  key: 'qa',
  dataset: ['a', 'b', 'c'].map((id) => ({ id, input: id, expectedOutput: 'shell', metadata: { isLate: id !== 'a' } })),
  task({ input }) {
    if (process.env.QA_KEY === undefined) throw new Error('No API key was given.');
    return process.env[input === 'b' ? 'QA_KEY' : 'QA_WORD'];
  },
  scorers: [exactMatch()],
});
`;

test('from a missing key, by way of --dotenv and --failed-in, to the one row that fails', async () => {
  const files = { 'qa.eval.ts': DEFINITION, '.env': '\uFEFFQA_WORD=file\r\n  \r\nQA_KEY="abc"\r\n' };
  const { call, cli } = project(files, { QA_WORD: 'shell' });
  const first = await call(['run', 'qa.eval.ts', '--where', 'isLate=true']);
  expect(first.stderr).toContain('pass --dotenv .env');

  const { code, stdout } = await cli(['run', 'qa.eval.ts', '--dotenv', '.env', '--failed-in', '@latest']);
  expect(stdout).toMatch(/Chosen +--failed-in @latest\nRows +2: 1 passed, 1 failed/);
  expect(stdout).toMatch(/Failing rows\n {2}b\n[^]*exact-match: 0 \(Expected "shell", got "abc"\.\)/);
  expect(code).toBe(1);

  const none = await call(['show', 'qa@latest', '--status', 'error']);
  expect(none.stdout).toBe('No row has the status error. The run has 1 passed, 1 failed.\n');
  const one = await call(['show', 'qa@latest', '--only', 'c', '--json']);
  expect(one.json).toMatchObject([{ id: 'c', output: 'shell' }]);
});

test('a row that flipped by a hair shows the hair, and why', async () => {
  const scorers = [{ threshold: 0.7 }];
  const base = await storedRun([0.7], { scorers });
  const { comparison, readChanges } = await compareRuns(
    base,
    await storedRun([{ scores: [0.6999], reason: 'Curt.' }], { scorers }),
  );
  expect(comparisonText(comparison, await readChanges())).toMatch(/right 0\.7 → 0\.6999 .*\n +Curt\./);
});

test('a flipped chat is known by its question, since chats begin alike', async () => {
  const input = [
    { role: 'system', content: 'You are the support agent of a shop.' },
    { role: 'user', content: 'Where is my parcel?' },
  ];
  const [base, candidate] = [await storedRun([{ input, scores: [1] }]), await storedRun([{ input, scores: [0] }])];
  const { comparison, readChanges } = await compareRuns(base, candidate);
  const changes = await readChanges();
  expect(comparisonText(comparison, changes)).toContain('right 1 → 0  Where is my parcel?');
  for (const section of [comparisonSection(comparison, changes), await runSection(candidate)])
    expect(markdown([section])).toMatch(/\| (<code>)?Where is my parcel/);
});
