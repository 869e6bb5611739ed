import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { defineEvaluation, evaluate, loadBundle, openaiCompatible, scorer } from '../../src';
import { deploy, numberedRows, QUICK_RETRY, withDeployment } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { hasPostgres } from '../support/postgres';
import { project } from '../support/project';
import { describeIf } from '../support/shared';
import { filesUnder } from '../support/stored-runs';
import { collect } from '../support/wait';

const MIB = 1024 * 1024;
const KEY = 'key-0123456789-in-a-log';
const BYTES = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

describe('what a task leaves in its workDir', () => {
  const outside = tempFolder();
  writeFileSync(join(outside, 'private.txt'), 'private');
  const sized = (dir, name, bytes) => (writeFileSync(join(dir, name), ''), truncateSync(join(dir, name), bytes));
  const tasks = {
    files(dir) {
      mkdirSync(join(dir, 'out'));
      writeFileSync(join(dir, 'out/all.bin'), BYTES);
    },
    links(dir) {
      symlinkSync(join(outside, 'private.txt'), join(dir, 'file'));
      symlinkSync(outside, join(dir, 'folder'));
      writeFileSync(join(dir, 'own.txt'), 'own');
    },
    key(dir) {
      openaiCompatible({ baseUrl: 'http://127.0.0.1/v1', model: 'unused', apiKey: KEY });
      writeFileSync(join(dir, 'log.txt'), `Grüße ${KEY}`);
    },
    crash(dir) {
      writeFileSync(join(dir, 'log.txt'), 'last words');
      throw new Error('The agent crashed.');
    },
    full: (dir) => sized(dir, 'a', 50 * MIB),
    over: (dir) => (sized(dir, 'a', 50 * MIB), sized(dir, 'b', 1)),
  };
  const folders = [];
  const seen = {};
  const evaluation = defineEvaluation({
    key: 'agent',
    dataset: Object.keys(tasks).map((id) => ({ id, input: id })),
    task: ({ id }, { workDir }) => (folders.push(workDir), tasks[id](workDir), 'done'),
    scorers: [
      scorer('meddles', ({ workDir }) => (writeFileSync(join(workDir, 'own.txt'), 'edited'), true)),
      scorer('reads', ({ id, workDir }) => {
        folders.push(workDir);
        seen[id] = id === 'files' ? readFileSync(join(workDir, 'out/all.bin')) : id === 'full' || filesUnder(workDir);
        return true;
      }),
    ],
    scorerConcurrency: 1,
    retry: QUICK_RETRY,
  });

  let deployment, rows;
  beforeAll(async () => {
    deployment = await deploy([evaluation]);
    const { runId } = await deployment.run('agent');
    rows = Object.fromEntries((await deployment.rows(runId)).map((row) => [row.id, row]));
  });
  afterAll(() => deployment.stop());

  test('reaches each scorer byte for byte, in a folder of its own that is then deleted', () => {
    expect(seen.files).toEqual(BYTES);
    expect(new Set(folders).size).toBe(6 + 4);
    expect(folders.filter((folder) => existsSync(folder))).toEqual([]);
  });

  test("has no link followed, and no other scorer's edit", () => {
    expect(seen.links).toEqual({ 'own.txt': 'own' });
    expect(readdirSync(outside)).toEqual(['private.txt']);
  });

  test("is stored without the model's key, which a scorer still reads", () => {
    expect(seen.key).toEqual({ 'log.txt': `Grüße ${KEY}` });
    expect(rows.key.evidence).toMatchObject([{ bytes: Buffer.byteLength('Grüße [redacted]'), masked: true }]);
  });

  test('is kept when the task fails', () => {
    expect(rows.crash).toMatchObject({ error: 'The agent crashed.', evidence: [{ path: 'log.txt', bytes: 10 }] });
  });

  test('may be 50 MiB, and a byte more is an error of that row', () => {
    expect(rows.full).toMatchObject({ status: 'passed', evidence: [{ bytes: 50 * MIB }] });
    expect(rows.over).toMatchObject({
      status: 'error',
      error: expect.stringMatching(/With b, .*50 MiB/),
      evidence: undefined,
    });
  });
});

