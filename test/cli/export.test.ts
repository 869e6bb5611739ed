import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parse } from 'csv-parse/sync';
import { bundleFolders, checkOutputFiles } from '../../src/exports/export-files';
import { writeBundle } from '../../src/bundle/write-bundle';
import { answerTo } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { bundleOf, filesUnder, storedRun } from '../support/stored-runs';

const KEY = 'key-0123456789-very-secret';
let model, folder, call, cli;

beforeAll(async () => {
  // A server that repeats the key, once in an answer and once in an error.
  model = await startModelServer(({ prompt, headers: { authorization } }) => {
    if (prompt === 'q2') return { status: 401, body: { error: { message: `Refused ${authorization}` } } };
    return prompt === 'q1' ? `=1+1 ${authorization}` : answerTo(prompt);
  });
  ({ folder, call, cli } = project(
    { 'qa.ts': evalFile(), 'mine/notes.txt': 'mine' },
    { MODEL_URL: model.url, MODEL_KEY: KEY },
  ));
});
afterAll(() => model.close());

test('a folder that is no bundle is refused before any model call', async () => {
  expect(await call(['run', 'qa.ts', '--report', 'mine'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(`${join(folder, 'mine')} has files and is not a bundle`),
  });
  expect([filesUnder(join(folder, 'mine')), model.calls]).toEqual([{ 'notes.txt': 'mine' }, []]);
});

test('so is a file that could not be written, and several runs in the place of one', async () => {
  const check = (junit, markdown) => checkOutputFiles({ junit, markdown }, [join(folder, 'out')]);
  await expect(check(folder)).rejects.toThrow('--junit takes a file');
  await expect(check(join(folder, 'qa.ts/junit.xml'))).rejects.toThrow('qa.ts is a file');
  await expect(check(join(folder, 'out/run.json'))).rejects.toThrow('another output takes');
  await expect(check(join(folder, 'a'), join(folder, 'a'))).rejects.toThrow('--markdown names');
  await expect(bundleFolders(await bundleOf([1]), [{ key: 'a' }, { key: 'b' }])).rejects.toThrow("is one run's bundle");
});

test('a run that misses its gate writes every export with no key in it, and report writes the bundle again', async () => {
  const run = await call('run qa.ts --report ci/bundle --junit ci/junit.xml --markdown ci/summary.md'.split(' '));
  expect(run).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`Report  ${join(folder, 'ci/bundle/report.html')}`),
  });
  const files = filesUnder(join(folder, 'ci'));
  const holding = (text) =>
    Object.keys(files)
      .filter((name) => files[name].includes(text))
      .sort();
  expect(holding(KEY)).toEqual([]);
  expect(holding('redacted')).toEqual(['bundle/report.html', 'bundle/rows.jsonl', 'junit.xml', 'summary.md']);

  const { code, json } = await call(['report', 'qa@latest', 'again', '--no-dashboard', '--json']);
  expect([code, json]).toEqual([0, [{ outputDir: join(folder, 'again') }]]);
  expect(readFileSync(join(folder, 'again/rows.jsonl'), 'utf8')).toBe(files['bundle/rows.jsonl']);
});

test('show reads a moved bundle with no store, and names where it is now', async () => {
  const elsewhere = project();
  renameSync(await bundleOf([1, { scores: [0], output: '=1+1' }, { error: 'No.' }]), join(elsewhere.folder, 'moved'));
  const { stdout } = await elsewhere.call(['show', 'moved']);
  expect(stdout).toMatch(/1 passed, 1 failed, 1 error.*row r2: No\./s);
  expect(stdout).toContain(`show ${join(elsewhere.folder, 'moved')} --status failed`);
  const csv = await elsewhere.call(['show', 'moved', '--rows', '--csv']);
  expect(parse(csv.stdout, { columns: true }).map(({ output }) => output)).toEqual(['an answer', "'=1+1", '']);
  expect(readdirSync(elsewhere.folder).sort()).toEqual(['moved', 'node_modules']);
});

test('rescore does not run a file that came with the bundle', async () => {
  const file = join(folder, 'gift/qa.ts');
  await writeBundle({ ...(await storedRun([1])), file }, join(folder, 'gift'));
  writeFileSync(file, evalFile());
  expect(await cli(['rescore', './gift'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('If you trust it'),
  });
});
