import { describe, expect, test } from '@jest/globals';
import { inputTokens, latency, metric, outputTokens, scorer, skip, toolCalls } from '../../src/scorers';
import { run, skipped } from './helpers';

const returning = (make, value) =>
  run(
    make('mine', async () => value),
    { output: 'x' },
  );

describe('scorer', () => {
  test.each([
    [true, { score: 1 }],
    [false, { score: 0 }],
    [0.25, { score: 0.25 }],
    [
      { score: false, reason: 'Too long' },
      { score: 0, reason: 'Too long' },
    ],
    [skip('No log'), { skipped: true, reason: 'No log' }],
  ])('takes %j', async (value, verdict) => {
    expect(await returning(scorer, value)).toEqual(verdict);
  });

  test.each([
    [NaN, 'NaN'],
    [1.01, '1.01'],
    [-0.1, '-0.1'],
    [{ score: Infinity }, 'Infinity'],
    [undefined, 'undefined'],
    [null, 'null'],
    ['private text', 'a string'],
    [{ pass: true }, 'an object'],
    [{ score: '1' }, 'a score that is a string'],
    [{ score: 1, reason: {} }, 'a reason that is an object'],
  ])('refuses %p', async (value, what) => {
    await expect(returning(scorer, value)).rejects.toMatchObject({
      type: 'InvalidScore',
      message: expect.stringContaining(`The scorer 'mine' returned ${what}. It must`),
    });
  });

  test('has the defaults of the design, and takes options', () => {
    const plain = scorer('mine', () => true);
    expect([plain.name, { ...plain }]).toMatchObject([
      'mine',
      { kind: 'scorer', version: '1', threshold: 1, direction: 'higher', needsExpectedOutput: false },
    ]);
    const options = { threshold: 0, minPassRate: 0, version: 2 };
    expect({ ...scorer('mine', () => true, options) }).toMatchObject({ ...options, version: '2' });
  });

  test('skips a row without the expected output that it needs', async () => {
    const needy = scorer('mine', () => true, { needsExpectedOutput: true });
    expect(skipped(await run(needy, { output: 'x' }))).toBe(true);
  });

  test.each([
    [() => scorer(' ', () => 1), 'name: must be 1 to 128 characters'],
    [() => scorer('mine'), 'fn: must be a function'],
    [() => scorer('mine', () => 1, { minPassRate: 90 }), /scorer 'mine': minPassRate: .*<=1 \(got 90\)/],
    [() => scorer('mine', () => 1, { treshold: 1 }), 'Unrecognized key: "treshold"'],
    [() => metric('mine', () => 1, { threshold: 1 }), 'Unrecognized key: "threshold"'],
  ])('refuses bad arguments (%#)', (make, message) => {
    expect(make).toThrow(message);
  });
});

describe('metrics', () => {
  test('take any finite number, and nothing else', async () => {
    expect(await returning(metric, -1200.5)).toEqual({ score: -1200.5 });
    for (const value of [Infinity, NaN, true])
      await expect(returning(metric, value)).rejects.toThrow('a finite number');
  });

  test('read the trace', async () => {
    const trace = { latencyMs: 120, usage: { inputTokens: 30, outputTokens: 0 }, toolCalls: [{ name: 'a' }] };
    const read = async (one) => [one.name, one.kind, one.direction, (await run(one, { trace })).score];
    expect(await Promise.all([latency(), inputTokens(), outputTokens(), toolCalls()].map(read))).toEqual([
      ['latency', 'metric', 'lower', 120],
      ['input-tokens', 'metric', 'lower', 30],
      ['output-tokens', 'metric', 'lower', 0],
      ['tool-calls', 'metric', 'neutral', 1],
    ]);
  });

  test('skip tokens that were not recorded', async () => {
    for (const one of [inputTokens(), outputTokens()]) expect(skipped(await run(one, {}))).toBe(true);
  });
});
