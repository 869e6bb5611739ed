import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { compare } from '../../src';
import { plain } from '../../src/text/text';
import { junit } from '../../src/report/junit';
import { gateOnBaseline } from '../../src/runs/verdict';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { hostileTexts, rowWith, SCRIPT } from '../support/hostile-text';
import { bundleOf, repeated, storedRun } from '../support/stored-runs';
import { collect } from '../support/wait';

const FILES = { 'out/my page.html': SCRIPT, '報告書.pdf': 'I guessed. 推測' };

describeWithBrowser('in a browser', () => {
  let browser, page;
  const problems = [];
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await newPage(browser, { offline: true });
    // A script or an image that the page's policy blocked shows up here too.
    page.on('console', (message) => problems.push(message.text()));
    page.on('pageerror', (error) => problems.push(error.message));
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(() => browser.close());

  const open = (dir) => page.goto(pathToFileURL(join(dir, 'report.html')).href);
  const textOf = async (selector) => (await page.locator(selector).first().innerText()).replace(/\s+/g, ' ');
  const shownIds = () => page.locator('#row-list:not([aria-busy]) summary code').allTextContents();

  test('a report shows a row with its trials together, finds flaky rows, and has slices', async () => {
    const rows = [1, 1, 1, 0, 0, 0, 1, 1].map((score, index) => ({
      scores: [score],
      output: `try ${index}`,
      metadata: { topic: index < 4 ? SCRIPT : 'billing' },
    }));
    await open(await bundleOf(rows, { trials: 2 }));
    expect(await shownIds()).toEqual(['r0', 'r1', 'r2', 'r3']);
    expect(await textOf('[aria-label="Over several trials"] tbody')).toBe(
      'right: any passes (pass@k) 0.625 0.75 right: all pass (pass^k) 0.625 0.5',
    );
    expect(await textOf('#slices tbody')).toMatch(/^billing 2 4 0 0\.5 .* <.* 2 4 0 0\.75 /);

    await page.getByRole('radio', { name: 'Flaky rows' }).check();
    expect(await shownIds()).toEqual(['r1']);
    await page.locator('#row-list summary').click();
    expect(await textOf('#row-list')).toMatch(/right 1\/2 .*Trial 0 passed Output try 2 .*Trial 1 failed Output try 3/);
  });

  test("a chat's line has its last question, and a phrase is found across its line breaks", async () => {
    const input = [
      { role: 'system', content: 'Sort the ticket.' },
      { role: 'user', content: 'My order\nnever came.' },
    ];
    await open(await bundleOf([{ input, scores: [1] }, 1]));
    expect(await textOf('#row-0 summary')).toMatch(/^passed r0 My order never came\. /);
    await page.getByRole('searchbox').fill('"order never"');
    expect(await shownIds()).toEqual(['r0']);
  });

  describe('the report', () => {
    let dir;
    beforeAll(async () => {
      const wrong = {
        input: 'Capital of France?',
        output: 'Lyon & Nice',
        expectedOutput: 'Paris',
        reason: 'Wrong city.',
      };
      const rows = repeated(
        [57, { scores: [1, 0.9] }],
        [1, { ...wrong, scores: [0, 0.2], files: FILES }],
        [1, { scores: [1, 0.2] }],
        [1, { error: 'The prompt is too long.' }],
      );
      dir = await bundleOf(rows, { scorers: [{ minPassRate: 0.9 }, { name: 'kind', kind: 'judge', threshold: 0.5 }] });
    });

    test('gives the verdict, counts, tokens, means, distributions and errors', async () => {
      await open(dir);
      expect(await textOf('.verdict')).toMatch(
        /Missed a gate kind: pass rate 0.95 .* Rows 60 Passed 57 Failed 2 Errors 1 .*Tokens in 590 Tokens out 295.* To redo the errors: temporal-evals retry \w/,
      );
      expect(await textOf('.grid section')).toMatch(
        /right meets 90% gate 96.7% passed .* passed in 58 of 60, mean 0.983 \(95%: 0.91 to 0.997\)/,
      );
      expect(await page.getByRole('img', { name: 'Distribution. 0.2: 2 rows; 0.9: 57 rows' }).count()).toBe(1);
      expect(await textOf('#errors li')).toBe('1 row HTTP 400 in the task The prompt is too long.');
    });

    test('is filtered, paged, searched and opened with the keyboard alone', async () => {
      await open(dir);
      const press = async (...keys) => {
        for (const key of keys) await page.keyboard.press(key);
      };
      const focusedId = () => page.locator('summary:focus code').textContent();
      await press('/', ...Array(53).fill('Tab'), 'Enter');
      expect([await textOf('#row-range'), await focusedId()]).toEqual(['Showing 51–60 of 60', 'r50']);
      expect((await page.locator('summary:focus').boundingBox()).y).toBeGreaterThan(0);
      await press('j', 'j', 'k');
      expect(await focusedId()).toBe('r51');
      await press('/', 'Shift+Tab', 'Shift+Tab', 'Shift+Tab', 'ArrowRight', 'ArrowRight');
      expect(await shownIds()).toEqual(['r57', 'r58']);
      await press('Tab', 'ArrowDown');
      expect(await shownIds()).toEqual(['r57']);
      await press('ArrowUp', '/');
      await page.keyboard.type('FRANCE & lyon');
      expect(await shownIds()).toEqual(['r57']);
      await press('Enter', 'Enter');
      expect(await textOf('#row-list .detail')).toMatch(
        /France\? Output Lyon & Nice Expected Paris .* kind Wrong city\./,
      );
      expect(await page.locator('.detail mark').allTextContents()).toEqual(['France', 'Lyon', '&']);
    });

    test('keeps its view in its address', async () => {
      await open(dir);
      await page.getByRole('link', { name: '1 row' }).click();
      expect(await shownIds()).toEqual(['r59']);
      await page.goBack();
      await page.getByRole('radio', { name: 'Failed' }).check();
      await page.getByRole('searchbox').pressSequentially('city');
      expect(await page.getByText('No row matches.').isVisible()).toBe(true);
      await page.getByLabel('Where to search').selectOption('reason');
      await page.locator('#row-57 summary').click();
      await page.waitForURL(/#status=failed&q=city&in=reason&open=57$/);

      await page.reload();
      expect(await page.locator('.row[open] .detail mark').allTextContents()).toEqual(['city', 'city']);
      expect(await page.getByRole('searchbox').inputValue()).toBe('city');
      await page.goBack();
      await page.goBack();
      expect([await shownIds(), await page.getByRole('searchbox').inputValue()]).toEqual([['r57', 'r58'], '']);
    });

    test('downloads evidence under its own name, and stays', async () => {
      await open(dir);
      await page.locator('#next').click();
      await page.locator('#row-57 summary').click();
      for (const [path, content] of Object.entries(FILES)) {
        const [download] = await Promise.all([page.waitForEvent('download'), page.getByText(path).click()]);
        expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual([
          basename(path),
          content,
        ]);
      }
      expect(await page.evaluate(() => [window.ran, location.pathname.split('/').at(-1)])).toEqual([
        undefined,
        'report.html',
      ]);
    });

    test('follows the colour scheme, and fits a phone', async () => {
      await open(dir);
      const isDark = async (colorScheme) => {
        await page.emulateMedia({ colorScheme });
        return page.evaluate(() => getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128);
      };
      expect([await isDark('dark'), await isDark('light')]).toEqual([true, false]);
      await page.setViewportSize({ width: 360, height: 700 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    });

    test('shows any text as it is, and runs none', async () => {
      const texts = [SCRIPT, ...hostileTexts(49)];
      await open(
        await bundleOf(texts.map(rowWith), { id: SCRIPT, scorers: [{ name: SCRIPT }], labels: { [SCRIPT]: SCRIPT } }),
      );
      // What HTML itself does to text.
      const parsed = (text) => text.replace(/\r\n?/g, '\n').replaceAll('\0', '').toWellFormed();
      const outputs = await page.locator('.beside > :first-child pre').allTextContents();
      expect(outputs.map(parsed)).toEqual(texts.map(parsed));
      expect(await textOf('h3')).toBe(SCRIPT);
      expect(await page.evaluate(() => [window.ran, document.images.length, document.scripts.length])).toEqual([
        undefined,
        0,
        2,
      ]);
    });

    test('past 10,000 rows or trials it keeps the failures, and says what it leaves out', async () => {
      const rows = repeated([10_000, { output: 'ok' }], [5, { error: `needle ${'x'.repeat(5000)}` }]);
      await open(await bundleOf(rows, { scorers: [], trials: 5 }));
      expect(await textOf('main')).toMatch(/only 2,000 of the 2,001 rows.*cut short in 1 row.*Showing 1–50 of 2,000/);
      expect(await shownIds()).toHaveLength(50);
      await page.getByRole('searchbox').fill('needle');
      expect(await shownIds()).toEqual(['r2000']);
    });
  });

  describe("JUnit, read by the browser's XML parser,", () => {
    async function suitesOf(run) {
      await page.goto('about:blank');
      const xml = Buffer.from((await collect(junit([run]))).join('')).toString();
      return page.evaluate((xml) => {
        const root = new DOMParser().parseFromString(xml, 'text/xml');
        if (root.querySelector('parsererror')) throw new Error(root.querySelector('parsererror').textContent);
        const read = (node) => ({
          tag: node.tagName,
          text: node.textContent,
          ...Object.fromEntries([...node.attributes].map(({ name, value }) => [name, value])),
          inner: [...node.children].filter(({ tagName }) => tagName !== 'properties').map(read),
        });
        return read(root.documentElement).inner;
      }, xml);
    }

    test('has a case for each row, and one for each scorer against the baseline', async () => {
      const run = await storedRun([1, { error: 'No.' }, 'skipped', ...repeated([6, 0])]);
      const comparison = await compare(await storedRun(repeated([9, 1])), run);
      const [rows, baseline] = await suitesOf({
        ...run,
        summary: gateOnBaseline(run.summary, run.config, { comparison }),
      });
      expect(rows).toMatchObject({ name: 'qa', tests: '9', failures: '6', errors: '1', skipped: '1' });
      expect(rows.inner.map(({ inner }) => inner[0]?.tag)).toEqual([
        undefined,
        'error',
        'skipped',
        ...repeated([6, 'failure']),
      ]);
      expect(baseline).toMatchObject({
        name: 'qa: baseline',
        inner: [{ name: 'right', inner: [{ tag: 'failure', message: expect.stringContaining('8 rows worse') }] }],
      });
    });

    test('is well formed whatever the text', async () => {
      const texts = hostileTexts(200);
      const [{ inner: cases }] = await suitesOf(await storedRun(texts.map(rowWith)));
      expect(cases).toHaveLength(texts.length);
      texts.forEach((text, index) => {
        if (!/[\p{Cs}\uffff]|\r$/u.test(text)) expect(cases[index].text).toContain(`output: ${plain(text)}\n`);
      });
    });
  });
});
