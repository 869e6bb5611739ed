import { Readable } from 'node:stream';
import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { MIB, read, refusal } from './support';

const nested = (levels) => (levels === 0 ? 'core' : [nested(levels - 1)]);
const idsOf = async (rows) => (await read(rows)).map(({ id }) => id);
const given = [
  { id: 7, input: 'a', expectedOutput: null },
  { id: 'b', input: { q: '{{x}}' }, variables: { x: 1 }, metadata: { topic: 't' } },
];
function* generate() {
  yield* given;
}
async function* generateAsync() {
  yield* given;
}

describe('sources', () => {
  test.each([
    ['an array', () => given],
    ['a set', () => new Set(given)],
    ['a generator', generate],
    ['an async generator', generateAsync],
    ['a stream', () => Readable.from(given)],
  ])('%s gives numbered, unrendered rows', async (_, make) => {
    expect(await read(make())).toEqual([
      { id: '7', index: 0, input: 'a', expectedOutput: null, metadata: {} },
      { ...given[1], index: 1 },
    ]);
  });

  test.each([generate, generateAsync, () => Readable.from(given)])(
    'a half-read source is refused, since it would give only its rest (%#)',
    async (make) => {
      const source = make();
      expect(await read(source, { limit: 1 })).toHaveLength(1);
      await expect(read(source)).rejects.toMatchObject(refusal('was already read'));
    },
  );

  test.each([
    [[], 'has no rows'],
    ['rows.csv', 'fromFile(path) or a function that gives one, not a string'],
    [undefined, 'not undefined'],
  ])('%j is refused', (dataset, message) => expect(read(dataset)).rejects.toMatchObject(refusal(message)));

  test('a cancellation ends an endless source that never waits', async () => {
    const controller = new AbortController();
    setImmediate(() => controller.abort(new Error('Cancelled')));
    function* endless() {
      for (;;) yield { input: 'a' };
    }
    await expect(read(endless(), { signal: controller.signal })).rejects.toThrow('Cancelled');
  });

  test('limit must be a positive whole number', () =>
    expect(read(given, { limit: 0 })).rejects.toMatchObject({ type: 'InvalidInput' }));
});

describe('a bad row is refused with its number and field', () => {
  const cycle = {};
  cycle.self = cycle;

  test.each([
    [{ input: { when: new Date() } }, 'input.when is a Date'],
    [{ input: 'a', expectedOutput: NaN }, 'expectedOutput is NaN'],
    [{ input: 'a', metadata: { sizes: [1n] } }, 'metadata.sizes[0] is a BigInt'],
    [{ input: 'a', variables: cycle }, 'variables.self contains itself'],
    [{ expectedOutput: 'a' }, 'input is missing'],
    [{ input: null }, 'input is missing'],
    [{ question: 'a' }, 'input is missing; unknown key "question"'],
    [{ input: 'a', expected: 'b' }, 'unknown key "expected"'],
    [{ id: '1', input: 'b' }, 'id "1" repeats the id of row 1'],
    [{ id: ' ', input: 'b' }, 'id is empty'],
    [{ id: true, input: 'b' }, 'id must be a string or a number, not a boolean'],
    [{ id: 2 ** 60, input: 'b' }, 'id is not an exact number'],
    [{ id: 'x'.repeat(513), input: 'b' }, 'id is longer than the limit'],
    [{ input: 'a', variables: [] }, 'variables must be an object, not an array'],
    [{ input: 'a', metadata: 'b' }, 'metadata must be an object, not a string'],
    ['a', 'a row must be an object'],
  ])('%#', (row, message) =>
    expect(read([{ id: 1, input: 'a' }, row])).rejects.toMatchObject(refusal(`Dataset row 2: ${message}`)),
  );
});

describe('default ids', () => {
  test('stay the same from release to release, so that old runs still pair', async () => {
    expect(await idsOf([{ input: 'a' }, { input: 'a' }, { input: 'a' }])).toEqual([
      '41cbca84a458',
      '41cbca84a458-2',
      '41cbca84a458-3',
    ]);
  });

  test('depend on input and variables alone, in any order of keys', async () => {
    const [id, other] = await idsOf([{ input: { a: 1, b: 2 } }, { input: { a: 1, b: 2 }, variables: { x: 1 } }]);
    expect(other).not.toContain(id);
    expect(await idsOf([{ input: { b: 2, a: 1 }, expectedOutput: 1, metadata: { m: 1 } }])).toEqual([id]);
  });

  test('step around an explicit id', async () => {
    expect(await idsOf([{ id: '41cbca84a458', input: 'a' }, { input: 'a' }])).toEqual([
      '41cbca84a458',
      '41cbca84a458-2',
    ]);
  });

  test('are distinct and survive a reorder', () =>
    fc.assert(
      fc.asyncProperty(fc.array(fc.oneof(fc.nat(2), fc.string()), { minLength: 1 }), async (inputs) => {
        const rows = inputs.map((input) => ({ input }));
        const inputById = async (list) => new Map((await read(list)).map(({ id, input }) => [id, input]));
        expect((await inputById(rows)).size).toBe(rows.length);
        expect(await inputById(rows.toReversed())).toEqual(await inputById(rows));
      }),
      { seed: 30 },
    ));
});

describe('limits', () => {
  test('1,000,000 rows: a longer array is refused before its first row is checked', () =>
    expect(read(new Array(1_000_001))).rejects.toMatchObject(refusal('limit of 1,000,000')));

  test('64 levels of nesting', async () => {
    expect(await read([{ input: nested(64) }])).toHaveLength(1);
    await expect(read([{ input: nested(65) }])).rejects.toMatchObject(refusal('limit of 64 levels'));
  });

  test('8 MiB a row, counted in bytes over all its fields', async () => {
    expect(await read([{ input: 'x'.repeat(8 * MIB - 100) }])).toHaveLength(1);
    const half = 'é'.repeat(2 * MIB);
    await expect(read([{ input: half, expectedOutput: half }])).rejects.toMatchObject(refusal('limit of 8 MiB'));
  });

  test('8 MiB once the variables are filled in', () =>
    expect(read([{ input: '{{x}}'.repeat(100_000), variables: { x: 'x'.repeat(MIB) } }])).rejects.toMatchObject(
      refusal('8 MiB once its variables are filled in'),
    ));
});
