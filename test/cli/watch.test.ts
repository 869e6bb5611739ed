import { expect, test } from '@jest/globals';
import { startModelServer } from '../support/model-server';
import { EMBEDDED, project } from '../support/project';
import { waitFor } from '../support/wait';

const DEFINITION = `
import { existsSync, writeFileSync } from 'node:fs';
import { defineEvaluation, fromFile, llm, openaiCompatible, scorer } from 'temporal-evals';
import { isRight } from './rule.mjs';

export default defineEvaluation({
  key: 'qa',
  dataset: fromFile('rows.jsonl'),
  task: llm({ model: openaiCompatible({ baseUrl: process.env.MODEL_URL, model: 'm' }) }),
  scorers: [
    scorer('right', ({ output }) => {
      if (output === 'deadly' && !existsSync('died')) {
        writeFileSync('died', '');
        process.exit(0);
      }
      return { score: isRight(output), reason: 'It said ' + output };
    }),
  ],
});
`;

const rows = (...ids) => ids.map((id) => JSON.stringify({ id, input: id })).join('\n');
const rule = (wrong) => `export const isRight = (output) => output !== '${wrong}';`;

test('a watch pays only for what is new, and outlives a syntax error, an overtaken run and a death', async () => {
  const server = await startModelServer(({ prompt }) => (prompt === 'slow' ? new Promise(() => {}) : prompt));
  const files = { 'qa.eval.ts': DEFINITION, 'rule.mjs': rule('a'), 'rows.jsonl': rows('a', 'b') };
  const { start, write } = project(files, { MODEL_URL: server.url });
  const watch = start(['run', 'qa.eval.ts', '--watch', '--json'], EMBEDDED);
  const roundsEnded = (count) => watch.prints(new RegExp(`(Watching 3 files[^]*){${count}}`));
  try {
    await roundsEnded(1);
    write('rule.mjs', 'export const isRight = (;');
    await roundsEnded(2);
    expect(watch.output.stderr).toMatch(/error: Cannot load qa\.eval\.ts/);

    write('rule.mjs', rule('b'));
    write('rows.jsonl', rows('a', 'b', 'slow'));
    await waitFor(() => server.calls.some(({ prompt }) => prompt === 'slow'));
    write('rows.jsonl', rows('a', 'b', 'deadly'));
    await roundsEnded(3);

    const { code, stderr, json } = await watch.kill('SIGINT');
    expect(stderr).toMatch(/Cancelling, since a file has changed[^]*A new one takes over/);
    expect(stderr).toContain(
      [
        'Since the last run',
        '  1 row added',
        '  1 row flipped to passing: a',
        '  1 row flipped to failing: b',
        '    b  right: 0 (It said b)',
      ].join('\n'),
    );
    expect(server.calls.map(({ prompt }) => prompt).sort()).toEqual(['a', 'b', 'deadly', 'slow']);
    expect(json.map(({ calls, error }) => calls ?? error.type)).toEqual([
      { made: 2, reused: 0, unanswered: 0 },
      'InvalidDefinition',
      { made: 1, reused: 2, unanswered: 0 },
    ]);
    expect(code).toBe(1);
  } finally {
    await server.close();
  }
});

test('a watch sees a file that the definition reads, also inside cached(), and none that it writes', async () => {
  const definition = `
  import { appendFileSync, readFileSync } from 'node:fs';
  import { defineEvaluation, exactMatch } from 'temporal-evals';
  const prompt = readFileSync('prompt.txt', 'utf8');
  export default defineEvaluation({
    key: 'qa',
    dataset: () => [{ input: 'a', expectedOutput: readFileSync('answer.txt', 'utf8') }],
    task({ input }, { cached }) {
      appendFileSync('log', String(readFileSync('log').length));
      return cached(input, () => prompt);
    },
    scorers: [exactMatch()],
  });`;
  const { start, write } = project({ 'a.ts': definition, 'prompt.txt': 'yes', 'answer.txt': 'yes', log: '' });
  const watch = start(['run', 'a.ts', '--watch', '--json']);
  const roundsEnded = (count) => watch.prints(new RegExp(`(Watching 3 files[^]*){${count}}`));
  await roundsEnded(1);
  write('prompt.txt', 'no');
  await roundsEnded(2);
  write('answer.txt', 'no');
  await roundsEnded(3);
  expect((await watch.kill('SIGINT')).json.map(({ passed }) => passed)).toEqual([true, false, true]);
});
