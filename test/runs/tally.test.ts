import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { missedGates } from '../../src/runs/gates';
import { scoreSlot } from '../../src/runs/result';
import { headsOfSlots } from '../../src/runs/row-head';
import { Tally } from '../../src/runs/tally';

const scorers = [
  { name: 'a', kind: 'scorer', version: '1', threshold: 1 },
  { name: 'b', kind: 'judge', version: '1', threshold: 0.5, minPassRate: 0.5 },
  { name: 'm', kind: 'metric', version: '1', threshold: 1 },
];
const outcome = fc.constantFrom(0, 0.5, 1, 1, 1, 'skipped', 'error', 'retrying', undefined);
const row = fc.record({
  task: fc.constantFrom(1, 1, 1, 1, 'error', 'retrying', undefined),
  scores: fc.tuple(outcome, outcome, outcome),
});

function head(slot, value) {
  const isScore = typeof value === 'number';
  const usage = { inputTokens: 1, outputTokens: 0 };
  return [slot, { slot, state: isScore ? 'done' : value, score: isScore ? value : null, cause: 'x', pass: 1, usage }];
}

function totalsOf(rows, config = scorers) {
  const tally = new Tally(config);
  const headOf = headsOfSlots(config);
  rows.forEach(({ task, scores }, index) => {
    if (task === undefined) return;
    const scored =
      task === 1
        ? config.flatMap((scorer, position) =>
            scores[position] === undefined ? [] : [head(scoreSlot(scorer), scores[position])],
          )
        : [];
    tally.add(headOf(index, new Map([head('task', task), ...scored])));
  });
  return tally.totals(rows.length);
}

const check = (property) =>
  fc.assert(fc.property(fc.array(row, { minLength: 1, maxLength: 30 }), property), { seed: 7, numRuns: 300 });

test('the five statuses add up to the total, and only a real score counts as persisted', () => {
  check((rows) => {
    const { total, persisted, ...statuses } = totalsOf(rows).rows;
    expect(Object.values(statuses).reduce((sum, count) => sum + count)).toBe(total);
    expect(Math.min(...Object.values(statuses))).toBeGreaterThanOrEqual(0);
    expect(persisted).toBe(
      rows.filter(({ task, scores: [a, b] }) => task === 1 && [a, b].some(Number.isFinite)).length,
    );
  });
});

test('a pass rate is passed rows over all rows that were not skipped', () => {
  check((rows) => {
    const counted = rows.filter(({ task, scores }) => task !== 1 || scores[1] !== 'skipped');
    const passed = counted.filter(({ task, scores }) => task === 1 && scores[1] >= 0.5);
    expect(totalsOf(rows).scorers[1].passRate).toBe(counted.length === 0 ? null : passed.length / counted.length);
  });
});

test('a metric changes neither a row nor a gate', () => {
  check((rows) => {
    const [withMetric, without] = [totalsOf(rows), totalsOf(rows, scorers.slice(0, 2))];
    expect([withMetric.rows, missedGates(withMetric)]).toEqual([without.rows, missedGates(without)]);
  });
});

test.each([
  [[1, 0, 0, 0], ['b: pass rate 0.25 is under minPassRate 0.5']],
  [[1, 0.5, 0, 'error'], []],
  [[1, 1, 1, 0], []],
  [[1, 1, 1, undefined], ['1 of 4 rows is pending']],
  [['skipped'], ['b skipped every row']],
])('the scores %j miss %j', (scores, missed) => {
  expect(missedGates(totalsOf(scores.map((score) => ({ task: 1, scores: [1, score, 0] }))))).toEqual(missed);
});
