import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { toTranscript } from '../../src/models/transcript';
import { persist } from '../../src/exports/exports';
import { dashboard } from '../../src/web/dashboard';
import { listen } from '../../src/web/server';
import { annotatedRuns } from '../support/annotations';
import { describeWithBrowser, launchBrowser, newPage } from '../support/browser';
import { tempFolder } from '../support/folders';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const call = (name, args) => ({ function: { name, arguments: JSON.stringify(args, null, 1) } });
const said = (role, content) => ({ role, content });

const LOOKUP = { name: 'lookup', arguments: { order: 7 }, result: { state: 'lost' }, latencyMs: 120 };
const REFUND = { name: 'refund', arguments: { order: 7 }, result: { error: 'The bank is down.' } };
const AGENT = {
  recorded: {
    toolCalls: [LOOKUP, REFUND],
    documents: [
      { id: 'faq-9', text: 'Refunds take a week.' },
      { id: 'faq-2', text: 'Parcels get lost.' },
    ],
  },
  messages: toTranscript([
    said('user', 'Where is it?'),
    { ...said('assistant', 'I will look.'), tool_calls: [call('lookup', { order: 7 })] },
    said('tool', '{"state":"lost"}'),
    said('assistant', 'It is lost.'),
    said('user', 'Refund it.'),
    { ...said('assistant', null), tool_calls: [call('refund', { order: 7 })] },
    said('tool', 'Something went wrong.'),
    said('assistant', '[tool call] apologise({})'),
  ]),
};

const { store, judgedRun } = annotatedRuns();

describeWithBrowser('a row', () => {
  let server, browser, page;
  beforeAll(async () => {
    [server, browser] = await Promise.all([listen(dashboard(store()), { port: 0 }), launchBrowser()]);
    page = await newPage(browser);
  });
  afterAll(() => Promise.all([browser.close(), server.close()]));

  const textsOf = async (selector) =>
    (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, ' '));

  describe.each(['the dashboard', 'a report'])('on %s', (where) => {
    let address;
    beforeAll(async () => {
      const pictures = [
        { type: 'text', text: 'What are these?' },
        { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } },
        { type: 'image_url', image_url: { url: `${server.url}/outside.png` } },
      ];
      const run = await judgedRun(
        [
          AGENT,
          { input: [said('user', pictures)] },
          { output: { reply: { text: 'She said "no"\nand left.', count: '1' } } },
          { files: Object.fromEntries(Array.from({ length: 25 }, (_, at) => [`file-${at}.txt`, String(at)])) },
          // As production traces have them: only the result is among the messages, or nothing at all.
          {
            recorded: AGENT.recorded,
            messages: [said('user', 'Hi'), said('tool', '{"state":"lost"}'), said('assistant', 'Sorry.')],
          },
          { messages: Array.from({ length: 2000 }, (_, at) => said(at % 2 ? 'assistant' : 'user', `turn ${at}`)) },
        ].map((row) => ({ ...row, scores: [1] })),
      );
      address = `${server.url}/run?id=${run.name}&`;
      if (where === 'a report') {
        const { dashboardPath } = await persist({ run, changes: [] }, join(tempFolder(), 'bundle'));
        address = `${pathToFileURL(dashboardPath).href}#`;
      }
    });

    async function open(index) {
      await page.goto('about:blank');
      await page.goto(`${address}open=${index}`);
      await page.locator(`#row-${index}[open]`).waitFor();
    }

    test('has its tool calls in order within its conversation, and its documents by rank', async () => {
      await open(0);
      const lookup = 'tool lookup 120 ms Arguments order: 7 Result state: lost';
      const refund = 'tool refund error Arguments order: 7 Error The bank is down.';
      expect(await textsOf('#row-0 .turn')).toEqual([
        'user Where is it?',
        'assistant I will look.',
        lookup,
        'assistant It is lost.',
        'user Refund it.',
        refund,
        'assistant [tool call] apologise({})',
      ]);
      expect(await textsOf('#row-0 .documents li')).toEqual([
        'Rank 1 faq-9 Refunds take a week.',
        'Rank 2 faq-2 Parcels get lost.',
      ]);
      await open(4);
      expect(await textsOf('#row-4 .turn')).toEqual(['user Hi', lookup, refund, 'assistant Sorry.']);
    });

    test('shows its own image, and only links to one from outside', async () => {
      const asked = [];
      const note = (request) => asked.push(request.url());
      page.on('request', note);
      await open(1);
      await page.waitForFunction(() => document.images[0].naturalWidth === 1);
      page.off('request', note);
      expect(await textsOf('#row-1 .turn')).toEqual(['user What are these? [image 1] [image 2]']);
      expect(await page.locator('.pictures a').getAttribute('href')).toBe(`${server.url}/outside.png`);
      expect(asked.filter((url) => url.includes('outside'))).toEqual([]);
    });

    test("is found by a phrase inside an object's field", async () => {
      await open(0);
      await page.getByRole('searchbox').fill('"said" no"');
      await page.locator('#row-2 .found').waitFor();
      await page.getByRole('searchbox').fill('"left. count"');
      await page.locator('#row-2 .found mark', { hasText: 'count' }).waitFor();
      expect(await page.locator('#row-list [data-part=output]').allTextContents()).toEqual([
        'reply:\n  text: She said "no"\n    and left.\n  count: "1"',
      ]);
    });

    test('leads to all of its evidence, and says where the middle of a long conversation is', async () => {
      await open(3);
      await page.getByText('5 more files').click();
      expect(await page.locator('#row-3 a[download]:visible').count()).toBe(25);
      await open(5);
      const way = where === 'a report' ? /^1,500 more turns, in the bundle’s rows.jsonl$/ : /^1,850 more turns$/;
      expect(await textsOf('#row-5 .more')).toEqual([expect.stringMatching(way)]);
    });
  });

  test('a text that spells endlessly nested JSON stays text', async () => {
    const deep = `${'['.repeat(50_000)}${']'.repeat(50_000)}`;
    const messages = [said('assistant', `[tool call] f(${deep})`), said('tool', `{"error":${deep}}`)];
    const run = await judgedRun([{ messages, scores: [1] }]);
    await page.goto(`${server.url}/row?run=${run.name}&index=0`);
    expect(await page.locator('.call pre').allTextContents()).toEqual([deep, `{"error":${deep}}`]);
  });

  test('two objects are compared by field, in whatever order they have them', async () => {
    const runs = [];
    for (const [score, output] of [
      [1, { city: 'Paris', days: 3 }],
      [0, { days: '3', city: 'Paris' }],
    ])
      runs.push((await judgedRun([{ output, scores: [score] }], { key: 'objects' })).name);
    await page.goto(`${server.url}/compare?base=${runs[0]}&candidate=${runs[1]}&open=0`);
    expect(await page.locator('.beside pre').allTextContents()).toEqual([
      'city: Paris\ndays: 3',
      'city: Paris\ndays: "3"',
    ]);
    expect(await page.locator('ins, del').allTextContents()).toEqual(['"', '"']);
  });
});
