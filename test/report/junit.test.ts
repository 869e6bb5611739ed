import { expect, test } from '@jest/globals';
import { junit } from '../../src/report/junit';
import { storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

const GITLAB_LIMIT = 30_000_000;
// XML takes five bytes for each ampersand, so a limit that counted characters would be passed.
const LONG = '&'.repeat(2000);

/** A run of a real failed row and a real passed row, each many times over. The failed ones come last. */
async function largeRun({ passed, failed, idPrefix = 'r' }) {
  const run = await storedRun([1, { input: LONG, output: LONG, expectedOutput: LONG, scores: [0] }]);
  const [passing, failing] = await collect(run.rows());
  const total = passed + failed;
  return {
    ...run,
    summary: { ...run.summary, rows: { ...run.summary.rows, total, passed, failed } },
    async *rows() {
      for (let index = 0; index < total; index++)
        yield { ...(index < passed ? passing : failing), id: idPrefix + index };
    },
  };
}

const xmlOf = async (...runs) => (await collect(junit(runs))).join('');
const count = (xml, text) => xml.split(text).length - 1;

test('failures lose their detail before any case is left out', async () => {
  const xml = await xmlOf(await largeRun({ passed: 10, failed: 1100 }));
  expect(Buffer.byteLength(xml)).toBeLessThan(GITLAB_LIMIT);
  expect([count(xml, '<testcase '), count(xml, '<failure '), count(xml, 'left out')]).toEqual([1110, 1100, 0]);
});

test('the runs of a file share its 30 MB, keep their failures and counts, and say what is left out', async () => {
  const run = await largeRun({ passed: 15_000, failed: 3, idPrefix: '&'.repeat(200) });
  const xml = await xmlOf(run, run);
  expect(Buffer.byteLength(xml)).toBeLessThan(GITLAB_LIMIT);
  expect(count(xml, 'tests="15003" failures="3" errors="0" skipped="0" time="300.060"')).toBe(2);
  expect([count(xml, '<failure '), count(xml, 'expected: ')]).toEqual([6, 6]);
  const leftOut = [...xml.matchAll(/([\d,]+) rows left out/g)].map(([, rows]) => Number(rows.replace(',', '')));
  expect(leftOut[0] + leftOut[1] + count(xml, '<testcase ')).toBe(2 * 15_003);
});

test('a metric over its limit is a case of its own, also beside rows that may fail', async () => {
  const scorers = [{ minPassRate: 0.5 }, { name: 'size', kind: 'metric', maxMean: 5 }];
  const xml = await xmlOf(await storedRun([{ scores: [1, 9] }, { scores: [0, 9] }], { scorers }));
  expect(xml).toContain('<failure message="size: mean 9 is over maxMean 5">');
});
