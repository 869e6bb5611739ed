import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { axis } from '../../src/cli/program/arguments';
import { isSlug, variantsOf } from '../../src/runs/variants';
import { RunGroup } from '../../src/runner/run-group';
import { variantRequests } from '../../src/client/matrix';
import { Store } from '../../src/store/store';
import { findBaseline, findRun } from '../../src/store/find-run';
import { tempFolder } from '../support/folders';
import { hostileTexts } from '../support/hostile-text';
import { storedRun } from '../support/stored-runs';

const numbers = (length) => Array.from({ length }, (_, number) => number);

test('a matrix gives every combination, whose folder does not depend on the order of the names', () => {
  const variants = variantsOf({ prompt: ['terse', 'steps'], model: ['gpt-4.1', 5] });
  expect(variants.map(({ name, slug }) => [name, slug])).toEqual([
    ['prompt=terse, model=gpt-4.1', 'model=gpt-4.1,prompt=terse'],
    ['prompt=terse, model=5', 'model=5,prompt=terse'],
    ['prompt=steps, model=gpt-4.1', 'model=gpt-4.1,prompt=steps'],
    ['prompt=steps, model=5', 'model=5,prompt=steps'],
  ]);
  expect(variantsOf({ a: numbers(10), b: numbers(10) })).toHaveLength(100);
});

test.each([
  [{ a: numbers(101) }, '101 variants, and at most 100'],
  [{ a: numbers(1000), b: numbers(1000), c: numbers(1000) }, '1,000,000,000 variants (1000 × 1000 × 1000)'],
  [{ a: [] }, '"a" needs a list'],
  [{ a: 'small' }, '"a" needs a list'],
  [{}, 'needs a list of values for some param'],
  [{ a: [1, '1'] }, 'the value "1" twice'],
  [{ a: [NaN] }, 'not JSON'],
  [{ fixed: [1] }, 'also given as a single param'],
])('the matrix %# is refused', (matrix, problem) => {
  expect(() => variantsOf(matrix, { fixed: 1 })).toThrow(problem);
});

test('any values get folders that are safe and distinct, also where case is folded, and ids that fit', () => {
  const long = 'x'.repeat(300);
  const odd = ['a', 'A', 'a/b', 'a_b', 'a b', '..', '.', '', 'a.', '../..', 'con', 'a,n=b', `${long}1`, `${long}2`];
  const random = fc.sample(fc.string({ unit: 'binary' }), { seed: 1, numRuns: 40 });
  const values = [...new Set([...odd, ...hostileTexts(40), ...random])];
  for (const [id, name] of [
    ['X', 'm'],
    ['i'.repeat(150), '../M'],
  ]) {
    const requests = variantRequests(id, { evaluation: 'qa' }, { [name]: values });
    const slugs = requests.map(({ variant }) => variant.slug);
    expect(slugs.filter((slug) => !/^(?!\.)[a-z\d_=,.~-]{1,80}(?<!\.)$/.test(slug) || !isSlug(slug))).toEqual([]);
    expect(new Set(slugs).size).toBe(values.length);
    expect(new Set(requests.map(({ id }) => id)).size).toBe(values.length);
  }
});

test('the progress of variants tells when a call of theirs had no price', async () => {
  const requests = variantRequests('id', { evaluation: 'qa' }, { isPriced: [false, true] });
  const start = async ({ id, input: { params } }) => ({
    runId: id,
    progress: async () => ({ total: 2, usd: params.isPriced ? 0.5 : 0, unpriced: !params.isPriced }),
  });
  const group = new RunGroup(requests, { start, ending: () => new Promise(() => {}) });
  expect(await group.progress()).toMatchObject({ total: 4, usd: 0.5, unpriced: true });
});

test('the flag takes values between commas, or as a JSON list, and adds to a name given before', () => {
  expect(axis('m=c', axis('p=["a, b", "", 1]', axis('m=a, b=c')))).toEqual({
    m: ['a', 'b=c', 'c'],
    p: ['a, b', '', 1],
  });
  for (const text of ['m', 'm=', 'm=a,,b', 'm=[a,b]']) expect(() => axis(text)).toThrow('It must look like');
});

test('@latest matches a param where the run has no such label, and a variant has its own latest', async () => {
  const store = await Store.open('default', `${tempFolder()}/evals.db`);
  for (const [id, params, labels] of [
    ['old-small', { model: 'small', n: 1 }, { branch: 'main' }],
    ['old-large', { model: 'large', n: 1 }, { branch: 'main' }],
    ['small', { model: 'small', n: 2 }, {}],
    ['labelled', { model: 'large', n: 3 }, { model: 'mine' }],
  ])
    await storedRun([1], { id, params, labels, store });

  const ids = async (finds) => (await Promise.all(finds)).map(({ id }) => id);
  const selectors = ['model=small', 'model=large', 'model=mine', 'n=1'];
  expect(await ids(selectors.map((one) => findRun(store, `qa@latest:${one}`)))).toEqual([
    'small',
    'old-large',
    'labelled',
    'old-large',
  ]);
  await expect(findRun(store, 'qa@latest:constructor=x')).rejects.toThrow('with the label or param constructor=x');

  const baseline = (reference, model) => findBaseline(store, reference, 'new', { params: { model } });
  expect(
    await ids([
      baseline('qa@latest', 'small'),
      baseline('qa@latest:branch=main', 'small'),
      baseline('qa@latest:model=small', 'large'),
    ]),
  ).toEqual(['small', 'old-small', 'small']);
  await expect(baseline('qa@latest', 'huge')).rejects.toThrow('no other completed run (model=huge) of "qa"');
  await store.close();
});
