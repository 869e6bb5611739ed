import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { compare, loadBundle } from '../../src';
import { writeBundle } from '../../src/bundle/write-bundle';
import { persist } from '../../src/exports/exports';
import { tempFolder } from '../support/folders';
import { bundleOf, filesUnder, storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

/** Released bundles must open for ever, so this one is never regenerated. A new version gets a folder beside it. */
const VERSION_1 = join(__dirname, 'fixtures/bundle-v1');

function copyOfVersion1() {
  const dir = join(tempFolder(), 'copy');
  cpSync(VERSION_1, dir, { recursive: true });
  const edit = (name, change) => writeFileSync(join(dir, name), change(readFileSync(join(dir, name), 'utf8')));
  return { dir, edit };
}

async function readWhole(dir) {
  const bundle = await loadBundle(dir);
  const rows = await collect(bundle.rows());
  const evidence = {};
  for (const row of rows) {
    for (const file of row.evidence ?? [])
      evidence[`${row.id}/${file.path}`] = Buffer.from(await bundle.readEvidence(row, file));
  }
  return { config: bundle.config, summary: bundle.summary, startedAt: bundle.startedAt, rows, evidence };
}

const refusal = (message) => ({ type: 'InvalidBundle', message: expect.stringMatching(message) });

describe('a bundle of version 1', () => {
  test('opens whole', async () => {
    const { config, summary, rows, evidence } = await readWhole(VERSION_1);
    expect(config).toMatchObject({ key: 'notes', version: '3', scorers: [{ minPassRate: 0.3 }, { kind: 'metric' }] });
    expect(summary).toEqual(JSON.parse(readFileSync(join(VERSION_1, 'summary.json'), 'utf8')));
    expect(rows).toMatchObject([
      { status: 'passed', input: 'Greet Zoë', output: 'Grüße, Zoë', trace: { toolCalls: [{ name: 'write' }] } },
      { status: 'failed', input: { a: 2, b: 2 }, scores: [{ score: 0, reason: 'The file has another answer.' }, {}] },
      { status: 'error', error: 'The agent refused.' },
      { status: 'skipped', output: '' },
    ]);
    expect(evidence).toEqual({
      'greet/out/answer.txt': Buffer.from('Grüße, Zoë\n'),
      'sum/.state': Buffer.from([0, 255, 13, 10]),
      'sum/out/answer.txt': Buffer.from('5\n'),
      'crash/log.txt': Buffer.from('refused\n'),
    });
  });

  test('is exported again with nothing lost, even onto itself, and compares with its copy', async () => {
    const { dir } = copyOfVersion1();
    const location = await persist({ run: await loadBundle(dir), changes: [] }, dir);
    expect(location).toEqual({ outputDir: dir, dashboardPath: join(dir, 'report.html') });
    expect(await readWhole(dir)).toEqual(await readWhole(VERSION_1));
    expect(await compare(VERSION_1, dir)).toMatchObject({ paired: 4, flipped: { worse: 0, better: 0 } });
  });

  test('opens with a byte-order mark and Windows line ends, and says what became of its evidence', async () => {
    const { dir, edit } = copyOfVersion1();
    const onWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
    for (const name of ['run.json', 'summary.json', 'rows.jsonl']) edit(name, onWindows);
    expect(await readWhole(dir)).toEqual(await readWhole(VERSION_1));
    edit('evidence/2/log.txt', (text) => text.replace('\n', '\r\n'));
    await expect(readWhole(dir)).rejects.toMatchObject(refusal(/log\.txt has changed.*\.gitattributes/));
  });
});

describe('a bundle of version 2', () => {
  const VERSION_2 = join(__dirname, 'fixtures/bundle-v2');

  test('opens with its trials and the gates of its metrics', async () => {
    const { summary, config, rows } = await loadBundle(VERSION_2);
    expect(summary).toMatchObject({ trials: 2, flaky: 1, scorers: [{ passAt: [0.75, 1], passAll: [0.75, 0.5] }, {}] });
    expect(config.scorers[1].maxP95).toBe(5);
    expect((await collect(rows())).map(({ id, trial, output }) => `${id} ${trial} ${output}`)).toEqual([
      'steady 0 heads',
      'steady 1 heads',
      'flaky 0 heads',
      'flaky 1 tails',
    ]);
  });

  test.each([
    ['"trial":1', '"trial":0'],
    ['"id":"steady"', '"id":"other"'],
  ])('with %s changed to %s is refused', async (before, after) => {
    const dir = tempFolder();
    cpSync(VERSION_2, dir, { recursive: true });
    writeFileSync(join(dir, 'rows.jsonl'), readFileSync(join(dir, 'rows.jsonl'), 'utf8').replace(before, after));
    await expect(loadBundle(dir)).rejects.toThrow('index 1 is not in its place among the trials');
  });
});

describe('a bundle of version 3', () => {
  test('opens with a latency that is unknown', async () => {
    const { rows } = await loadBundle(join(__dirname, 'fixtures/bundle-v3'));
    expect(await collect(rows())).toMatchObject([{ output: 'a0', trace: { latencyMs: null } }]);
  });

  test('is what every run is written as', async () => {
    expect(JSON.parse(readFileSync(join(await bundleOf([1, 0]), 'run.json'), 'utf8')).version).toBe(3);
  });
});

describe('reading', () => {
  test.each([
    ['run.json', '"version": 1', '"version": 4', /version 4.*Upgrade/],
    ['run.json', 'temporal-evals-bundle', 'other', /is not a bundle/],
    ['summary.json', '"notes-pr"', '"other"', /are of different runs/],
    ['rows.jsonl', /.{20}\n$/, '', /rows\.jsonl line 4 is not valid JSON/],
    ['rows.jsonl', /.*\n$/, '', /has 3 rows, and the run has 4/],
    ['rows.jsonl', '"index":1', '"index":2', /line 2 has index 2/],
    ['rows.jsonl', '"id":"sum"', '"id":"greet"', /index 1 repeats an earlier id/],
    ['rows.jsonl', '"name":"saved"', '"name":"Saved"', /index 0 does not have the scorers/],
    ['rows.jsonl', '"path":"log.txt"', '"path":"../log.txt"', /line 3: .*leaves the row's folder/],
    ['evidence/2/log.txt', 'refused', 'allowed', /log\.txt has changed/],
  ])('%s with %s changed to %j is refused', async (name, before, after, message) => {
    const { dir, edit } = copyOfVersion1();
    edit(name, (text) => text.replace(before, after));
    await expect(readWhole(dir)).rejects.toMatchObject(refusal(message));
  });

  test.each(['../log.txt', 'evidence/../../log.txt', '..\\log.txt', 'C:\\log.txt', 'file:log.txt', 'PARENT/log.txt'])(
    'the reference %s leaves the bundle',
    async (ref) => {
      const { dir, edit } = copyOfVersion1();
      cpSync(join(dir, 'evidence/2/log.txt'), join(dir, '../log.txt'));
      const quoted = JSON.stringify(ref.replace('PARENT', join(dir, '..')));
      edit('rows.jsonl', (text) => text.replace('"evidence/2/log.txt"', quoted));
      await expect(loadBundle(dir)).rejects.toMatchObject(refusal(/line 3: .*leaves the bundle/));
    },
  );

  test.each(['evidence/2/log.txt', 'evidence', 'rows.jsonl'])('so does a link at %s', async (name) => {
    const { dir } = copyOfVersion1();
    rmSync(join(dir, name), { recursive: true });
    symlinkSync(join(VERSION_1, name), join(dir, name));
    await expect(loadBundle(dir)).rejects.toMatchObject(refusal(/leaves the bundle through a link/));
  });

  test('without its evidence a bundle still compares, and names the file when it is needed', async () => {
    const { dir } = copyOfVersion1();
    rmSync(join(dir, 'evidence'), { recursive: true });
    expect(await compare(dir, VERSION_1)).toMatchObject({ paired: 4 });
    await expect(readWhole(dir)).rejects.toMatchObject(refusal(/answer\.txt is missing from the bundle/));
  });

  test('what is no bundle is told apart', async () => {
    const { dir } = copyOfVersion1();
    await expect(loadBundle(join(dir, 'nothing'))).rejects.toMatchObject(refusal(/no such folder/));
    await expect(loadBundle(join(dir, 'run.json'))).rejects.toMatchObject(refusal(/is a file/));
    await expect(loadBundle(join(dir, '..'))).rejects.toMatchObject(refusal(/Name one of them: copy/));
    rmSync(join(dir, 'run.json'));
    await expect(loadBundle(dir)).rejects.toMatchObject(refusal(/did not finish/));
  });
});

describe('writing', () => {
  test.each(['notes.txt', 'run.json', 'rows.jsonl'])('a folder with its own %s is left as it is', async (name) => {
    const dir = tempFolder();
    writeFileSync(join(dir, name), '{}');
    await expect(bundleOf([1], { dir })).rejects.toThrow(`${dir} has files and is not a bundle`);
    await expect(bundleOf([1], { dir: join(dir, name, 'inner') })).rejects.toThrow(`${name} is a file`);
    expect(filesUnder(dir)).toEqual({ [name]: '{}' });
  });

  test("an earlier bundle's parts are replaced, and other files in it stay", async () => {
    const dir = await bundleOf([{ scores: [1], files: { 'old.txt': 'old' } }]);
    writeFileSync(join(dir, 'notes.txt'), 'mine');
    expect(await writeBundle(await storedRun([0, 1]), dir)).toEqual({ outputDir: dir });
    expect(Object.keys(filesUnder(dir)).sort()).toEqual(['notes.txt', 'rows.jsonl', 'run.json', 'summary.json']);
    expect((await loadBundle(dir)).summary.rows.total).toBe(2);
  });

  test('an export that fails leaves the earlier bundle whole', async () => {
    const dir = await bundleOf([1]);
    const before = filesUnder(dir);
    const run = await storedRun([1, { scores: [1], files: { 'a.txt': 'a' } }]);
    const readEvidence = () => Promise.reject(new Error('The store went away.'));
    await expect(writeBundle({ ...run, readEvidence }, dir)).rejects.toThrow('The store went away.');
    expect(filesUnder(dir)).toEqual(before);
  });

  test('what a killed export left is no bundle, and the next export clears it', async () => {
    const dir = tempFolder();
    mkdirSync(join(dir, '.temporal-evals-draft-a1b2c3'));
    await expect(loadBundle(dir)).rejects.toMatchObject(refusal(/did not finish/));
    await bundleOf([1], { dir });
    expect(readdirSync(dir).sort()).toEqual(['evidence', 'report.html', 'rows.jsonl', 'run.json', 'summary.json']);
  });

  test.each([[['a.txt', 'A.txt']], [['12:30 "log"?.txt']], [['.env.sample']], [['nul.txt']], [['日本語.txt']]])(
    'evidence named %j gets names that any system keeps',
    async (names) => {
      const files = Object.fromEntries(names.map((name) => [name, `in ${name}`]));
      const { rows, evidence } = await readWhole(await bundleOf([{ scores: [1], files }]));
      expect(rows[0].evidence.map(({ ref }) => ref.match(/^evidence\/0\/(\d)-[\w.-]+$/)?.[1])).toEqual(
        Object.keys(names),
      );
      expect(names.map((name) => String(evidence[`r0/${name}`]))).toEqual(Object.values(files));
    },
  );
});
