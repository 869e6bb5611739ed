import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { compare, defineEvaluation, exactMatch } from '../../src';
import { forget } from '../../src/store/deleting/forget';
import { summarize } from '../../src/store/stored-run';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { describeWithBrowser, downloadDataset, launchBrowser, newPage } from '../support/browser';
import { answerTo, deploy, numberedRows } from '../support/deployment';
import { repeated, storedRun } from '../support/stored-runs';

let release;
const released = new Promise((resolve) => (release = resolve));

/** Its first three rows end at once, and the other three wait. */
const slow = defineEvaluation({
  key: 'slow',
  dataset: numberedRows(6),
  async task({ input }) {
    if (input >= 'q3') await released;
    return answerTo(input);
  },
  scorers: [exactMatch({ minPassRate: 0.9 })],
});

describeWithBrowser("an evaluation's pages", () => {
  let deployment, store, server, browser, page;
  const problems = [];
  beforeAll(async () => {
    [deployment, browser] = await Promise.all([deploy([slow]), launchBrowser()]);
    ({ store } = deployment);
    server = await listen(dashboard(store, { onError: (error) => problems.push(error) }), { port: 0 });
    page = await newPage(browser);
    page.on('pageerror', (error) => problems.push(error.message));
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(async () => {
    release();
    await Promise.all([browser.close(), server.close(), deployment.stop()]);
  });

  const open = (path) => page.goto(server.url + path);
  const see = (text) => page.getByText(text).first().waitFor();
  const textOf = async (selector) => (await page.locator(selector).first().innerText()).replace(/\s+/g, ' ').trim();
  const shownIds = () => page.locator('#row-list summary code').allTextContents();
  const follow = (locator) => Promise.all([page.waitForEvent('load'), locator.click()]);

  test('a running run goes on to its verdict, and keeps the filter, the open row and the focus', async () => {
    const handle = await deployment.evals.start('slow', { id: 'going' });
    const home = await newPage(browser);
    await home.goto(server.url);
    await home.getByText('3 of 6').waitFor();
    await open('/run?id=going&status=passed');
    expect(await textOf('.grid section')).toMatch(
      /^exact-match 90% gate 100% passed .* passed in 3 of 3 so far, mean 1 /,
    );
    await page.getByRole('searchbox').fill('a');
    await page.locator('#row-1:has(.found) summary').press('Enter');

    release();
    await handle.result();
    await see('meets 90% gate');
    expect(await textOf('.verdict')).toMatch(/Passed Rows 6 Passed 6 Failed 0 Errors 0$/);
    expect(await shownIds()).toHaveLength(6);
    expect(await page.locator('.row[open]:has(summary:focus) .detail mark').allTextContents()).toEqual(['a', 'a']);
    expect(new URL(page.url()).search).toBe('?id=going&status=passed&q=a&open=1');
    await home.getByRole('row', { name: /going.* passed 6 of 6/ }).waitFor();
    await home.close();
  });

  test('an open page drops the text of a trace that is forgotten', async () => {
    const id = 'f'.repeat(32);
    await storedRun([{ id, input: 'zebrafinch', scores: [1] }], { id: 'private', key: 'private', store });
    await open('/run?id=private');
    await forget(store, [id]);
    await see('[forgotten]');
    expect(await page.content()).not.toContain('zebrafinch');
  });

  test('every row is searched in full and reached, and the address keeps the view', async () => {
    const long = {
      output: `${'Much text. '.repeat(9000)}Janet’s last word`,
      scores: [0],
      files: { '報告書 é.pdf': 'x' },
    };
    await storedRun(repeated([120, { scores: [1], reason: 'last word' }], [1, long]), {
      id: 'long',
      key: 'long',
      store,
    });
    await open('/run?id=long');
    await page.getByRole('button', { name: 'Next' }).press('Enter');
    await page.locator('#row-50 summary:focus').waitFor();
    await page.getByRole('searchbox').pressSequentially('"janet\'s last"');
    await see('1 row matches');
    expect(await textOf('.found')).toMatch(/^Output ?….* Janet’s last word$/);
    expect(await downloadDataset(page)).toEqual([{ id: 'r120', input: 'q120', metadata: {} }]);

    await page.locator('#row-120 summary').click();
    await page.waitForURL(/open=120/);
    await follow(page.getByRole('link', { name: 'Open in full' }));
    await page.goBack();
    expect(await textOf('.row[open] .detail mark')).toBe('Janet’s last');
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('報告書').click()]);
    expect(download.suggestedFilename()).toBe('報告書 é.pdf');
    await page.goBack();
    await see('Showing 51–100 of 121');
    // A token may be given in the address.
    await page.goto(`${server.url.replace('//', '//me:token@')}/run?id=long&page=9`);
    await see('Showing 101–121 of 121');
  });

  test('each cause leads to its rows, the rarest too, and all fits a phone', async () => {
    const rows = Array.from({ length: 23 }, (_, number) => ({
      error: 'unbroken'.repeat(40),
      cause: `E${number % 22}`,
    }));
    await storedRun([...rows, 'pending'], { id: 'it broke', key: 'broken', store });
    await store.runs.close('it broke', { status: 'cancelled' });
    await page.setViewportSize({ width: 390, height: 800 });
    await open('/run?id=it+broke');
    expect(await textOf('.next-step')).toBe("To go on: temporal-evals retry 'it broke'");
    expect(await textOf('#errors .note')).toContain('Left out: 2 other causes, with 2 errors.');
    const message = await page.locator('#errors code').first().boundingBox();
    expect([message.width > 300, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([true, 390]);

    await page.getByRole('link', { name: 'Show their rows' }).click();
    await page.locator('#row-20 summary:focus').waitFor();
    expect(await shownIds()).toEqual(['r20', 'r21']);
    await page.getByRole('link', { name: '2 rows' }).click();
    await page.locator('#row-0 summary:focus').waitFor();
    expect(await shownIds()).toEqual(['r0', 'r22']);
    await page.setViewportSize({ width: 1280, height: 800 });
  });

  test('the home page keeps the scorer that missed its gate, and counts errors', async () => {
    const scorers = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => ({ name, minPassRate: 0.5 }));
    await storedRun([{ scores: [1, 1, 1, 1, 1, 0] }, { error: 'No.' }], { key: 'six', scorers, store });
    await open('/');
    expect(await textOf('#key-six thead')).toBe('Run Result Passed Errors a b c f Run cost Links');
    expect(await textOf('#key-six tbody')).toMatch(/missed a gate 0 of 2 1 50% 50% 50% ✕ 0% unknown$/);
  });

  test('a rescore says so, and leads to the run that its outputs came from', async () => {
    await storedRun([1], { id: 'again', key: 'again', spec: { rescore: { runId: 'long' } }, store });
    await open('/run?id=again');
    expect(await textOf('h1')).toBe('again rescore');
    expect(await page.getByRole('link', { name: 'long' }).getAttribute('href')).toBe('/run?id=long');
  });

  test('a run with trials is offered a baseline without, and a choice of rows is named', async () => {
    await storedRun([1, 1], { id: 'once', key: 'trials', store });
    const spec = { choice: { where: { topic: 'billing' } } };
    await storedRun(repeated([6, 0]), { id: 'thrice', key: 'trials', trials: 3, spec, store });
    await open('/evaluations/trials');
    expect(await page.locator('#candidate :checked').textContent()).toContain('chosen rows · 3 trials · 2 rows');
    expect(await page.locator('#run-thrice').getByTitle('Compare with once').count()).toBe(1);
    await open('/run?id=thrice');
    expect(await textOf('main')).toContain('--where topic=billing');
  });

  test("an evaluation charts its cost, and a scorer's card says that it regressed", async () => {
    const add = (id, score, cost) =>
      storedRun(repeated([6, { scores: [score], cost }]), { id, key: 'dear', scorers: [{ minPassRate: 0 }], store });
    const comparison = await compare(await add('cheap', 1, 0.5), await add('costly', 0, 2));
    await store.runs.close('costly', {
      status: 'completed',
      summary: await summarize(store, await store.runs.get('costly')),
    });
    await store.runs.setBaseline(await store.runs.get('costly'), { comparison });
    await open('/evaluations/dear');
    expect(await textOf('#history section:has-text("Run cost") .figure')).toBe('$12.00');
    await open('/run?id=costly');
    expect(await textOf('.grid .badge')).toBe('regressed');
  });

  test('any run can be the baseline, one that suits is chosen, and every flipped row is shown', async () => {
    const endingIn = (word, score) =>
      repeated([101, { output: `${'The same. '.repeat(2500)}${word}`, scores: [score] }]);
    const add = (id, rows, options?) => storedRun(rows, { id, key: 'pick', store, ...options });
    await add('good', endingIn('yes', 1), { labels: { branch: 'main' } });
    for (let number = 0; number < 52; number++) await add(`stopped-${number}`, [1], { status: 'cancelled' });
    await add('smoke', [1]);
    await add('chosen', [0], { spec: { choice: { only: ['r0'] } } });
    await add('worse', endingIn('no', 0));

    await open('/evaluations/pick');
    expect(await page.locator('#base option').count()).toBe(56);
    expect(await page.locator('#base :checked').textContent()).toMatch(/^good · completed · branch=main · 101 rows/);
    expect(await page.locator('#history .point title').allTextContents()).toEqual([
      expect.stringMatching(/: 1, smoke$/),
      expect.stringMatching(/: 0, worse$/),
    ]);
    await follow(page.getByRole('button', { name: 'Compare' }));
    await follow(page.getByRole('link', { name: 'Next' }));
    await see('Showing 101–101 of 101');
    await page.locator('.row summary').click();
    expect(await page.locator('del, ins').allTextContents()).toEqual(['yes', 'no']);
    await follow(page.getByRole('link', { name: 'Open in full' }));
    expect(await page.locator('pre:has(ins)').textContent()).toBe(endingIn('no', 0)[0].output);

    await open('/compare?base=good&candidate=smoke');
    await see('These runs cannot be compared');
    await page.getByLabel('Least share paired').fill('0');
    await follow(page.getByRole('button', { name: 'Compare' }));
    expect(await textOf('.stats')).toMatch(/^Paired rows 1 /);
  });

  test('a page says when it can no longer be brought up to date', async () => {
    await open('/');
    await server.close();
    await see(/Not updated since .* it does not answer/);
  });
});
