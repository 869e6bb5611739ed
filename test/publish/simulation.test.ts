import { expect, test } from '@jest/globals';
import { applyWindow } from '../../src/analysis/alert-rules';
import { NO_ALERTS } from '../../src/publish/alert';
import { wilson } from '../../src/stats/interval';
import { seededRandom } from '../support/random';

const WINDOWS = 20_000;
const FLOOR = 0.85;
const summary = { status: 'completed', rows: { total: 0 }, scorers: [], errors: [] };

/** The findings of windows in which each of `traces` passes with this chance. */
function simulate(chance, traces) {
  const random = seededRandom(`${chance} ${traces}`);
  return Array.from({ length: WINDOWS }, (_, minute) => {
    let passed = 0;
    for (let trace = 0; trace < traces; trace++) if (random() < chance) passed++;
    const [from, to] = [minute, minute + 1].map((time) => new Date(time * 60_000).toISOString());
    const record = { ref: 'r', spec: { window: { from, to, sampled: traces } } };
    const latest = { passRate: passed / traces, ci95: wilson(passed, traces), traces };
    return { window: { record, summary }, floors: [{ scorer: 'polite', minPassRate: FLOOR, latest }] };
  });
}

const shareOf = (windows, holds) => windows.filter(holds).length / WINDOWS;
const raises = (findings) => applyWindow(NO_ALERTS, findings).changes.length > 0;
const isUnderFloor = ({ floors: [{ latest }] }) => latest.passRate < FLOOR;

// The expected shares are sums of the binomial distribution. A simulated one lies within four standard errors.
test.each([
  ['a healthy 0.90 is under the floor by chance', 0.9, 50, isUnderFloor, 0.1221],
  ['but next to never raises an alert', 0.9, 50, raises, 0.001],
  ['a fall to 0.70 is caught in 50 traces', 0.7, 50, raises, 0.7771],
  ['and nearly always in 100', 0.7, 100, raises, 0.9712],
])('%s', (_, chance, traces, holds, expected) => {
  const standardError = Math.sqrt((expected * (1 - expected)) / WINDOWS);
  expect(Math.abs(shareOf(simulate(chance, traces), holds) - expected)).toBeLessThan(4 * standardError);
});

test('alerts alternate with recoveries, and a lasting fall seldom seems to end', () => {
  const windows = simulate(0.7, 50);
  let state = NO_ALERTS;
  const changes = windows.flatMap((findings) => {
    const next = applyWindow(state, findings);
    state = next.state;
    return next.changes.map(({ change }) => change);
  });
  expect(changes).toEqual(changes.map((_, position) => (position % 2 === 0 ? 'raised' : 'recovered')));
  // A rate of 0.70 reaches the floor in 0.7% of windows. One that ended with each window of no breach would in 17%.
  expect(changes.length / 2 / WINDOWS).toBeCloseTo(0.0072, 2);
});
