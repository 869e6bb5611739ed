import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { surveyRows } from '../../src/analysis/annotated-rows';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { annotatedRuns } from '../support/annotations';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { SCRIPT } from '../support/hostile-text';
import { storedWindow } from '../support/stored-windows';

const TOKEN = 'a-token-for-review';
const { store, judgedRun, annotate } = annotatedRuns();
let server, guarded;
beforeAll(async () => {
  server = await listen(dashboard(store()), { port: 0 });
  guarded = await listen(dashboard(store()), { port: 0, token: TOKEN });
});
afterAll(() => Promise.all([server.close(), guarded.close()]));

const pageText = async (path) => (await fetch(server.url + path)).text();

test("only the dashboard's own pages, with any token, may post an annotation", async () => {
  const run = await judgedRun([1]);
  const subject = /data-subject="([^"]*)"/.exec(await pageText(`/review?run=${run.name}`))[1];
  const annotation = { ...JSON.parse(subject.replaceAll('&quot;', '"')), scorer: 'right', value: 'pass' };
  const post = async (headers, change = {}, { url } = server) => {
    const body = JSON.stringify({ ...annotation, ...change });
    const all = { 'content-type': 'application/json', ...headers };
    return (await fetch(`${url}/review/annotation`, { method: 'POST', headers: all, body })).status;
  };
  const bearer = { authorization: `Bearer ${TOKEN}` };

  expect(await post({ 'sec-fetch-site': 'cross-site' })).toBe(403);
  expect(await post({ 'sec-fetch-site': 'same-site', origin: guarded.url })).toBe(403);
  expect(await post({ origin: guarded.url })).toBe(403);
  expect(await post({ origin: 'null' })).toBe(403);
  expect(await post({ 'content-type': 'text/plain' })).toBe(403);
  expect(await post({}, {}, guarded)).toBe(401);
  expect(await post({ ...bearer, origin: server.url }, {}, guarded)).toBe(403);
  for (const change of [{ value: 'maybe' }, { scorer: 'other' }, { contentHash: 'stale' }])
    expect(await post({}, change)).toBe(400);
  expect(await post({}, { index: 1 })).toBe(404);
  expect(await post({}, { note: 'x'.repeat(200_000) })).toBe(413);
  expect(await run.annotations()).toEqual([]);

  expect(await post({ ...bearer, origin: guarded.url }, {}, guarded)).toBe(200);
  expect(await run.annotations()).toMatchObject([{ id: 'r0', value: 'pass' }]);
});

test("a finished run's page is made again when an annotation comes", async () => {
  const run = await judgedRun([1, 0]);
  const address = `${server.url}/run?id=${run.name}`;
  const headers = { 'if-none-match': (await fetch(address)).headers.get('etag') };
  expect((await fetch(address, { headers })).status).toBe(304);
  await annotate(run, [['r0', 'fail']]);
  expect(await (await fetch(address, { headers })).text()).toContain('right against people');
});

describeWithBrowser('the review page', () => {
  let browser, page;
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await newPage(browser, { httpCredentials: { username: '', password: TOKEN } });
  });
  afterAll(() => browser.close());

  const shown = () => page.locator('#review-row [data-part=input]').innerText();
  /** Presses a key, and waits until the page has counted it and is ready for the next. */
  async function press(key, count) {
    await page.keyboard.press(key);
    await page.locator(`body:has(#review-count:text-is("${count}")) #review-row:not([aria-busy]) > *`).waitFor();
  }

  test('goes through a run blind, in its random order, with notes and undo, and goes on where it stopped', async () => {
    const rows = [1, 0, 1, 0, 1].map((score) => ({ output: SCRIPT, scores: [score], reason: 'Said the judge.' }));
    const run = await judgedRun(rows, { spec: { rubrics: { right: 'The answer is <right>.' } } });
    const order = (await surveyRows(run, 'right', 5)).upcoming;
    const ids = order.map((index) => `r${index}`);
    await page.goto(`${guarded.url}/run?id=${run.name}`);
    await page.getByText('Annotate rows').click();
    await page.getByText('The answer is <right>.').waitFor();
    expect(await page.content()).not.toContain('Said the judge');
    expect(await page.locator('#review-row').innerHTML()).not.toMatch(/passed|failed|Scores/);
    expect(await shown()).toBe(`q${order[0]}`);

    await press('p', 1);
    await page.keyboard.type('nfull of puff\n');
    await press('p', 2);
    await press('u', 1);
    expect([await shown(), await page.getByLabel('Note').inputValue()]).toEqual([`q${order[1]}`, 'full of puff']);
    await press('f', 2);
    await page.reload();
    expect(await shown()).toBe(`q${order[2]}`);

    // The next row is annotated elsewhere in the meantime.
    await annotate(run, [[ids[3], 'pass']]);
    await page.getByLabel('Your name').fill('made-up');
    await page.keyboard.press('Enter');
    await press('f', 4);
    expect(await shown()).toBe(`q${order[4]}`);
    expect(await page.evaluate('window.ran')).toBeUndefined();
    await press('p', 5);
    await page.getByText('Nothing is left to annotate.').waitFor();
    await page.waitForLoadState();
    await press('u', 4);

    const byId = new Map((await run.annotations()).map(({ id, value, note, author }) => [id, { value, note, author }]));
    expect(ids.map((id) => byId.get(id))).toEqual([
      { value: 'pass' },
      { value: 'fail', note: 'full of puff' },
      { value: 'fail', author: 'made-up' },
      { value: 'pass' },
      undefined,
    ]);
  });

  test("offers a monitor's traces once each, across its windows", async () => {
    const trace = (id, score) => ({ id, input: id, scores: [score] });
    await storedWindow(store(), 'watch', [0, 60_000], [trace('old', 1)], { scorers: [{ version: '0' }] });
    await storedWindow(store(), 'watch', [60_000, 120_000], [trace('a', 1), trace('b', 0)]);
    await storedWindow(store(), 'watch', [90_000, 150_000], [trace('b', 0), trace('c', 1), trace('d', 'error')]);
    await page.goto(`${server.url}/monitors/watch?range=all`);
    await page.getByText('Annotate the traces').click();
    await page.waitForURL(/review/);
    const offered = [];
    for (const count of [1, 2, 3]) {
      offered.push(await shown());
      await press('p', count);
    }
    expect(offered.sort()).toEqual(['a', 'b', 'c']);
    await page.getByText('Compare with the judge').click();
    expect(await page.getByRole('row', { name: 'People pass' }).innerText()).toMatch(/2\s+1$/);
  });
});
