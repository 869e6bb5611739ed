import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import timers from 'node:timers/promises';
import { Pacer } from '../../src/engine/row/pacer';

const { signal } = new AbortController();
let now;

// A clock that only sleeping moves.
beforeEach(() => {
  now = 1_000_000;
  jest.spyOn(Date, 'now').mockImplementation(() => now);
  jest.spyOn(timers, 'setTimeout').mockImplementation(async (millis) => void (now += Math.ceil(millis)));
});

afterEach(() => jest.restoreAllMocks());

/** Offers calls at once, of which the provider refuses all but `accepted`, and asks for a second's pause. */
async function afterBurst(offered, accepted) {
  const pacer = new Pacer();
  const stretches = [];
  while (stretches.length < offered) stretches.push(await pacer.admit(signal));
  for (const stretch of stretches.slice(accepted)) pacer.refused(stretch, 1000);
  return pacer;
}

async function millisFor(pacer, calls) {
  const startedAt = now;
  for (let call = 0; call < calls; call++) await pacer.admit(signal);
  return now - startedAt;
}

test('calls go unpaced until one is refused', async () => {
  expect(await millisFor(new Pacer(), 1000)).toBe(0);
});

test('after a 429 they pause as it asks, and then go at the rate that was accepted', async () => {
  const pacer = await afterBurst(50, 10);
  expect(await millisFor(pacer, 1)).toBe(1000);
  expect((await millisFor(pacer, 10)) / 1000).toBeCloseTo(1, 1);
});

test('a few refusals only pause the calls, unless more follow soon', async () => {
  const pacer = await afterBurst(100, 96);
  expect(await millisFor(pacer, 99)).toBe(1000);
  pacer.refused(await pacer.admit(signal), 1000);
  expect(await millisFor(pacer, 100)).toBeGreaterThan(1900);
});

test('when none was accepted, they go on at half the rate that was offered', async () => {
  const pacer = await afterBurst(40, 0);
  await pacer.admit(signal);
  expect((await millisFor(pacer, 20)) / 1000).toBeCloseTo(1, 1);
});

test('the rate grows while nothing is refused, and after a minute there is no limit', async () => {
  const pacer = await afterBurst(50, 10);
  await pacer.admit(signal);
  now += 20_000;
  const millis = await millisFor(pacer, 30);
  expect(millis).toBeGreaterThan(0);
  expect(millis).toBeLessThan(500);
  now += 41_000;
  expect(await millisFor(pacer, 1000)).toBe(0);
});

test('an abort ends the wait for a turn', async () => {
  jest.restoreAllMocks();
  const pacer = new Pacer();
  pacer.refused(await pacer.admit(signal), 60_000);
  await expect(pacer.admit(AbortSignal.abort())).rejects.toMatchObject({ name: 'AbortError' });
});
