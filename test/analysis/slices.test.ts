import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { sliceComparison, sliceRun } from '../../src/analysis/slices';
import { loadBundle } from '../../src/bundle/load-bundle';
import { bundleOf, repeated, storedRun } from '../support/stored-runs';

const rowOf = (topic, score = 1) => ({ scores: [score], metadata: topic === undefined ? {} : { topic } });
const slicesOf = async (run) => (await sliceRun(run, 'topic'))[0].slices;

test('a slice has the figures that its rows would have as a run, less the gates', async () => {
  const scorers = [{ minPassRate: 0.9 }];
  const billing = [1, 0, 1, 1, 'error', 1].map((score) => rowOf('billing', score));
  const rows = [rowOf('returns'), rowOf('returns'), ...billing, rowOf(undefined, 0), rowOf(undefined, 0)];
  const slices = await slicesOf(await storedRun(rows, { scorers, trials: 2 }));
  const { summary } = await storedRun(billing, { scorers, trials: 2 });

  expect(slices.map(({ value }) => value)).toEqual([null, 'billing', 'returns']);
  expect(slices[1]).toEqual({
    value: 'billing',
    rows: summary.rows,
    scorers: [{ ...summary.scorers[0], minPassRate: null }],
  });
  expect(await slicesOf(await loadBundle(await bundleOf(rows, { scorers, trials: 2 })))).toEqual(slices);
});

test('the weakest come first, where a crash is no success and a skipped slice no failure', async () => {
  const crashed = { error: 'Down.', metadata: { topic: 'crashed' } };
  const rows = repeated(
    [2, rowOf('all skipped', 'skipped')],
    [4, rowOf('best')],
    [1, rowOf('crashed')],
    [7, crashed],
    [2, rowOf('barely', 0.6)],
    [1, rowOf('half', 0)],
    [1, rowOf('half')],
  );
  const slices = await slicesOf(await storedRun(rows, { scorers: [{ threshold: 0.5 }] }));
  expect(slices.map(({ value }) => value)).toEqual(['crashed', 'half', 'barely', 'best', 'all skipped']);
});

test('the 50 commonest values get slices, in their order, and the rest become "other"', async () => {
  const topics = Array.from({ length: 60 }, (_, topic) => [topic < 10 ? 1 : 2, rowOf(topic)]);
  const slices = await slicesOf(await storedRun(repeated(...topics, [1, rowOf(null)], [1, rowOf(undefined)])));
  expect(slices.map(({ value, rows }) => [value, rows.total])).toEqual([
    ...Array.from({ length: 50 }, (_, position) => [position + 10, 2]),
    ['other', 10],
    [null, 2],
  ]);
});

test('every row is in one slice, whatever its value', async () => {
  const topic = fc.constantFrom(undefined, null, 1, '1', '', 'other', '__proto__', false, ['a'], { a: 1 });
  const check = async (topics) => {
    const slices = await slicesOf(await storedRun([rowOf('first'), ...topics.map((one) => rowOf(one))]));
    const counts = new Map();
    for (const one of ['first', ...topics].map((value) => JSON.stringify(value ?? null)))
      counts.set(one, (counts.get(one) ?? 0) + 1);
    expect(new Map(slices.map(({ value, rows }) => [JSON.stringify(value), rows.total]))).toEqual(counts);
  };
  await fc.assert(fc.asyncProperty(fc.array(topic), check), { seed: 5, numRuns: 25 });
});

test('a field that no row has is refused, with those that there are', async () => {
  await expect(sliceRun(await storedRun([rowOf('a')]), 'tpoic')).rejects.toThrow(
    /"tpoic"\. Its first rows have "topic"/,
  );
});

test('a page slices by the fields that divide rows into categories', async () => {
  const rows = [0, 1, 2, 3].map((n) => ({
    scores: [1],
    metadata: { ticket: n, team: 'one', odd: n % 2, tags: [n % 2] },
  }));
  expect((await sliceRun(await storedRun(rows))).map(({ by }) => by)).toEqual(['odd']);
});

test('a comparison is sliced over its pairs, by the values of the candidate, with the worst fall first', async () => {
  const base = await storedRun([1, 1, 0, 1]);
  const candidate = await storedRun([rowOf('z', 0), rowOf('z', 'error'), rowOf('b'), rowOf('b'), rowOf('new')]);
  expect((await sliceComparison(base, candidate, 'topic'))[0].slices).toMatchObject([
    { value: 'z', paired: 2, scorers: [{ baseMean: 1, candidateMean: 0, delta: -1, worse: 2 }] },
    { value: 'b', paired: 2, scorers: [{ baseMean: 0.5, candidateMean: 1, delta: 0.5, better: 1 }] },
  ]);
});
