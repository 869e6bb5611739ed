import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { DatabaseSync } from '@photostructure/sqlite';
import { defineEvaluation, evaluate, exactMatch } from '../../src';
import { Store } from '../../src/store/store';
import { answerTo, numberedRows, withDeployment } from '../support/deployment';
import { evalFile } from '../support/eval-file';
import { tempFolder } from '../support/folders';
import { startModelServer } from '../support/model-server';
import { project, ROOT } from '../support/project';

const newFile = () => join(tempFolder(), 'evals.db');

/** Writes a note, closes the store, and gives a copy of its one file. */
async function copyOfClosedStore() {
  const [file, copy] = [newFile(), newFile()];
  const store = await Store.open('default', file);
  await store.segments.set('kept', 'yes');
  await store.close();
  copyFileSync(file, copy);
  return copy;
}

/** An evaluation whose store meets `mishap` while the third row is being paid for. */
function unlucky(paid, mishap) {
  return defineEvaluation({
    key: 'qa',
    dataset: numberedRows(300),
    task({ input }) {
      if (paid.push(input) === 3) mishap();
      return answerTo(input);
    },
    scorers: [exactMatch()],
    concurrency: 1,
  });
}

test('the one file of a closed store is whole, and opens while another connection holds the write lock', async () => {
  const file = await copyOfClosedStore();
  const writer = new DatabaseSync(file);
  writer.exec('begin immediate');
  const store = await Store.open('default', file);
  expect(await store.segments.get('kept')).toBe('yes');
  await store.close();
  writer.close();
});

test.each(['alone', 'with its log'])('a read-only store can be read %s, and is left as it was', async (how) => {
  const file = await copyOfClosedStore();
  const folder = dirname(file);
  const holder = how === 'with its log' ? await Store.open('default', file) : undefined;
  const files = readdirSync(folder);
  for (const name of files) chmodSync(join(folder, name), 0o444);
  chmodSync(folder, 0o555);

  // Root may write anywhere, so the reader gives that up.
  const script = `
    const { Store } = require(process.argv[1]);
    if (process.getuid() === 0) process.setuid('nobody');
    Store.open('default', process.argv[2]).then(async ({ segments }) => {
      console.log(await segments.get('kept'), await segments.set('more', 'no').catch(({ message }) => message));
    });`;
  const printed = execFileSync(process.execPath, ['-e', script, join(ROOT, 'dist/store/store.js'), file]);
  chmodSync(folder, 0o755);
  await holder?.close();
  expect(printed.toString()).toBe(`yes Cannot use the store at ${file}: attempt to write a readonly database.\n`);
  expect(readdirSync(folder)).toEqual(files);
});

test.each([
  ['was replaced', (file) => (writeFileSync(`${file}.new`, 'other'), renameSync(`${file}.new`, file))],
  ['was emptied', (file) => writeFileSync(file, '')],
  ['lost its -wal file', (file) => rmSync(`${file}-wal`)],
])("a worker's run fails at once when its store %s", async (what, mishap) => {
  const [store, paid] = [newFile(), []];
  await withDeployment(
    unlucky(paid, () => mishap(store)),
    ({ run }) => expect(run('qa')).rejects.toThrow(`The store at ${store} ${what}`),
    { store },
  );
  expect(paid).toHaveLength(3);
});

test('evaluate() does not pass when the store is deleted', async () => {
  const [store, paid] = [newFile(), []];
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  const evaluation = unlucky(paid, () => rmSync(dirname(store), { recursive: true }));
  const ending = await evaluate(evaluation, { store }).catch((error) => error);
  expect(ending.passed).not.toBe(true);
  expect((ending.failure ?? ending).message).toContain(`The store at ${store} was deleted`);
  expect(paid).toHaveLength(3);
});

test('a command exits with 3 and the path when the store is deleted, damaged inside, or no database', async () => {
  let deleting = true;
  const model = await startModelServer(({ prompt }) => {
    if (deleting && prompt === 'q2') rmSync(dirname(file), { recursive: true });
    return answerTo(prompt);
  });
  const { folder, cli } = project(
    { 'qa.eval.ts': evalFile({ rows: 6, extra: 'concurrency: 1' }) },
    { MODEL_URL: model.url },
  );
  const file = join(folder, '.evals/evals.db');
  async function expectFailure(args, what) {
    const { code, stdout, stderr } = await cli(args);
    expect([code, stdout + stderr]).toEqual([3, expect.stringContaining(`evals.db ${what}`)]);
  }

  await expectFailure(['run', 'qa.eval.ts'], 'was deleted');
  expect(model.calls).toHaveLength(3);

  deleting = false;
  expect((await cli(['run', 'qa.eval.ts', '--id', 'whole'])).code).toBe(0);
  await model.close();
  const reader = new DatabaseSync(file);
  const [{ offset }] = reader
    .prepare(`select (rootpage - 1) * page_size as offset from sqlite_master, pragma_page_size where name = 'results'`)
    .all();
  reader.close();
  writeFileSync(file, readFileSync(file).fill(7, offset, offset + 100));
  await expectFailure(['show', 'whole', '--rows'], 'is damaged (database disk image is malformed)');

  writeFileSync(file, 'no database '.repeat(1000));
  await expectFailure(['list'], 'is damaged (file is not a database)');
});
