import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { defineMonitor, scorer } from '../../src';
import { Store } from '../../src/store/store';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { deploy } from '../support/deployment';
import { SCRIPT } from '../support/hostile-text';
import { project } from '../support/project';
import { chatSpan } from '../support/spans';
import { repeated, storedRun } from '../support/stored-runs';

const UI = process.env.EVALS_TEST_TEMPORAL_UI;
const CANDIDATE = 'pr/7 ?&#<b>';
const hour = (number) => Date.parse('2025-03-01T00:00:00Z') + number * 3_600_000;

const monitor = defineMonitor({
  key: 'live',
  every: '1h',
  scorers: [
    scorer('polite', ({ input }) => {
      if (input === 'broken') throw new Error('No verdict.');
      return input !== SCRIPT;
    }),
  ],
});

const { folder, start } = project();
let deployment, server;

beforeAll(async () => {
  deployment = await deploy([monitor], { store: join(folder, 'evals.db') });
  const { store, client, taskQueue, location } = deployment;
  await storedRun(repeated([8, 1]), { id: 'main-1', store });
  const wrong = { scores: [0], output: SCRIPT, files: { 'out/page.html': SCRIPT } };
  await storedRun(repeated([7, wrong], [1, 1]), { id: CANDIDATE, store });
  await storedRun([1], { id: 'tiny', key: 'small', store });

  const other = await Store.open('other', location);
  await storedRun([wrong], { id: 'theirs', key: 'hidden', store: other });
  await other.close();

  const inputs = [
    [0, 'hello'],
    [1, 'thanks'],
    [1, SCRIPT],
    [1, 'broken'],
    [1, 'bye'],
  ];
  await store.spans.save({ spans: inputs.map(([number, input]) => chatSpan(input, hour(number))) });
  // The later window first, as after a backfill.
  for (const number of [1, 0]) {
    const window = { from: new Date(hour(number)).toISOString(), to: new Date(hour(number + 1)).toISOString() };
    await client.workflow.execute('runMonitor', {
      workflowId: randomUUID(),
      taskQueue,
      args: [{ monitor: 'live', window }],
    });
  }
  server = await listen(dashboard(store, { uiUrl: UI }), { port: 0 });
});
afterAll(() => Promise.all([server.close(), deployment.stop()]));

test.each([
  ['/run?id=theirs', 404],
  ['/run?id=hidden@latest', 404],
  ['/evaluations/hidden', 404],
  ['/row?run=theirs&index=0', 404],
  ['/evidence?run=theirs&index=0&path=out/page.html', 404],
  ['/compare?base=theirs&candidate=tiny', 404],
  ['/row?run=tiny&index=1', 404],
  ['/evidence?run=tiny&index=0&path=none', 404],
  ['/monitors/qa', 404],
  ['/compare/runs?run=tiny&run=small@latest', 400],
  ['/compare?base=main-1&candidate=tiny', 422],
  ['/compare?base=main-1&candidate=tiny&minPaired=0.1', 200],
  ['/compare?base=main-1&candidate=tiny&minPaired=many', 400],
])('%s gives %i', async (path, status) => {
  expect((await fetch(server.url + path)).status).toBe(status);
});

test('it takes no writes', async () => {
  for (const method of ['POST', 'PUT', 'DELETE'])
    expect((await fetch(`${server.url}/run?id=tiny`, { method })).status).toBe(404);
});

test('serve shows its own namespace, to those who have the token', async () => {
  const env = { EVALS_DATABASE_URL: deployment.location, EVALS_TOKEN: 'open-sesame', TEMPORAL_NAMESPACE: 'other' };
  const serve = start(['serve', '--port', '0'], { ...env, EVALS_INTAKE_TOKEN: 'for-applications' });
  const [, url] = await serve.prints(/Dashboard +(\S+)/);
  const headers = { authorization: 'Bearer for-applications', 'content-type': 'application/json' };
  expect((await fetch(`${url}/v1/traces`, { method: 'POST', headers, body: '{"resourceSpans":[]}' })).status).toBe(200);
  expect((await fetch(url, { headers })).status).toBe(401);
  for (const path of ['/', '/run?id=theirs', '/evidence?run=theirs&index=0&path=out/page.html']) {
    expect((await fetch(url + path)).status).toBe(401);
    expect((await fetch(url + path, { headers: { authorization: 'Bearer open-sesame' } })).status).toBe(200);
  }
  const home = await (await fetch(url, { headers: { authorization: 'Bearer open-sesame' } })).text();
  expect([home.includes('theirs'), home.includes('main-1')]).toEqual([true, false]);
  await serve.kill('SIGINT');
});

describeWithBrowser('in a browser', () => {
  let browser, page;
  const problems = [];
  beforeAll(async () => {
    browser = await launchBrowser();
    page = await newPage(browser);
    page.on('console', (message) => problems.push(message.text()));
    page.on('pageerror', (error) => problems.push(error.message));
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(() => browser.close());

  const link = (name) => page.getByRole('link', { name, exact: true }).first();
  async function follow(name) {
    await Promise.all([page.waitForEvent('load'), link(name).press('Enter')]);
  }

  test("from the overview to a run, its workflow, a row and that row's evidence", async () => {
    await page.goto(server.url);
    expect((await page.locator('h2 a').allTextContents()).sort()).toEqual(['live', 'qa', 'small']);
    await follow(CANDIDATE);
    expect(await link('Open the workflow').getAttribute('href')).toBe(
      `${UI}/namespaces/default/workflows/${encodeURIComponent(CANDIDATE)}`,
    );
    await page.locator('#row-list summary').first().press('Enter');
    await follow('Open in full');
    expect(await page.locator('pre').allTextContents()).toEqual(['q0', SCRIPT]);
    const [download] = await Promise.all([page.waitForEvent('download'), link('out/page.html').press('Enter')]);
    expect(download.suggestedFilename()).toBe('page.html');
    expect(await (await fetch(download.url())).text()).toBe(SCRIPT);
  });

  test("an evaluation's latest two runs are compared, with the rows that flipped", async () => {
    await page.goto(server.url);
    await follow('qa');
    await page.getByRole('button', { name: 'Compare' }).press('Enter');
    await page.getByText('right regressed: 7 rows worse and 0 better').waitFor();
    expect(await page.locator('.row').first().locator('pre').allTextContents()).toEqual(['q0', 'an answer', SCRIPT]);
  });

  test('a monitor has its trends by trace time, and its recent traces', async () => {
    await page.goto(server.url);
    await follow('live');
    expect((await page.locator('.point title').allTextContents()).sort()).toEqual([
      '2025-03-01 01:00:00 UTC: 100%, 1 of 1 passed',
      '2025-03-01 02:00:00 UTC: 50%, 2 of 4 passed, 1 error',
    ]);
    expect(await page.locator('.row').count()).toBe(5);
    expect(await page.locator('.row:has(summary .badge.failed) pre').first().textContent()).toBe(SCRIPT);
  });
});
