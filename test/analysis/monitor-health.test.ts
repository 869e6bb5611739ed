import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { healthOf } from '../../src/analysis/monitor-health';
import { unscoredTime } from '../../src/analysis/unscored-time';
import { resultOf } from '../../src/analysis/window-result';
import { judged, verdictOf } from '../../src/runs/verdict';

const HOUR = 3_600_000;
const iso = (hours) => new Date(hours * HOUR).toISOString();

function windowOf(end, { from = end - 1, status = 'completed', total = 4, ...scorer } = {}) {
  const scorers = [
    { name: 'polite', kind: 'judge', scored: total, errors: 0, skipped: 0, passRate: 1, minPassRate: 0.7, ...scorer },
  ];
  const record = { status, spec: { window: { from: iso(from), to: iso(end), seen: 4 } } };
  const rows = { total, persisted: total, pending: 0, error: 0 };
  return { record, summary: { status, rows, scorers, errors: [], window: record.spec.window } };
}

const ACTIVE = { every: HOUR, lag: 0, paused: false, taskQueue: 'evals', hasWorker: true };

test.each([
  ['Healthy', 'met every gate', {}],
  ['Healthy', 'met every gate', { windows: [windowOf(11, { status: 'running' }), windowOf(10)], now: 11.1 }],
  ['Healthy', 'polite skipped every trace', { windows: [windowOf(10, { scored: 0, passRate: null })] }],
  ['Missing a gate', 'pass rate 0.5', { windows: [windowOf(10, { passRate: 0.5, total: 40 })] }],
  ['Too few traces to tell', 'polite passed 50% of 4 traces', { windows: [windowOf(10, { passRate: 0.5 })] }],
  ['Not yet recovered', 'of 4 traces', { windows: [windowOf(10, { passRate: 0.5 })], isAlerting: true }],
  ['Failing', 'failed on half', { windows: [windowOf(10, { scored: 0, errors: 4, passRate: 0, minPassRate: 0 })] }],
  ['Failing', 'The last 2 windows failed', { windows: [10, 9].map((end) => windowOf(end, { status: 'failed' })) }],
  ['No traces', 'left out the 4 traces', { windows: [windowOf(10, { total: 0 })] }],
  ['Cancelled', 'was cancelled', { windows: [windowOf(10, { status: 'cancelled' })] }],
  ['No worker', '"evals"', { schedule: { ...ACTIVE, hasWorker: false } }],
  ['No recent window', 'should have ended by now', { now: 11.2 }],
  ['No recent window', 'should have ended by now', { now: 11.2, schedule: 'unknown' }],
  ['No recent window', 'still running', { windows: [windowOf(11, { status: 'running' }), windowOf(10)], now: 11.2 }],
  ['Waiting for its first window', 'started live-1', { windows: [], schedule: { ...ACTIVE, lastRunId: 'live-1' } }],
])('%s: %s', (title, reason, { now = 10.5, ...facts }) => {
  const health = healthOf({ key: 'live', schedule: ACTIVE, windows: [windowOf(10)], now: now * HOUR, ...facts });
  expect([health.title, health.reasons.join(' ')]).toEqual([title, expect.stringContaining(reason)]);
});

test.each([
  [4, 'Too few traces to tell'],
  [40, 'Missed a gate'],
])("with half of %i traces passing, a window's page and its monitor both say: %s", (total, title) => {
  const { summary } = windowOf(10, { passRate: 0.5, total });
  expect([verdictOf(summary).title, resultOf(summary).title, judged(summary).passed]).toEqual([title, title, false]);
});

test('an hour between the first window and the last is unscored exactly when no good window covers it', () => {
  const window = fc.tuple(fc.nat(20), fc.integer({ min: 1, max: 5 }), fc.constantFrom('completed', 'failed'));
  const property = fc.property(fc.array(window, { minLength: 1 }), (windows) => {
    const stretches = unscoredTime(windows.map(([from, length, status]) => windowOf(from + length, { from, status })));
    for (let hour = 0; hour < 25; hour++) {
      const isInside = windows.some(([from]) => from <= hour) && windows.some(([from, length]) => hour < from + length);
      const isScored = windows.some(
        ([from, length, status]) => status === 'completed' && from <= hour && hour < from + length,
      );
      const holding = stretches.filter(({ from, to }) => from <= hour * HOUR && hour * HOUR < to);
      expect(holding).toHaveLength(isInside && !isScored ? 1 : 0);
    }
  });
  fc.assert(property, { seed: 14 });
});
