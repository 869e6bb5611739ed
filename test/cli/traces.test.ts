import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { fromFile } from '../../src';
import { parseTime } from '../../src/text/time';
import { readRows } from '../../src/datasets/read-rows';
import { datasetRowOfTrace } from '../../src/report/dataset-rows';
import { Store } from '../../src/store/store';
import { project } from '../support/project';
import { chatSpan } from '../support/spans';
import { storeText } from '../support/store-text';
import { storedWindow } from '../support/stored-windows';
import { collect } from '../support/wait';

const HOUR = 3_600_000;

test('a trace is found, becomes a dataset, and is forgotten', async () => {
  const { folder, call, write } = project();
  const location = join(folder, '.evals/evals.db');
  expect(await call(['forget', '--trace', 'a'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no store'),
  });

  const now = Date.now();
  const spans = [1, 3].map((hours) =>
    chatSpan(`zebrafinch {{x}} ${hours}`, now - hours * HOUR, { system: 'Be kind.' }),
  );
  const [recent, old] = spans.map(({ traceId }) => traceId);
  for (const span of spans) span.attributes['user.id'] = 'ann';
  const store = await Store.open('default', location);
  await store.spans.save({ spans });
  const rows = [
    { id: recent, input: 'zebrafinch', scores: [0] },
    { id: old, scores: [1] },
  ];
  const window = await storedWindow(store, 'live', [now - 4 * HOUR, now], rows);
  await storedWindow(store, 'quiet', [now - HOUR, now], []);
  await store.close();
  expect((await call(['list', '--key', 'quiet'])).stdout).toContain('completed, no traces');

  const [listed, failed] = await Promise.all([
    call(['traces', 'list', '--since', '2h', '--where', 'user.id=ann', '--dataset']),
    call(['traces', 'list', '--monitor', 'live', '--status', 'failed', '--json']),
  ]);
  expect(failed.json).toMatchObject([{ traceId: recent, runId: window, status: 'failed' }]);
  write('bad.jsonl', listed.stdout);
  const dataset = readRows(fromFile('bad.jsonl'), { baseDir: folder, signal: new AbortController().signal });
  expect(await collect(dataset)).toEqual([
    {
      id: recent,
      index: 0,
      input: [
        { role: 'system', content: 'Be kind.' },
        { role: 'user', content: 'zebrafinch {{x}} 1' },
      ],
      metadata: { traceId: recent, input: 'zebrafinch {{x}} 1', output: 'About zebrafinch {{x}} 1', scores: {} },
    },
  ]);

  const appended = [];
  for (const command of [
    ['traces', 'show', recent],
    ['show', window, '--status', 'failed', '--dataset'],
    ['traces', 'list', '--dataset'],
  ])
    appended.push((await call([...command, '--append', 'tests.json'])).stdout);
  expect(appended).toEqual([
    'Added 1 row to tests.json.\n',
    'Added 0 rows to tests.json. It already had 1.\n',
    'Added 1 row to tests.json. It already had 1.\n',
  ]);

  const forgotten = await call(['forget', '--where', 'user.id=ann']);
  expect(forgotten).toMatchObject({ code: 0, stdout: expect.stringMatching(/Forgot 2 traces.*2 rows in 1 run/s) });
  expect(await storeText(location)).not.toContain('zebrafinch');
  expect(await call(['show', window, '--dataset'])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('Left out 2'),
  });
  expect((await call(['delete', window, 'mistyped'])).code).toBe(2);
  expect((await call(['prune', '--older-than', '0'])).stdout).toContain('Deleted 2 runs with 2 rows');
});

test("a trace's test has its earlier turns and its scores, and needs an input", () => {
  const messages = ['user', 'assistant', 'user', 'assistant', 'assistant'].map((role, turn) => ({
    role,
    content: `${turn}`,
  }));
  const scores = [{ name: 'polite', score: 0 }, { name: 'broken' }];
  expect(datasetRowOfTrace({ id: 't', input: '2', output: '4', trace: { messages }, scores })).toEqual({
    id: 't',
    input: messages.slice(0, 3),
    metadata: { traceId: 't', input: '2', output: '4', scores: { polite: 0, broken: null } },
  });
  expect(datasetRowOfTrace({ id: 't', input: 'hi', output: null }).input).toEqual([{ role: 'user', content: 'hi' }]);
  expect(
    datasetRowOfTrace({ id: 't', input: null, output: '4', trace: { messages: messages.slice(4) } }),
  ).toBeUndefined();
});

test('a time may be a duration back from now, with its unit', () => {
  expect(Math.round((Date.now() - parseTime('90m')) / HOUR / 0.5)).toBe(3);
  expect(parseTime('999999999y')).toEqual(new Date(0));
  expect(['90', '-2h', '2 fortnights', '1.2.3h', '2026-02-30', ''].map(parseTime)).toEqual(Array(6).fill(undefined));
});
