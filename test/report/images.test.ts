import { expect, test } from '@jest/globals';
import { compareRuns } from '../../src/analysis/compare-runs';
import { rankRuns } from '../../src/analysis/leaderboard';
import { comparisonPage } from '../../src/report/html/comparison';
import { leaderboardPage } from '../../src/report/html/leaderboard';
import { storedRun } from '../support/stored-runs';

const png = (data) => `data:image/png;base64,${data}`;
const part = (url) => ({ type: 'image_url', image_url: { url } });
const sourcesIn = (html) => [...html.matchAll(/<img src="([^"]*)"/g)].map(([, source]) => source);

/** Two runs of one row, which the second fails. */
const runsOf = (row, outputs = ['a', 'b']) =>
  Promise.all(outputs.map((output, at) => storedRun([{ ...row, output, scores: [1 - at] }], { params: { at } })));

testPage('a comparison', async (runs) => {
  const { comparison, readChanges } = await compareRuns(...runs);
  return comparisonPage([{ comparison, changes: await readChanges(), slicings: [] }]);
});
testPage('a leaderboard', async (runs) => leaderboardPage({ board: await rankRuns(runs) }));

function testPage(name, pageOf) {
  test(`${name} shows the images of the input, the expected output and each output`, async () => {
    const row = { input: [{ type: 'text', text: 'Draw it again.' }, part(png('ASKED'))], expectedOutput: png('RIGHT') };
    const html = await pageOf(await runsOf(row, [png('FIRST'), { drawing: png('SECOND') }]));
    expect(sourcesIn(html).sort()).toEqual(['ASKED', 'FIRST', 'RIGHT', 'SECOND'].map(png));
    expect(html).not.toMatch(/>data:image/);
    expect(html).toContain('<span>Draw it again. [image 1]</span>');
  });

  test(`${name} holds no image that is from outside, can run a script or is too large`, async () => {
    const urls = ['https://example.com/a.png', 'data:image/svg+xml;base64,AAAA', png('A'.repeat(6 * 2 ** 20))];
    const html = await pageOf(await runsOf({ input: urls.map(part) }));
    expect(sourcesIn(html)).toEqual([]);
    expect(html).toMatch(/Image 1: <a href="https:.*Image 2: its format is not shown.*Image 3: this page has no room/s);
    expect(html.length).toBeLessThan(2 ** 20);
  });
}
