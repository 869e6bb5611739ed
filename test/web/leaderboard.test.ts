import { once } from 'node:events';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { expect, test } from '@jest/globals';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { tempFolder } from '../support/folders';
import { SCRIPT } from '../support/hostile-text';
import { repeated, storedRun } from '../support/stored-runs';

describeWithBrowser('the page of several runs', () => {
  test('shows the runs that one picks, and finds the rows on which they disagree', async () => {
    const store = await Store.open('default', join(tempFolder(), 'evals.db'));
    const right = (cost) => ({ scores: [1], output: 'Right.', cost });
    const wrong = { scores: [0], output: SCRIPT, reason: 'Off topic.', cost: 0.001 };
    await storedRun(repeated([12, wrong]), { id: 'left out', params: { model: 'old' }, store });
    await storedRun(repeated([10, right(0.001)], [2, wrong]), { id: 'a/1 &', params: { model: SCRIPT }, store });
    await storedRun(repeated([12, right(0.02)]), { id: 'b', params: { model: 'large' }, store });
    const server = serve({ fetch: dashboard(store).fetch, hostname: '127.0.0.1', port: 0 });
    const [browser] = await Promise.all([launchBrowser(), once(server, 'listening')]);
    try {
      const page = await newPage(browser, { viewport: { width: 390, height: 800 } });
      const problems = [];
      page.on('console', (message) => problems.push(message.text()));
      page.on('pageerror', (error) => problems.push(error.message));
      const textOf = async (selector) => (await page.locator(selector).first().innerText()).replace(/\s+/g, ' ');

      await page.goto(`http://127.0.0.1:${server.address().port}/evaluations/qa`);
      await page.getByText('Pick several runs').click();
      await page.getByRole('checkbox', { name: 'left out' }).uncheck();
      await page.getByRole('button', { name: 'Show them together' }).click();
      expect(await textOf('.findings')).toMatch(/Best, at 1 1 model=large .* from it 2 model=<.* costs 95% less/);
      expect(await page.locator('.point').count()).toBe(2);

      await page.getByRole('link', { name: '2 rows' }).click();
      expect(await page.locator('#row-list:not([aria-busy]) summary code').allTextContents()).toEqual(['r10', 'r11']);
      await page.locator('#row-10 summary').click();
      expect(await page.locator('#row-10 .answer pre').allTextContents()).toEqual(['Right.', SCRIPT]);
      expect(await page.evaluate('[window.ran, document.documentElement.scrollWidth]')).toEqual([undefined, 390]);
      await page.locator('#row-10').getByRole('link', { name: 'Open in full' }).last().click();
      expect(await textOf('main')).toMatch(/^Row r10 .*Off topic/);
      expect(problems).toEqual([]);
    } finally {
      await browser.close();
      server.close();
      await store.close();
    }
  });
});
