import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { judge, openaiCompatible } from '../../src';
import { surveyRows } from '../../src/analysis/annotated-rows';
import { placeOf } from '../../src/engine/loading/snapshot';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { annotatedRuns } from '../support/annotations';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { tempFolder } from '../support/folders';
import { SCRIPT } from '../support/hostile-text';
import { hasPostgres, newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { storedWindow } from '../support/stored-windows';
import { PATIENCE_MS } from '../support/wait';

const TOKEN = 'a-token-for-review';
const { store, judgedRun, annotate } = annotatedRuns();
let server, guarded;
beforeAll(async () => {
  server = await listen(dashboard(store()), { port: 0 });
  guarded = await listen(dashboard(store()), { port: 0, token: TOKEN });
});
afterAll(() => Promise.all([server.close(), guarded.close()]));

test("only the dashboard's own pages, with any token, may post an annotation", async () => {
  const run = await judgedRun([1]);
  const json = { 'content-type': 'application/json' };
  const next = await fetch(`${server.url}/review/next?run=${run.name}`, {
    method: 'POST',
    headers: json,
    body: '{"browser":"b"}',
  });
  const annotation = { ...(await next.json()).shown.row, browser: 'b', scorer: 'right', value: 'pass' };
  const post = async (headers, change = {}, { url } = server) => {
    const body = JSON.stringify({ ...annotation, ...change });
    const all = { ...json, ...headers };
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
  for (const change of [{ value: 'maybe' }, { scorer: 'other' }, { contentHash: 'stale' }, { browser: undefined }])
    expect(await post({}, change)).toBe(400);
  expect(await post({}, { index: 1 })).toBe(404);
  expect(await post({}, { note: 'x'.repeat(1_100_000) })).toBe(413);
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

  const ready = (tab = page) => tab.locator('#review-row:not([aria-busy]) > *').waitFor();
  const shown = async (tab = page) => {
    await ready(tab);
    return tab.locator('#review-row [data-part=input]').innerText();
  };
  /** Presses a key, and gives the count of annotated rows once the page is ready for the next. */
  async function press(key, tab = page) {
    await ready(tab);
    await tab.keyboard.press(key);
    await ready(tab);
    return Number(await tab.locator('#review-count').innerText());
  }
  const review = (run, tab = page, { url } = server) => tab.goto(`${url}/review?run=${run.name}`);
  const inputsInOrder = async (run) => (await surveyRows(run, 'right', 100)).upcoming.map((index) => `q${index}`);
  const values = async (run) => (await run.annotations()).map(({ value }) => value);

  test('goes through a run blind, in its random order, with notes and undo, and goes on where it stopped', async () => {
    const rows = [1, 0, 1, 0, 1].map((score) => ({ output: SCRIPT, scores: [score], reason: 'Said the judge.' }));
    const run = await judgedRun(rows, { spec: { rubrics: { right: 'The answer is <right>.' } } });
    const order = await inputsInOrder(run);
    const ids = order.map((input) => input.replace('q', 'r'));
    await page.goto(`${guarded.url}/run?id=${run.name}`);
    await page.getByText('Annotate rows').click();
    await page.getByText('The answer is <right>.').waitFor();
    expect(await page.content()).not.toContain('Said the judge');
    expect(await page.locator('#review-row').innerHTML()).not.toMatch(/passed|failed|<h4>Scores/);
    expect(await shown()).toBe(order[0]);

    expect(await press('p')).toBe(1);
    await page.keyboard.type('nfull of puff\n');
    expect([await press('p'), await press('u')]).toEqual([2, 1]);
    expect([await shown(), await page.getByLabel('Note').inputValue()]).toEqual([order[1], 'full of puff']);
    await press('f');
    await page.reload();
    expect(await shown()).toBe(order[2]);

    // The next row is annotated elsewhere in the meantime, and so comes last.
    await annotate(run, [[ids[3], 'pass']]);
    await page.getByLabel('Your name').fill('made-up');
    await page.keyboard.press('Enter');
    expect([await press('f'), await shown()]).toEqual([4, order[4]]);
    expect(await page.evaluate('window.ran')).toBeUndefined();
    expect([await press('p'), await shown()]).toEqual([5, order[3]]);
    await page.getByText('Yours is a second opinion.').waitFor();
    await press('f');
    await page.getByText('Nothing is left to annotate.').waitFor();
    expect([await press('u'), await press('u')]).toEqual([5, 4]);

    const byId = new Map((await run.annotations()).map(({ id, value, note, author }) => [id, { value, note, author }]));
    const author = expect.stringMatching(/^reviewer-/);
    expect(ids.map((id) => byId.get(id))).toEqual([
      { value: 'pass', author },
      { value: 'fail', note: 'full of puff', author },
      { value: 'fail', author: 'made-up' },
      { value: 'pass' },
      undefined,
    ]);
  });

  test('a key that comes as the next row appears labels nothing', async () => {
    const run = await judgedRun([1, 1, 1]);
    await review(run);
    await ready();
    await page.evaluate(() => {
      const pressAgain = () => setTimeout(() => dispatchEvent(new KeyboardEvent('keydown', { key: 'p' })));
      new MutationObserver(pressAgain).observe(document.getElementById('review-row'), { childList: true });
    });
    expect([await press('p'), await values(run)]).toEqual([1, ['pass']]);
  });

  test("one's labels are listed and can be changed, with a corrected answer that the dataset then has", async () => {
    const run = await judgedRun([{ input: 'Capital?', output: 'It is Lyon.', scores: [1] }]);
    await review(run);
    await press('p');
    await page.getByText('Your labels').click();
    await page.getByRole('row', { name: 'r0 pass Capital?' }).getByText('Change').click();
    await page.getByText('You gave this row a pass.').waitFor();

    await page.getByText('Edit the output').click();
    await page.keyboard.press('Escape');
    await press('f');
    expect(await page.locator('#review-said').innerText()).toMatch(/^Not saved.*the output that it fails/);
    await page.keyboard.press('c');
    await page.keyboard.press('ControlOrMeta+a');
    await page.keyboard.type('It is\nParis, of France.');
    await page.keyboard.press('Escape');
    await press('f');
    await page.getByRole('row', { name: 'r0 fail Capital? It is Paris, of France.' }).waitFor();
    const exported = await (await fetch(`${server.url}/run/dataset?id=${run.name}`)).json();
    expect(exported.expectedOutput).toBe('It is\nParis, of France.');

    await press('u');
    expect(await run.annotations()).toEqual([expect.not.objectContaining({ expectedOutput: expect.anything() })]);
    expect(await values(run)).toEqual(['pass']);
    await press('u');
    expect(await values(run)).toEqual([]);
  });

  test.each([
    [{ scale: [1, 5], threshold: 0.75 }, 'On the scale from 1 to 5, a pass takes at least 4.'],
    [
      { choices: { good: 1, fair: 0.5, bad: 0 } },
      'Of the grades "good", "fair", "bad", a pass takes "good" or "fair".',
    ],
  ])('says where the pass mark of %j lies', async (options, text) => {
    const model = openaiCompatible({ baseUrl: 'http://127.0.0.1:1/v1', model: 'unused', apiKey: 'unused' });
    const scorers = [judge('right', { model, rubric: 'It is right.', ...options })];
    const { rubrics, passMarks } = placeOf({ scorers }, {});
    await review(await judgedRun([1], { spec: { rubrics, passMarks } }));
    expect(await page.locator('.rubric b').innerText()).toBe(text);
  });

  for (const [name, isThere, location] of [
    ['SQLite', true, () => join(tempFolder(), 'evals.db')],
    ['PostgreSQL', hasPostgres, newPostgresDatabase],
  ]) {
    describeIf(isThere, 'there is no PostgreSQL')(`on ${name}`, () => {
      let own, servers, people;
      beforeAll(async () => {
        own = await Store.open('default', await location());
        servers = await Promise.all([0, 1].map(() => listen(dashboard(own), { port: 0 })));
        people = await Promise.all([0, 1].map(() => browser.newContext()));
        for (const person of people) person.setDefaultTimeout(PATIENCE_MS);
      });
      afterAll(async () => {
        await Promise.all([...people, ...servers].map((each) => each.close()));
        await own.close();
      });

      test('two people with no names share the rows out, and lose no label where they overlap', async () => {
        const run = await judgedRun([1, 0, 1, 0, 1, 0], { store: own });
        const order = await inputsInOrder(run);
        const tabs = await Promise.all(people.map((person) => person.newPage()));
        await Promise.all(tabs.map((tab, at) => review(run, tab, servers[at])));
        const labelTwo = async (tab, key) => {
          const inputs = [];
          for (let count = 0; count < 2; count++) {
            inputs.push(await shown(tab));
            await press(key, tab);
          }
          return inputs;
        };
        const [first, second] = await Promise.all([labelTwo(tabs[0], 'p'), labelTwo(tabs[1], 'f')]);
        const waiting = await Promise.all(tabs.map((tab) => shown(tab)));
        expect([...first, ...second, ...waiting].sort()).toEqual(order.toSorted());

        await tabs[1].getByText('Label the same rows as others').click();
        await tabs[1].waitForURL(/overlap/);
        expect(await labelTwo(tabs[1], 'f')).toEqual(first);
        expect((await values(run)).sort()).toEqual(['fail', 'fail', 'fail', 'fail', 'pass', 'pass']);
      });

      test('undo leaves a later label from another tab, even the same one', async () => {
        const run = await judgedRun([1], { store: own });
        const tabs = [await people[0].newPage(), await people[0].newPage()];
        for (const tab of tabs) await review(run, tab, servers[0]).then(() => ready(tab));
        for (const tab of tabs) await press('p', tab);
        await press('u', tabs[0]);
        expect(await tabs[0].locator('#review-said').innerText()).toContain('that label stands');
        expect(await values(run)).toEqual(['pass']);
      });

      test('the other pages open, and search', async () => {
        const rows = (score) => [1, { input: { city: 'Paris' }, scores: [score] }];
        const [base, run] = [
          await judgedRun(rows(1), { store: own, key: 'k' }),
          await judgedRun(rows(0), { store: own, key: 'k' }),
        ];
        await storedWindow(own, 'watch', [0, 60_000], [1, 0]);
        const { url } = servers[0];
        for (const path of [
          '/',
          '/evaluations/k',
          '/monitors/watch',
          `/row?run=${run.name}&index=1`,
          `/calibration?run=${run.name}`,
          `/compare?base=${base.name}&candidate=${run.name}`,
          `/compare/runs?run=${base.name}&run=${run.name}`,
          `/run?id=${run.name}`,
        ])
          expect([path, (await page.goto(url + path)).status()]).toEqual([path, 200]);
        await page.getByRole('searchbox').fill('paris');
        expect(await page.locator('summary:has(.found) code').innerText()).toBe('r1');
      });
    });
  }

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
      expect(await press('p')).toBe(count);
    }
    expect(offered.sort()).toEqual(['a', 'b', 'c']);
    await page.getByText('Compare with the judge').click();
    expect(await page.getByRole('row', { name: 'People pass' }).innerText()).toMatch(/2\s+1$/);
  });
});
