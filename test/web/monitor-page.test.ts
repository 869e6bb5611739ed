import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { request as send } from 'undici';
import { defineMonitor, elasticsearch, scorer } from '../../src';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { describeWithBrowser, downloadDataset, launchBrowser, newPage } from '../support/browser';
import { deploy, QUICK_RETRY } from '../support/deployment';
import { SCRIPT } from '../support/hostile-text';
import { at, newKey, runWindow } from '../support/monitors';
import { describeIf } from '../support/shared';
import { chatSpan } from '../support/spans';
import { storedWindow } from '../support/stored-windows';

const UI = process.env.EVALS_TEST_TEMPORAL_UI;
const OPENSEARCH = process.env.EVALS_TEST_OPENSEARCH_URL;
const [MINUTE, DAY] = [60_000, 86_400_000];

const polite = scorer('polite', ({ input }) => {
  if (input === 'broken') throw new Error('No verdict.');
  return { score: input !== SCRIPT, reason: `It read ${input}` };
});
const monitorOf = (options) =>
  defineMonitor({ key: newKey(), every: '1h', lag: 0, scorers: [polite], retry: QUICK_RETRY, ...options });

/** Stands before OpenSearch, as a gateway that checks keys would. */
let isKeyRevoked = false;
const gateway = createServer((incoming, response) => {
  if (isKeyRevoked) return response.writeHead(401).end('{"error":{"reason":"the API key was revoked"}}');
  const { method, headers } = incoming;
  incoming.pipe(
    request(OPENSEARCH + incoming.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    ),
  );
});

