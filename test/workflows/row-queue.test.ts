import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { withRange } from '../../src/workflows/pass-state';
import { RowQueue } from '../../src/workflows/row-queue';
import { describeWaits, noteFinish, noteWait } from '../../src/workflows/waits';
import { passOf } from './passes';

const SHORT = { historyLength: 10, continueAsNewSuggested: false };
const waitOf = (delayMs) => ({ reason: `${delayMs} ms`, delayMs, until: delayMs, isShared: true, tokens: 0 });

/** Starts every job that may start at that time. */
function startAll(queue, now, history = SHORT) {
  const jobs = [];
  while (queue.nextStartAt(now, history) <= now) jobs.push(queue.start(now));
  return jobs;
}
const indexes = (jobs) => jobs.map(({ index }) => index);

test('a small run gives each row a job, and a larger one shares spans among its places', () => {
  expect(indexes(startAll(new RowQueue(passOf(200)), 0))).toEqual([0, 1, 2, 3]);
  expect(indexes(startAll(new RowQueue(passOf(201, { batchSize: 1 })), 0))).toEqual([0, 1, 2, 3]);
  expect(startAll(new RowQueue(passOf(400)), 0).map(({ span }) => span.to)).toEqual([100, 200, 300, 400]);
});

test('spans together are allowed no more than the tokenBudget, and a halted pass starts nothing', () => {
  const allowances = startAll(new RowQueue(passOf(400, { tokenBudget: 2 })), 0).map((job) => job.tokenAllowance);
  expect(allowances).toEqual([1, 1]);
  expect(startAll(new RowQueue({ ...passOf(10), halted: 'so' }), 0)).toEqual([]);
});

describe('a segment', () => {
  const LONG = { historyLength: 4001, continueAsNewSuggested: false };

  test('starts one job however long its history is, and then ends with work left', () => {
    const queue = new RowQueue(passOf(10));
    expect(startAll(queue, 0, { ...SHORT, continueAsNewSuggested: true })).toHaveLength(1);
    expect(queue.hasWork()).toBe(true);
  });

  test('goes on beside a slow row, but not to the limit of a history', () => {
    const queue = new RowQueue(passOf(10));
    queue.start(0);
    expect(queue.nextStartAt(60_000, LONG)).toBe(60_000);
    expect(queue.nextStartAt(60_000, { ...LONG, historyLength: 9790 })).toBeUndefined();
  });
});

describe('rows that wait', () => {
  function afterWaits(count, delayMs) {
    const pass = passOf(20, { concurrency: count });
    const queue = new RowQueue(pass);
    for (const job of startAll(queue, 0)) {
      noteWait(pass, job.index, waitOf(delayMs + job.index), 0);
      queue.end(job, 0);
    }
    return { pass, queue };
  }

  test('give their places to others, and go first once they are due', () => {
    const { pass, queue } = afterWaits(4, 29_500);
    const others = startAll(queue, 0);
    expect(indexes(others)).toEqual([4, 5, 6, 7]);
    expect(describeWaits(pass)).toEqual({ rows: 4, reason: '29503 ms', until: '1970-01-01T00:00:29.503Z' });
    for (const job of others) queue.end(job, 30_000);
    expect(indexes(startAll(queue, 30_000))).toEqual([0, 1, 2, 3]);
  });

  test('pause the run when there are five, until a probe gets through', () => {
    const { pass, queue } = afterWaits(5, 60_000);
    expect(queue.nextStartAt(0, SHORT)).toBe(1000);
    const [probe, ...others] = startAll(queue, 1000);
    expect([probe.index, others]).toEqual([19, []]);

    // A call from before the pause proves nothing.
    noteFinish(pass, 0, true, 1100);
    expect(startAll(queue, 1100)).toEqual([]);
    noteFinish(pass, probe.startedAt, true, 1200);
    queue.end(probe, 1200);
    expect(indexes(startAll(queue, 1200))).toEqual([5, 6, 7, 8, 9]);
  });
});

test('whatever becomes of its jobs, each row is finished once and concurrency is kept', () => {
  const fates = fc.array(fc.tuple(fc.constantFrom('ends', 'waits', 'dies', 'releases'), fc.nat(50)), { size: 'large' });
  const property = fc.property(fc.nat(600), fc.integer({ min: 1, max: 9 }), fates, (total, concurrency, script) => {
    const pass = passOf(total, { concurrency });
    const queue = new RowQueue(pass);
    const finished = [];
    let mostJobs = 0;
    for (let now = 0, turn = 0; queue.hasWork() || queue.jobs.size > 0; now += 100, turn++) {
      if (queue.jobs.size === 0) now = queue.nextStartAt(now, SHORT);
      startAll(queue, now);
      mostJobs = Math.max(mostJobs, queue.jobs.size);
      const [fate, number] = script[turn] ?? ['ends', 50];
      const job = [...queue.jobs][number % queue.jobs.size];
      const { from, to } = job.span ?? { from: job.index, to: job.index + 1 };
      const next = Math.min(from + 1 + number, to);

      if (fate === 'releases') {
        queue.release(from, next);
        continue;
      }
      if (fate === 'dies') queue.requeue({ from, to });
      else if (fate === 'waits' && job.span === undefined) noteWait(pass, from, waitOf(number * 1000), now);
      else {
        for (let index = from; index < next; index++) finished.push(index);
        pass.todo = withRange(pass.todo, { from: next, to });
        noteFinish(pass, job.startedAt, true, now);
      }
      queue.end(job, now);
    }
    expect(mostJobs).toBeLessThanOrEqual(concurrency);
    expect(finished.sort((a, b) => a - b)).toEqual(Array.from({ length: total }, (_, index) => index));
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
