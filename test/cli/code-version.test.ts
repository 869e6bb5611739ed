import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { scorer, exactMatch } from '../../src';
import { hashJson } from '../../src/text/json';
import { scorerFingerprints } from '../../src/definitions/fingerprints';
import { editedParts } from '../../src/runs/provenance';
import { project } from '../support/project';

const definition = (key, options = '') => `
import { defineEvaluation, fromFile, scorer } from 'temporal-evals';
import { answer } from './agent';
export default defineEvaluation({
  key: '${key}',
  async *dataset() { yield* fromFile('rows.csv'); },
  task: ({ input }, { cached }) => cached(input, () => answer(input)),
  scorers: [scorer('right', ({ output }) => output === 'yes')],
  ${options}
});`;
const FILES = {
  'a.ts': definition('a'),
  'b.ts': definition('b'),
  'agent.ts': `
    import { readFileSync } from 'node:fs';
    import { tail } from './native.mjs';
    const prompt = readFileSync('prompt.txt', 'utf8');
    const name = 'computed';
    const { head } = require('./' + name + '.json');
    export const answer = async () => head + prompt + tail + (await import('./lazy')).end;`,
  'native.mjs': "export { tail } from './deep.mjs';",
  'deep.mjs': "export const tail = '';",
  'lazy.ts': "export const end = '';",
  'computed.json': '{ "head": "" }',
  'prompt.txt': 'yes',
  'rows.csv': 'input\n1\n2\n',
};
const words = (command) => command.split(' ');

test('run --id is refused after an edit to anything that made the run, and retry says that it mixes versions', async () => {
  const { call, write } = project(FILES);
  expect((await call(words('run a.ts --id first'))).code).toBe(0);
  const edits = [
    ['a.ts', FILES['a.ts'].replace('answer(input)', '"no"'), 'task'],
    ['a.ts', FILES['a.ts'].replace("=== 'yes'", "=== 'no'"), 'scorer right'],
    ...['deep.mjs', 'lazy.ts', 'computed.json', 'prompt.txt'].map((name) => [name, `${FILES[name]} `, 'files']),
    ['rows.csv', 'input\n1\n3\n', 'dataset'],
    ['rows.csv', 'input\n1\n', 'dataset'],
  ];
  for (const [name, content, part] of edits) {
    write(name, content);
    const { code, stdout, stderr } = await call(words('run a.ts --id first'));
    expect([name, code, stdout + stderr]).toEqual([name, 2, expect.stringMatching(`began: .*${part}.*new id`)]);
    write(name, FILES[name]);
  }

  write('b.ts', definition('other'));
  expect((await call(words('run b.ts a.ts --key a --id first'))).code).toBe(0);

  write('prompt.txt', 'no');
  expect((await call(words('retry first'))).code).toBe(0);
  expect((await call(words('show first'))).stdout).toContain('rows come from more than one version');
}, 120_000);

test('the files scope cached(), unless the definition has a version', async () => {
  const { call, write } = project({ ...FILES, 'b.ts': definition('b', 'version: 1') });
  const passes = async () => (await call(words('run b.ts a.ts --cache --json'))).json.map(({ passed }) => passed);
  expect(await passes()).toEqual([true, true]);
  await call(words('run b.ts --id kept'));
  write('prompt.txt', 'no');
  expect(await passes()).toEqual([true, false]);
  expect((await call(words('run b.ts --id kept'))).code).toBe(0);
});

test('cached work is done again when a file that it read has changed, also in cached work inside it', async () => {
  const { call, write, folder } = project({
    'a.ts': `
      import { appendFileSync, readFileSync } from 'node:fs';
      import { readFile } from 'node:fs/promises';
      import { defineEvaluation, scorer } from 'temporal-evals';
      function answer(name) {
        readFileSync('paid');
        appendFileSync('paid', name);
        return readFile(name + '.txt', 'utf8');
      }
      export default defineEvaluation({
        key: 'k',
        dataset: [{ input: 'a' }, { input: 'b' }],
        task: ({ input }, { cached }) => cached(input, () => cached([input], () => answer(input))),
        scorers: [scorer('right', ({ output }) => output === 'yes')],
      });`,
    'a.txt': 'yes',
    'b.txt': 'yes',
  });
  async function runAgain() {
    write('paid', '');
    const [{ rows }] = (await call(words('run a.ts --cache --json'))).json;
    return [rows.passed, [...readFileSync(join(folder, 'paid'), 'utf8')].sort()];
  }
  expect(await runAgain()).toEqual([2, ['a', 'b']]);
  write('b.txt', 'no');
  expect(await runAgain()).toEqual([1, ['b']]);
  expect(await runAgain()).toEqual([1, []]);
});

test('a run on some rows does not stand in for one on all of them', async () => {
  const { call } = project(FILES);
  await call(words('run a.ts --id part --limit 1'));
  expect((await call(words('run a.ts --id part'))).code).toBe(2);
  expect((await call(words('run a.ts --id part --limit 1'))).code).toBe(0);
});

const provenanceOf = (...scorers) => ({ fingerprints: scorerFingerprints({ scorers }) });
const written = (source, options) =>
  provenanceOf(
    scorer(
      's',
      Object.assign(() => true, { toString: () => source }),
      options,
    ),
  );
const ORIGINAL = "x => { if (x.a) return { 'b': 'c d', e: 0.50 } }";

test.each([
  ['(x) => {\n  // Why.\n  if ((x.a)) {\n    return { b: "c d", e: 0.5, };\n  }\n}', []],
  [ORIGINAL.replace('c d', 'cd'), ['scorer s']],
  [ORIGINAL.replace('x.a', '!x.a'), ['scorer s']],
])('a scorer rewritten as %j has the edits %j', (source, edits) => {
  expect(editedParts(written(ORIGINAL), written(source))).toEqual(edits);
});

test("a select counts as a scorer's function, and a version overrules either", () => {
  const [first, second] = [({ a }) => a, ({ b }) => b].map((select) => provenanceOf(exactMatch({ select })));
  expect(editedParts(first, second)).toEqual(['scorer exact-match']);
  expect(editedParts(written(ORIGINAL), written('() => true', { version: 1 }))).toEqual([]);
});

test("version 0.2's fingerprints still tell an edit from none", () => {
  const released = { fingerprints: { 'scorer s': hashJson(ORIGINAL.replace(/\s+/g, '')).slice(0, 16) } };
  expect(editedParts(released, written(ORIGINAL))).toEqual([]);
  expect(editedParts(released, written('() => true'))).toEqual(['scorer s']);
});