describeWithBrowser("a monitor's page", () => {
  const index = `traces-${randomUUID()}`;
  let isSourceDown = false;
  const source = {
    async *list() {
      if (isSourceDown) throw Object.assign(new Error(`The key has expired. ${SCRIPT}`), { status: 401 });
      yield 'hello';
    },
    read: async (id) => [chatSpan(id, Date.now() - MINUTE)],
  };
  const hourly = monitorOf({ source });
  const imported = monitorOf();
  const problems = [];
  let searching, deployment, server, browser, page;

  beforeAll(async () => {
    await once(gateway.listen(0, '127.0.0.1'), 'listening');
    searching = monitorOf({ source: elasticsearch({ url: `http://127.0.0.1:${gateway.address().port}`, index }) });
    deployment = await deploy([hourly, imported, searching]);
    const findClient = async () => deployment.client;
    server = await listen(dashboard(deployment.store, { uiUrl: UI, findClient }), { port: 0 });
    browser = await launchBrowser();
    page = await newPage(browser, { viewport: { width: 390, height: 800 } });
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('dialog', (dialog) => problems.push(dialog.message()));
  });
  afterEach(async () => {
    expect(problems.splice(0)).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  });
  afterAll(() => Promise.all([browser.close(), server.close(), deployment.stop(), gateway.close()]));

  const open = (key, query = '') => page.goto(`${server.url}/monitors/${key}${query}`);
  const texts = (selector) => page.locator(selector).allTextContents();
  async function follow(name) {
    const link = page.getByRole('link', { name, exact: true }).first();
    await link.waitFor();
    await Promise.all([page.waitForEvent('load'), link.click()]);
  }
  /** Waits, with no reload, until the page gives this answer. Then it gives the whole card's text. */
  async function health(title) {
    await page.locator('.health .title', { hasText: title }).waitFor();
    return page.locator('.health').textContent();
  }

  test('follows the schedule and the source, from before the first window', async () => {
    const { monitors } = deployment.evals;
    const { key } = hourly;
    await monitors.apply(hourly);
    await page.goto(server.url);
    await follow(key);
    expect(await health('Waiting for its first window')).toMatch(/active, every 1h.*Next run.*:00:00 UTC, in /);
    expect(await page.getByRole('link', { name: 'Open the schedule' }).getAttribute('href')).toBe(
      `${UI}/namespaces/default/schedules/temporal-evals-monitor-${key}`,
    );

    await monitors.trigger(key);
    expect(await health('Healthy')).toContain('over 1 scored trace.');
    expect(await texts('.figure')).toEqual(['100%']);

    isSourceDown = true;
    await monitors.trigger(key);
    expect(await health('Failing')).toContain(`The key has expired. ${SCRIPT}`);
    expect(await texts('.figure')).toEqual(['–']);
    expect((await texts('tbody tr'))[0]).toMatch(/failed.*HTTP 401/);

    await monitors.pause(key);
    expect(await health('Paused')).toMatch(new RegExp(`The key has expired.*monitor resume ${key}`));
    await monitors.delete(key);
    expect(await health('Not scheduled')).toContain('monitor apply');
  });

  test('keeps the present in view after a backfill, and marks misses, gaps and stale figures', async () => {
    const { store, evals } = deployment;
    const monitor = monitorOf({ every: '1m', lag: '1h' });
    const { key } = monitor;
    const now = Math.floor(Date.now() / MINUTE) * MINUTE;
    const ago = (minutes) => [now - (minutes + 1) * MINUTE, now - minutes * MINUTE];
    const windows = { 20: [1, 1], 19: [0, 0], 18: [1, 1], 4: [1, 1], 3: [1, 1, 0], 2: ['error'], 1: [] };
    for (const [minutes, rows] of Object.entries(windows)) await storedWindow(store, key, ago(Number(minutes)), rows);
    for (let old = 0; old < 312; old++)
      await storedWindow(store, key, ago((3 * DAY) / MINUTE + old), old === 99 ? [0, 0] : [1]);
    await evals.monitors.apply(monitor);

    await open(key);
    expect(await health('No traces')).toContain('The last window had no traces to score.');
    expect(await texts('tbody .badge')).toEqual(
      'no traces,errors,too few traces to tell,passed,passed,missed a gate,passed'.split(','),
    );
    expect(await page.locator('.charts p').textContent()).toMatch(/^– No traces .* It was 66.7%, \d minutes ago/);
    expect([await page.locator('polyline').count(), await page.locator('.gate').count()]).toEqual([2, 1]);
    const [from, to] = [ago(18)[1], ago(4)[0]].map((time) => new Date(time).toISOString().replace('.000', ''));
    expect((await texts('.gaps code'))[1]).toBe(`temporal-evals monitor backfill ${key} --from ${from} --to ${to}`);

    await page.goto(server.url);
    expect(await page.locator(`#key-${key}`).textContent()).toMatch(
      /No traces.*no traces.*errors.*too few traces to tell/,
    );
    await follow(key);
    await follow('7d');
    expect(await texts('.timeline h3')).toEqual(['319 windows']);
    expect(await health('No traces')).toContain('active');
    const misses = page.locator('.point.bad');
    expect(await misses.count()).toBe(2);
    await misses.first().scrollIntoViewIfNeeded();
    const { x, y, width } = await misses.first().locator('.fill').boundingBox();
    await Promise.all([page.waitForEvent('load'), page.mouse.click(x + width + 5, y)]);
    expect(new URL(page.url()).searchParams.get('id')).toContain(
      new Date(ago(4320 + 99)[1]).toISOString().slice(0, 19),
    );
    await evals.monitors.delete(key);
  });

  test('lists each trace once and by time, across overlapping windows, with a filter for failures', async () => {
    const inputs = ['first', SCRIPT, 'broken', ...Array.from({ length: 24 }, (_, number) => `later ${number}`)];
    await deployment.store.spans.save({ spans: inputs.map((input, minute) => chatSpan(input, at(minute))) });
    await runWindow(deployment, imported, 2, 30);
    await runWindow(deployment, imported, 0, 5);
    const listed = () => texts('.row > summary > :nth-child(3)');

    await open(imported.key);
    const firstPage = await listed();
    await follow('Earlier traces');
    const latestFirst = [...firstPage, ...(await listed())];
    expect(latestFirst.map((text) => text.slice(0, 8))).toEqual(inputs.map((text) => text.slice(0, 8)).reverse());

    await open(imported.key);
    await follow('Failures and errors');
    expect(await texts('.trace[id] time')).toEqual(['2025-03-01 12:02:00', '2025-03-01 12:01:00']);
    expect(await texts('.row bdi')).toEqual(expect.arrayContaining(['No verdict.', `It read ${SCRIPT}`]));
    expect(await downloadDataset(page)).toMatchObject([
      { input: [{ content: 'broken' }], metadata: { scores: { polite: null } } },
      { input: [{ content: SCRIPT }], metadata: { output: `About ${SCRIPT}`, scores: { polite: 0 } } },
    ]);
    const withoutErrors = await page.getByText('Download without errors').getAttribute('href');
    expect(await (await fetch(server.url + withoutErrors)).json()).toMatchObject({ input: [{ content: SCRIPT }] });

    for (const query of ['range=soon', 'from=2025-02-30', 'from=2025-03-02&to=2025-03-01'])
      expect((await fetch(`${server.url}/monitors/${imported.key}?${query}`)).status).toBe(400);
  });

  describeIf(OPENSEARCH, 'EVALS_TEST_OPENSEARCH_URL is not set; .ci/opensearch starts a server')(
    'on OpenSearch',
    () => {
      test('shows a revoked key, the recovery and an outage', async () => {
        const { monitors } = deployment.evals;
        const { traceId, spanId, attributes } = chatSpan('hello', 0);
        const span = { '@timestamp': new Date(Date.now() - MINUTE), trace_id: traceId, span_id: spanId, attributes };
        const put = async (path, body) => {
          const headers = { 'content-type': 'application/json' };
          const reply = await send(`${OPENSEARCH}/${index}${path}`, {
            method: 'PUT',
            headers,
            body: JSON.stringify(body),
          });
          expect(await reply.body.json()).not.toHaveProperty('error');
        };
        await put('', { mappings: { properties: { trace_id: { type: 'keyword' }, span_id: { type: 'keyword' } } } });
        await put('/_doc/1?refresh=true', span);
        await monitors.apply(searching);
        await open(searching.key);
        const afterWindow = async (title) => (await monitors.trigger(searching.key), health(title));

        expect(await afterWindow('Healthy')).toContain('over 1 scored trace.');
        isKeyRevoked = true;
        expect(await afterWindow('Failing')).toContain('status 401: the API key was revoked');
        isKeyRevoked = false;
        expect(await afterWindow('Healthy')).toContain('1 of the last 3 windows failed');
        gateway.close().closeAllConnections();
        expect(await afterWindow('Failing')).toContain('ECONNREFUSED');
        await monitors.delete(searching.key);
        await (await send(`${OPENSEARCH}/${index}`, { method: 'DELETE' })).body.dump();
      });
    },
  );
});
