import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { toolCallsMatch } from '../../src/scorers';
import { run, skipped } from './helpers';

const call = (name, args = {}) => ({ name, arguments: args });
const verdictOf = (options, expectedOutput, toolCalls) =>
  run(toolCallsMatch(options), { output: '', expectedOutput, trace: { toolCalls } });

const MODES = ['exact', 'inOrder', 'unordered', 'superset', 'subset'];

test.each([
  ['ab', 'ab', MODES],
  ['', '', MODES],
  ['ab', 'ba', ['unordered', 'superset', 'subset']],
  ['ab', 'bacb', ['inOrder', 'superset']],
  ['aa', 'a', ['subset']],
  ['a', 'aa', ['inOrder', 'superset']],
  ['a', '', ['subset']],
  ['a', 'b', []],
])('expecting %j, the calls %j pass under %j', async (expected, actual, passing) => {
  const calls = (names) => [...names].map((name) => call(name));
  for (const mode of MODES) {
    for (const rule of ['exact', 'subset', 'ignore']) {
      const { score } = await verdictOf({ mode, arguments: rule }, calls(expected), calls(actual));
      expect([mode, rule, score]).toEqual([mode, rule, Number(passing.includes(mode))]);
    }
  }
});

test('partial arguments pass exactly when some pairing of the calls fits', () => {
  const args = fc.record({ x: fc.boolean(), y: fc.boolean() }, { requiredKeys: [] });
  const fits = (wanted, given) => Object.keys(wanted).every((key) => wanted[key] === given[key]);
  const canPair = ([first, ...rest], given) =>
    first === undefined || given.some((each, at) => fits(first, each) && canPair(rest, given.toSpliced(at, 1)));
  const property = fc.asyncProperty(fc.array(args, { maxLength: 4 }), fc.array(args), async (wanted, given) => {
    const [expected, actual] = [wanted, given].map((list) => list.map((each) => call('f', each)));
    const { score } = await verdictOf({ mode: 'superset', arguments: 'subset' }, expected, actual);
    expect(score).toBe(Number(canPair(wanted, given)));
  });
  const looseFirst = [
    [{}, { x: true }],
    [{ x: true }, { x: false }],
  ];
  return fc.assert(property, { seed: 1, numRuns: 300, examples: [looseFirst] });
});

test.each([
  [[call('a'), call('b')], [call('a')], 'Missing: b({}).'],
  [[call('a')], [call('a'), call('a')], 'Extra: a({}).'],
  [[call('a'), call('b')], [call('b'), call('a')], 'Out of order: b({}) should come after a({}).'],
  [[call('a', { to: [1] })], [call('a', { to: ['1'] })], 'a has "1" for arguments.to[0], where 1 is expected.'],
])('a reason names the call (%#)', async (expected, actual, reason) => {
  expect(await verdictOf({}, expected, actual)).toEqual({ score: 0, reason: expect.stringContaining(reason) });
});

test.each([
  [[call('a', { y: 2, x: 1 })]],
  ['[{"name": "a", "arguments": {"x": 1, "y": 2}}]'],
  [[{ type: 'function', function: call('a', '{"x":1,"y":2}') }]],
])('reads the expected calls %j', async (expected) => {
  expect(await verdictOf({}, expected, [call('a', { x: 1, y: 2 })])).toEqual({ score: 1 });
});

test.each([[['a']], [/^a/g], [(name) => name === 'a']])(
  'only %p leaves other tools out on both sides',
  async (only) => {
    expect(await verdictOf({ only }, [call('a'), call('b')], [call('c'), call('a')])).toEqual({ score: 1 });
    expect(await verdictOf({ only }, [call('a')], [call('c')])).toMatchObject({ score: 0 });
  },
);

test('skips a row with no expectation, and refuses arguments that it would not check', async () => {
  expect(skipped(await verdictOf({ expected: ({ metadata }) => metadata.calls }, 'text', []))).toBe(true);
  await expect(verdictOf({}, [{ name: 'a', payload: { x: 1 } }], [call('a')])).rejects.toThrow('has "payload"');
  await expect(verdictOf({}, ['a'], [{ name: 'a', order: 1 }])).rejects.toThrow(/recorded.*has "order"/);
  await expect(verdictOf({}, [{ name: 'a', args: [1], kwargs: { x: 1 } }], [])).rejects.toThrow('"args", "kwargs"');
  for (const options of [{ arguments: 'ignore' }, { only: ['b'] }]) {
    expect(await verdictOf(options, ['a'], [{ name: 'a', order: 1 }])).toEqual({ score: 1 });
  }
  expect(await verdictOf({}, ['a'], [{ name: 'a', id: 'c1', result: 'done' }])).toEqual({ score: 1 });
});

test.each([
  [(args) => ({ function: { name: 'refund' }, args })],
  [(args) => ({ functionCall: { name: 'refund', args }, thoughtSignature: 'x' })],
  [(args) => ({ id: 'c1', function: 'refund', arguments: args })],
  [(args) => ({ tool_id: 'c1', tool_name: 'refund', tool_kwargs: args })],
])('a wrapper or another name for a field loses no argument (%#)', async (written) => {
  const scoreFor = async (order) => (await verdictOf({}, [written({ order: 'A1' })], [written({ order })])).score;
  expect([await scoreFor('A1'), await scoreFor('B2')]).toEqual([1, 0]);
});

test('arguments are compared under whichever key either side has them', async () => {
  const keys = ['arguments', 'args', 'input', 'input_parameters', 'inputParameters', 'kwargs', 'parameters'];
  const refund = (key, order) => [{ type: 'tool_use', id: 'c1', name: 'refund', [key]: { order } }];
  for (const [expected, recorded] of keys.flatMap((one) => keys.map((other) => [one, other]))) {
    expect(await verdictOf({}, refund(expected, 'A1'), refund(recorded, 'A1'))).toEqual({ score: 1 });
    expect(await verdictOf({}, refund(expected, 'A1'), refund(recorded, 'B2'))).toMatchObject({ score: 0 });
  }
});
