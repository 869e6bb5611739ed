import { join } from 'node:path';
import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { readRows } from '../../src/datasets/read-rows';
import { chooseRows } from '../../src/engine/loading/choose-rows';
import { findBaseline } from '../../src/store/find-run';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';
import { bundleOf, storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

const DATASET = [
  { id: 'r0', input: 'q', metadata: { topic: 'billing', level: 1, tags: ['eu', 'vat'] } },
  { id: 'r1', input: 'q', metadata: { topic: 'login', level: 2 }, variables: { topic: 'billing', plan: 'pro' } },
  { id: 'r2', input: 'q', metadata: { topic: 'billing', level: 2, isHard: true } },
  { id: 'r3', input: 'q', metadata: { topic: 'other' } },
];

let store;
beforeAll(async () => {
  store = await Store.open('default', join(tempFolder(), 'evals.db'));
  await storedRun([1, 1, 1, 1], { store, id: 'green' });
  await storedRun([1, 0, 'error', 'pending'], { store, id: 'red', status: 'cancelled' });
});
afterAll(() => store.close());

const read = (dataset) => readRows(dataset, { baseDir: '.', signal: new AbortController().signal });
const choose = (choice, dataset = DATASET) => collect(chooseRows(read(dataset), { key: 'qa', ...choice }, { store }));
const idsOf = (rows) => rows.map(({ id }) => id);

test.each([
  [{ only: ['r2', 'r0', 'r2'] }, ['r0', 'r2']],
  [{ where: { topic: 'billing' } }, ['r0', 'r2']],
  [{ where: { topic: ['login', 'other'] } }, ['r1', 'r3']],
  [{ where: { topic: 'billing', level: '2' } }, ['r2']],
  [{ where: { isHard: 'true' } }, ['r2']],
  [{ where: { tags: 'vat' } }, ['r0']],
  [{ where: { plan: 'pro' } }, ['r1']],
  [{ where: { level: 2 }, limit: 1 }, ['r1']],
  [{ failedIn: 'red' }, ['r1', 'r2']],
  [{ failedIn: '@latest', where: { topic: 'billing' } }, ['r2']],
])('%j chooses %j, numbered from 0', async (choice, ids) => {
  const rows = await choose(choice);
  expect(rows.map(({ id, index }) => [id, index])).toEqual(ids.map((id, index) => [id, index]));
});

test.each([
  [{ only: ['r0', 'r9'], limit: 1 }, 'The dataset has no row with the id "r9".'],
  [{ where: { toString: 'x' } }, 'No row has a metadata field or a variable "toString".'],
  [{ only: ['r1'], where: { topic: 'billing' } }, 'No row is chosen by --only r1 --where topic=billing.'],
  [{ where: { topic: ['billing', 'logni'] }, limit: 1 }, 'No row has "topic=logni".'],
  [{ failedIn: 'green' }, 'No row failed or was an error in run "green"'],
  [{ failedIn: 'blue' }, 'There is no run "blue"'],
])('%j is refused', async (choice, message) => {
  await expect(choose(choice)).rejects.toThrow(message);
});

test('rows with no id keep the ids that they have in the whole dataset', async () => {
  const twins = ['a', 'b'].map((part) => ({ input: 'the same', metadata: { part } }));
  const [, second] = idsOf(await collect(read(twins)));
  expect(idsOf(await choose({ where: { part: 'b' } }, twins))).toEqual([second]);
});

test("a bundle's failures are chosen, with a warning of those that the dataset has lost", async () => {
  const dir = join(tempFolder(), 'bundle');
  await bundleOf([0, { id: 'gone', scores: [0] }], { dir });
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect(idsOf(await choose({ failedIn: dir }))).toEqual(['r0']);
  expect(stderr).toHaveBeenCalledWith(expect.stringContaining('the dataset no longer has "gone"'));
  stderr.mockRestore();
});

test('as a baseline, @latest skips a choice of rows and another limit', async () => {
  const specs = { three: { limit: 3 }, whole: {}, two: { limit: 2 }, chosen: { choice: { only: ['r0'] } } };
  for (const [id, spec] of Object.entries(specs)) await storedRun([1], { store, key: 'base', id, spec });
  const baselines = [undefined, 3, 5].map((limit) => findBaseline(store, 'base@latest', 'new', { limit }));
  expect(idsOf(await Promise.all(baselines))).toEqual(['whole', 'three', 'whole']);
  expect((await findBaseline(store, 'base@latest', 'two')).id).toBe('whole');
  expect((await findBaseline(store, 'chosen')).id).toBe('chosen');
});

test('as a baseline, @latest takes a variant only if it is named or has the same params', async () => {
  const ran = (id, params) => storedRun([1], { store, key: 'varied', id, params, spec: { givenParams: params } });
  await ran('plain', { model: 'old' });
  for (const model of ['a', 'b']) await ran(`pick-model=${model}`, { model });
  const found = [
    findBaseline(store, 'varied@latest', 'new'),
    findBaseline(store, 'varied@latest', 'pick-model=a'),
    findBaseline(store, 'varied@latest', 'new', { ownParams: { model: 'a' } }),
    findBaseline(store, 'varied@latest:model=b', 'new'),
  ];
  expect(idsOf(await Promise.all(found))).toEqual(['plain', 'plain', 'pick-model=a', 'pick-model=b']);
});
