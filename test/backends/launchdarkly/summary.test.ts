import { expect, test } from '@jest/globals';
import { judgeSummary, serviceSummary } from '../../../src/backends/launchdarkly/summary';

/** A local summary of ten rows. */
const local = (rows, ...scorers) => ({
  rows: { total: 10, skipped: 0, ...rows },
  scorers: scorers.map((scorer, at) => ({ name: `s${at}`, kind: 'scorer', skipped: 0, minPassRate: 1, ...scorer })),
});
const counts = (passed, rest = { failed: 10 - passed }) => ({ statusCounts: { total: 10, passed, ...rest } });
const judged = (body, summary) => judgeSummary(serviceSummary.parse(body), summary);

test.each([
  [6, 's0: LaunchDarkly counts 6 of 10 rows as passed, under minPassRate 0.7'],
  [7, undefined],
  [8, undefined],
])("the service's %i passes decide against a minPassRate of 0.7", (passed, reason) => {
  const summary = local({ passed: 7 }, { passRate: 0.7, minPassRate: 0.7 });
  const byCriterion = { ...counts(0), criterionSummaries: [{ criterionType: 's0', passed }] };
  for (const body of [counts(passed), byCriterion]) expect(judged(body, summary).reason).toBe(reason);
});

test('with counts of whole rows only, scorers that fail different rows each keep their own rate', () => {
  const gate = { passRate: 0.7, minPassRate: 0.7 };
  expect([4, 3].map((passed) => judged(counts(passed), local({ passed: 4 }, gate, gate)).passed)).toEqual([
    true,
    false,
  ]);
});

test('skips, which the service counts as errors, are not held against a scorer', () => {
  const summary = local({ passed: 10 }, { passRate: 1 }, { passRate: 1, skipped: 4 });
  expect([6, 5].map((passed) => judged(counts(passed, { error: 10 - passed }), summary).passed)).toEqual([true, false]);
});

test('with no scorer, an error misses the gate', () => {
  const summary = local({ passed: 10 }, { kind: 'metric' });
  expect([10, 9].map((passed) => judged(counts(passed, { error: 10 - passed }), summary).passed)).toEqual([
    true,
    false,
  ]);
});

test.each([
  ['counts at the top', { total: 10, passed: 10 }, { finished: true, passed: true }],
  ['longer names', { total_rows: 10, passed_rows: 10 }, { finished: true, passed: true }],
  ['an empty body', undefined, { finished: false, reason: expect.stringMatching(/^10 of 10 rows are still pending/) }],
  ['counts that do not add up', counts(7, {}), { finished: false, reason: expect.stringMatching(/^3 of 10/) }],
  ['another total', { total: 1, passed: 1 }, { passed: false, reason: expect.stringContaining('but the run has 10') }],
])('it reads %s', (_, body, expected) => {
  expect(judged(body, local({ passed: 10 }))).toMatchObject(expected);
});