describeIf(hasPostgres, 'PostgreSQL is not installed')('evidence on PostgreSQL', () => {
  test('reaches a scorer on another worker, after the worker of its task has gone', async () => {
    const options = { store: process.env.EVALS_TEST_POSTGRES_URL };
    const [folders, seen] = [[], []];
    const agent = (score) =>
      defineEvaluation({
        key: 'moving-agent',
        dataset: numberedRows(1),
        task: (_row, { workDir }) => (folders.push(workDir), writeFileSync(join(workDir, 'all.bin'), BYTES), 'done'),
        scorers: [scorer('reads', score)],
      });
    const broken = agent(() => Promise.reject(new Error('No sandbox on this machine.')));
    const { runId: id } = await withDeployment(broken, ({ run }) => run('moving-agent'), options);
    expect(folders.map((folder) => existsSync(folder))).toEqual([false]);

    const working = agent(({ workDir }) => seen.push(readFileSync(join(workDir, 'all.bin'))) > 0);
    const { rows } = await withDeployment(
      working,
      ({ run }) => run('moving-agent', { id, allowChanged: true }),
      options,
    );
    expect([rows.passed, folders.length, seen]).toEqual([1, 1, [BYTES]]);
  });
});

test('a persisted bundle is moved, and rescored from its evidence with no store and no task', async () => {
  process.env.TEMPORAL_ADDRESS = process.env.EVALS_TEST_TEMPORAL_ADDRESS;
  const first = tempFolder();
  const agent = defineEvaluation({
    key: 'agent',
    dataset: numberedRows(5),
    task({ index }, { workDir }) {
      writeFileSync(join(workDir, 'answer.txt'), index === 0 ? 'a0' : 'wrong');
      if (index === 2) throw new Error('The agent crashed.');
      return 'done';
    },
  });
  const choice = { only: ['r0', 'r1', 'r2', 'r3'] };
  const result = await evaluate(agent, { store: join(first, 'evals.db'), ...choice, limit: 3 });
  const outputDir = join(first, 'bundle');
  expect(readdirSync(first).filter((name) => !name.startsWith('evals.db'))).toEqual([]);
  expect(await result.persist(outputDir)).toEqual({ outputDir, dashboardPath: join(outputDir, 'report.html') });
  expect(await collect((await loadBundle(outputDir)).rows())).toMatchObject(
    JSON.parse(JSON.stringify(await collect(result.rows()))),
  );

  const { folder, cli } = project({
    'agent.ts': `
      import { readFileSync } from 'node:fs';
      import { defineEvaluation, scorer } from 'temporal-evals';
      export default defineEvaluation({
        key: 'agent',
        task: () => { throw new Error('The task ran again.'); },
        scorers: [scorer('saved', ({ workDir, expectedOutput }) => readFileSync(workDir + '/answer.txt', 'utf8') === expectedOutput)],
      });`,
  });
  renameSync(outputDir, join(folder, 'moved'));
  const { json } = await cli('rescore moved --file agent.ts --report rescored --json'.split(' '));
  expect(json).toMatchObject([{ status: 'completed', scorers: [{ name: 'saved', scored: 2, mean: 0.5 }] }]);
  const rescored = await loadBundle(join(folder, 'rescored'));
  expect(rescored).toMatchObject({ choice, limit: 3 });
  const rows = await collect(rescored.rows());
  expect(rows).toMatchObject([{ status: 'passed' }, { status: 'failed' }, { error: 'The agent crashed.' }]);
  expect(filesUnder(join(folder, 'rescored/evidence'))).toEqual({
    '0/answer.txt': 'a0',
    '1/answer.txt': 'wrong',
    '2/answer.txt': 'wrong',
  });
});
