import { afterEach, expect, jest, test } from '@jest/globals';
import { MockActivityEnvironment } from '@temporalio/testing';
import { Stalls } from '../../src/engine/row/stalls';

afterEach(() => void jest.useRealTimers());

test('an activity heartbeats as it starts only if its worker has just stalled', async () => {
  jest.useFakeTimers();
  const stalls = new Stalls();
  async function heartbeatsAtStart() {
    const activity = new MockActivityEnvironment({ heartbeatDetails: 2 });
    const heartbeats = [];
    activity.on('heartbeat', (details) => heartbeats.push(details));
    await activity.run(async () => stalls.heartbeatIfStalled());
    return heartbeats;
  }

  jest.advanceTimersByTime(30_000);
  expect(await heartbeatsAtStart()).toEqual([]);

  // In a stall, time passes and no timer fires.
  jest.setSystemTime(Date.now() + 12_000);
  expect(await heartbeatsAtStart()).toEqual([2]);

  jest.advanceTimersByTime(120_000);
  expect(await heartbeatsAtStart()).toEqual([]);
});
