import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { defineMonitor, scorer } from '../../src';
import { persist } from '../../src/exports/exports';
import { forget } from '../../src/store/deleting/forget';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { describeWithBrowser, downloadDataset, launchBrowser, newPage } from '../support/browser';
import { deploy } from '../support/deployment';
import { tempFolder } from '../support/folders';
import { SCRIPT } from '../support/hostile-text';
import { at, newKey, runWindow } from '../support/monitors';
import { chatSpan } from '../support/spans';
import { repeated, storedRun } from '../support/stored-runs';

const judged = [];
const TRACES = ['fine', 'rude-1', 'rude-2', 'vague-1'];
const monitor = defineMonitor({
  key: newKey(),
  every: '1m',
  source: {
    async *list() {
      yield* TRACES;
    },
    read: async (id) => [chatSpan(id, at(0.5))],
  },
  scorers: [scorer('polite', ({ id }) => (judged.push(id), { score: id === 'fine', label: `is ${id.split('-')[0]}` }))],
});

describeWithBrowser('choosing where to look', () => {
  let deployment, store, server, browser, page, run;
  const problems = [];
  const inTopic = (topic, row) => ({ ...row, metadata: topic && { topic } });
  beforeAll(async () => {
    [deployment, browser] = await Promise.all([deploy([monitor]), launchBrowser()]);
    ({ store } = deployment);
    server = await listen(dashboard(store, { onError: (error) => problems.push(error) }), { port: 0 });
    page = await newPage(browser);
    page.on('pageerror', (error) => problems.push(error.message));
    const options = { store, scorers: [{ threshold: 0.7, minPassRate: 0.9 }] };
    await storedRun(repeated([16, 0.9]), { ...options, id: 'base' });
    const rows = repeated(
      [3, inTopic('billing', { scores: [0.9] })],
      [1, inTopic('crashing', { scores: [1] })],
      [7, inTopic('crashing', { error: 'Down.' })],
      [1, inTopic(undefined, { scores: [0.9] })],
      [3, inTopic(undefined, { scores: [0.6], label: SCRIPT })],
      [1, inTopic('billing', { scores: [0.6], label: 'curt' })],
    );
    run = await storedRun(rows, { ...options, id: 'next' });
  });
  afterEach(() => expect(problems.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser.close(), server.close(), deployment.stop()]));

  const textsOf = async (selector) =>
    (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' ').trim());
  async function idsAfter(link, count) {
    await link.click();
    await page.getByText(`${count} ${count === 1 ? 'row matches' : 'rows match'}`).waitFor();
    return page.locator('#row-list summary code').allTextContents();
  }
  const linkIn = (selector, name) => page.locator(selector).getByRole('link', { name, exact: true });

  describe.each([
    ['report', async () => pathToFileURL((await persist({ run, changes: [] }, tempFolder())).dashboardPath).href],
    ['dashboard', () => `${server.url}/run?id=next`],
  ])("a run's %s", (_, addressOf) => {
    beforeAll(async () => page.goto(await addressOf()));

    test('has the pass rate beside its gate', async () => {
      expect((await textsOf('.grid section'))[0]).toMatch(/^right misses 90% gate 31.3% passed /);
    });

    test('has the slice that crashed first, with its errors beside its score, and opens each slice', async () => {
      expect(await textsOf('#slices tbody tr')).toEqual([
        expect.stringMatching(/^crashing 8 7 1 7 errors .* 1 of 8 \(12.5%\) passed$/),
        expect.stringMatching(/^\(none\) 4 0 /),
        expect.stringMatching(/^billing 4 0 /),
      ]);
      expect(await idsAfter(linkIn('#slices', '(none)'), 4)).toEqual(['r11', 'r12', 'r13', 'r14']);
      expect(await idsAfter(linkIn('#slices', 'crashing'), 8)).toHaveLength(8);
      expect(await page.getByLabel('Slice', { exact: true }).inputValue()).toBe('topic=crashing');
    });

    test('counts failures by label, and opens each kind', async () => {
      expect(await textsOf('.kinds tbody tr')).toEqual([`${SCRIPT} 3`, 'curt 1']);
      expect(await idsAfter(linkIn('.kinds', SCRIPT), 3)).toEqual(['r12', 'r13', 'r14']);
      expect(await idsAfter(linkIn('.kinds', 'curt'), 1)).toEqual(['r15']);
    });
  });

  test("a comparison's kinds and slices lead to the candidate's rows", async () => {
    await page.goto(`${server.url}/compare?base=base&candidate=next`);
    expect(await textsOf('.kinds tbody tr')).toEqual([`${SCRIPT} 0 3 +3`, 'curt 0 1 +1']);
    expect(await textsOf('#slices tbody td:first-child')).toEqual(['crashing', '(none)', 'billing']);
    expect(await idsAfter(linkIn('.kinds', 'curt'), 1)).toEqual(['r15']);
    await page.goBack();
    expect(await idsAfter(linkIn('#slices', 'billing'), 4)).toEqual(['r0', 'r1', 'r2', 'r15']);
  });

  test('a leaderboard tells long names apart, and names the cheapest of equals', async () => {
    for (const [tone, cost] of Object.entries({ formal: 0.004, casual: 0.001 })) {
      const params = { prompt: `${'You answer questions about orders. '.repeat(9)}Be ${tone}.` };
      await storedRun(repeated([8, { scores: [1], cost }]), { store, id: tone, params });
    }
    await page.goto(`${server.url}/compare/runs?run=formal&run=casual`);
    expect((await textsOf('.findings'))[0]).toMatch(
      /formal\. .*casual\. .*The cheapest of those .*casual\. It is the cheapest, at \$1\.00 per 1,000\.$/,
    );
    await page.goto(server.url);
    expect(await textsOf('#run-formal td.wrap')).toEqual([expect.stringContaining('Be formal.')]);
  });

  test("a monitor's page counts each trace's label once, opens its traces, and forgets it with them", async () => {
    await runWindow(deployment, monitor, 0, 1);
    await runWindow(deployment, monitor, 0, 2);
    expect(judged).toHaveLength(TRACES.length);
    await page.goto(`${server.url}/monitors/${monitor.key}?range=all`);
    expect(await textsOf('.kinds tbody tr')).toEqual(['is rude 2', 'is vague 1']);
    await linkIn('.kinds', 'is rude').click();
    await page.getByText('Labelled is rude').waitFor();
    expect((await textsOf('.trace summary code')).sort()).toEqual(['rude-1', 'rude-2']);
    expect(await downloadDataset(page)).toHaveLength(2);

    await forget(store, ['vague-1']);
    await page.reload();
    expect(await textsOf('.kinds tbody tr')).toEqual(['is rude 2', '(no label) 1']);
    expect(JSON.stringify([...(await store.traceScores.read(monitor.key, 'vague-1'))])).not.toContain('is vague');
  });
});
