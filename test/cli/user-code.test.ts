import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { project } from '../support/project';

/** A definition over three rows, whose `pay(text)` adds a line to the file `paid`. */
const file = (task, { before = '', after = 'export default definition;', options = '' } = {}) => `
import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEvaluation, evaluate } from 'temporal-evals';
${before}
const pay = (text) => appendFileSync('paid', text + '\\n');
const definition = defineEvaluation({ key: 'k', dataset: [{ input: 'a' }, { input: 'b' }, { input: 'c' }], task: ${task}, ${options} });
${after}`;

const paidIn = (folder) => readFileSync(join(folder, 'paid'), 'utf8').trim().split('\n').sort();

test.concurrent('a task that blocks the event loop past the heartbeat timeout is paid for once', async () => {
  const task = `async ({ input, index }) => {
    pay(input);
    await sleep(1000);
    if (index === 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 11_000);
    await sleep(3000);
    return input;
  }`;
  const { cli, folder } = project({ 'a.ts': file(task) });
  expect((await cli(['run', 'a.ts'])).code).toBe(0);
  expect(paidIn(folder)).toEqual(['a', 'b', 'c']);
});

test.concurrent("an exception that nothing catches is its own row's error", async () => {
  const task = `({ index }) => index === 1 ? new Promise((done) => spawn('no-such-agent').on('close', done)) : sleep(300, 'x')`;
  const { code, json } = await project({ 'a.ts': file(task) }).cli(['run', 'a.ts', '--json']);
  expect([code, json]).toMatchObject([1, [{ rows: { passed: 2, error: 1 }, errors: [{ cause: 'ENOENT' }] }]]);
});

test.concurrent('what a task prints issues no workflow command in a CI log, but may mask a secret', async () => {
  const task = `async ({ input }) => {
    await sleep(0);
    console.log('é\\n::error::' + input);
    process.stderr.write(Buffer.from('ü ##[error]' + input + '\\n'));
    console.log('::add-mask::hidden');
    return input;
  }`;
  const { stdout, stderr } = await project({ 'a.ts': file(task) }).cli(['run', 'a.ts', '--limit', '1']);
  expect(stdout).toContain('é\n\\u003a:error::a\n::add-mask::hidden\n');
  expect(stderr).toContain('ü \\u0023#[error]a\n');
});

test.concurrent('loading a script that calls evaluate() starts no run', async () => {
  const { call, folder } = project({
    paid: '',
    'script.mts': file('({ input }) => (pay(input), input)', { after: 'await evaluate(definition);' }),
  });
  expect(await call(['run', 'script.mts'])).toMatchObject({ code: 2, stderr: expect.stringContaining('{ id }') });
  expect(paidIn(folder)).toEqual(['']);
});

test.concurrent(
  "tsconfig paths resolve, params are each row's own, and a key of the environment is masked",
  async () => {
    const { call } = project(
      {
        'tsconfig.json': JSON.stringify({ compilerOptions: { paths: { '@/*': ['./src/*'] } } }),
        'src/agent.ts': 'export const agent = (seen: string[]) => `${seen.push("x")} ${process.env.MY_API_KEY}`;',
        'a.ts': file('(_row, { params }) => agent(params.seen ??= [])', {
          before: `import { agent } from '@/agent';`,
          options: `dataset: Array.from({ length: 300 }, (_, input) => ({ input }))`,
        }),
      },
      { MY_API_KEY: 'key-0123456789-very-secret' },
    );
    await call(['run', 'a.ts']);
    const { json } = await call(['show', 'k@latest', '--rows', '--json']);
    expect(json.map(({ output }) => output)).toEqual(Array(300).fill('1 [redacted]'));
  },
);

test.concurrent('a quoted glob finds definitions, which import JSX and filter a file beside them', async () => {
  const { call } = project({
    'node_modules/react/jsx-runtime.js': 'exports.jsx = (tag, { children }) => `<${tag}>${children}</${tag}>`;',
    'node_modules/other/skipped.eval.ts': 'throw new Error("loaded")',
    'lib/bold.tsx': 'export const bold = <T,>(text: T) => <b>{text}</b>;',
    'lib/classic/tsconfig.json': '{ "compilerOptions": { "jsx": "react", "jsxFactory": "h" } }',
    'lib/classic/plain.tsx': 'const h = (_tag, _props, text) => text; export const plain = (text) => <i>{text}</i>;',
    'lib/rows.ts': `import { fromFile } from 'temporal-evals';
      export async function rows() {
        const kept = [];
        for await (const row of fromFile('rows.csv')) if (row.id !== '1') kept.push(row);
        return kept;
      }`,
    'evals/deep/rows.csv': 'id,input,expectedOutput\n1,a,wrong\n2,b,<b>b</b>\n',
    'evals/deep/a.eval.ts': file('({ input }) => bold(plain(<string>input))', {
      before: `import { exactMatch } from 'temporal-evals';
        import { bold } from '../../lib/bold';
        import { plain } from '../../lib/classic/plain';
        import { rows } from '../../lib/rows';`,
      options: 'dataset: rows, scorers: [exactMatch()]',
    }),
  });
  const { code, json } = await call(['run', '**/*.eval.ts', 'evals/deep/a.eval.ts', '--json']);
  expect([code, json]).toMatchObject([0, [{ rows: { total: 1, passed: 1 } }]]);
});

test.concurrent('a run that began with --limit refuses another limit, or none', async () => {
  const { call } = project({ 'a.ts': file('({ input }) => input') });
  const id = randomUUID();
  const run = (...flags) => call(['run', 'a.ts', '--id', id, ...flags]);
  await run('--limit', '1');
  expect(await run()).toMatchObject({ code: 2, stderr: expect.stringContaining('Another limit, or none') });
  expect(await run('--limit', '2')).toMatchObject({ code: 2, stderr: expect.stringContaining('needs a new id') });
});
