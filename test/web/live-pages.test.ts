import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { annotatedRuns } from '../support/annotations';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { bundleOf, repeated } from '../support/stored-runs';
import { storedWindow } from '../support/stored-windows';

const { store, judgedRun } = annotatedRuns();

describeWithBrowser("a reader's place", () => {
  let server, browser, page;
  const problems = [];
  beforeAll(async () => {
    [server, browser] = await Promise.all([listen(dashboard(store()), { port: 0 }), launchBrowser()]);
    page = await newPage(browser);
    page.on('pageerror', (error) => problems.push(error.message));
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser.close(), server.close()]));

  const open = (path) => page.goto(server.url + path);
  const isInSight = (selector) =>
    page.waitForFunction((selector) => {
      const top = document.querySelector(selector)?.getBoundingClientRect().top;
      return top >= 0 && top < innerHeight;
    }, selector);

  test('an open trace stays where it is on the screen, as newer ones push it down and off the page', async () => {
    const traces = (name, length) =>
      Array.from({ length }, (_, at) => ({ id: `${name}${at}`, output: 'A line.\n'.repeat(100), scores: [1] }));
    await storedWindow(store(), 'busy', [0, 60_000], traces('a', 20));
    await open('/monitors/busy?range=all');
    await page.locator('#trace-a10 summary').click();
    const text = page.locator('#trace-a10 [data-part=output]');
    await text.evaluate((node) => (node.scrollTop = 200));
    const place = () => text.evaluate((node) => [Math.round(node.getBoundingClientRect().top / 3), node.scrollTop]);
    const before = await place();

    for (const [minute, name, length] of [
      [1, 'b', 5],
      [2, 'c', 25],
    ]) {
      await storedWindow(store(), 'busy', [minute * 60_000, (minute + 1) * 60_000], traces(name, length));
      await page.locator(`#trace-${name}0`).waitFor();
      const [top, scrollTop] = await place();
      expect([Math.abs(top - before[0]) <= 1, scrollTop, await text.isVisible()]).toEqual([true, 200, true]);
    }
  });

  test('Enter, just after typing, goes to a row that the search found', async () => {
    await open(`/run?id=${(await judgedRun([1, 1, { input: 'ducks', scores: [1] }])).name}`);
    await page.getByRole('searchbox').evaluate((box) => {
      box.focus();
      box.value = 'ducks';
      box.dispatchEvent(new Event('input', { bubbles: true }));
      box.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
    });
    expect(await page.locator('summary:focus code').innerText()).toBe('r2');
  });

  const BOTH = [
    ['the dashboard', async (rows) => `${server.url}/run?id=${(await judgedRun(rows)).name}&`],
    ['a report', async (rows) => `${pathToFileURL(join(await bundleOf(rows), 'report.html')).href}#`],
  ];

  test.each(BOTH)('%s shows a filter by a cause that no row has, and clears it', async (_, addressOf) => {
    await page.goto(`${await addressOf([1, 1])}cause=HTTP+500+in+the+task`);
    const filter = page.getByLabel('Cause of error');
    expect([await filter.isVisible(), await filter.inputValue()]).toEqual([true, 'HTTP 500 in the task']);
    await filter.selectOption('');
    await page.locator('#row-1').waitFor();
  });

  test.each(BOTH)('%s opens a linked row on a later page, also among those of a filter', async (_, addressOf) => {
    const address = await addressOf(repeated([60, 1], [70, 0]));
    for (const [view, range] of [
      ['open=120', 'Showing 101–130 of 130'],
      ['status=failed&open=120', 'Showing 51–70 of 70'],
    ]) {
      await page.goto('about:blank');
      await page.goto(address + view);
      await isInSight('#row-120[open]');
      expect(await page.locator('#row-range').innerText()).toBe(range);
    }
  });

  test("a comparison's open rows are in its link, which finds them on a later page", async () => {
    const [base, candidate] = [
      await judgedRun(repeated([130, 1]), { key: 'k' }),
      await judgedRun(repeated([130, 0]), { key: 'k' }),
    ];
    const path = `/compare?base=${base.name}&candidate=${candidate.name}`;
    await open(path);
    for (const id of ['r3', 'r5']) await page.getByText(id, { exact: true }).click();
    await page.waitForURL(/&open=3%2C5$/);
    await page.reload();
    expect(await page.locator('.row[open] code').allTextContents()).toEqual(['r3', 'r5']);

    await open(`${path}&open=120`);
    await isInSight('[data-changed="120"][open]');
    await page.getByText('Previous').click();
    await page.getByText('Showing 1–100 of 130').waitFor();
  });
});
