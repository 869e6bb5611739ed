import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { defineMonitor, scorer } from '../../src';
import { presentAlerts } from '../../src/analysis/present-alerts';
import { publishRun } from '../../src/engine/publishing/publish-run';
import { slack, webhook } from '../../src/publish';
import { nameDestinations } from '../../src/publish/destination';
import { openDatabase } from '../../src/store/database';
import { holderName } from '../../src/store/leases';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';
import { RESET } from '../support/model-server';
import { at, newKey } from '../support/monitors';
import { repeated } from '../support/stored-runs';
import { storedWindow } from '../support/stored-windows';
import { startReceiver } from './support';

let db, store;
beforeAll(async () => {
  db = await openDatabase(join(tempFolder(), 'evals.db'));
  store = new Store(db, 'default');
});
afterAll(() => db.destroy());

const scored = (passed, failed = 0) => repeated([passed, 1], [failed, 0]);
const FAILURE = { type: 'UpstreamFailed', message: 'sampleTraces failed: HTTP 503.' };

/** A monitor with a floor of 0.7 over 10 traces, whose windows are written straight into the store, a minute each. */
async function watched({ alert, before = [] } = {}) {
  const receiver = await startReceiver();
  const monitor = defineMonitor({
    key: newKey(),
    every: '1m',
    scorers: [scorer('right', () => true, { minPassRate: 0.7 })],
    publish: [...before, webhook(receiver.url)],
    alert: { minTraces: 10, ...alert },
  });
  const publish = async (id, definition = monitor) =>
    publishRun(definition, await store.runs.get(id), { store, signal: new AbortController().signal });
  let minute = 0;
  const write = (rows, { end = ++minute, length = 1, ...options } = {}) =>
    storedWindow(store, monitor.key, [at(end - length), at(end)], rows, options);

  /** Ends a window, and gives the types of the events that the webhook took for it. */
  async function window(rows, options) {
    const earlier = receiver.taken.length;
    await publish(await write(rows, options));
    return receiver.types().slice(earlier).join();
  }
  return {
    monitor,
    key: monitor.key,
    receiver,
    publish,
    write,
    window,
    present: () => presentAlerts(store, monitor.key),
  };
}

test('a breach names the commonest kind of failure among the traces that it is over', async () => {
  const channel = await startReceiver();
  const { window, receiver } = await watched({ before: [slack(channel.url)] });
  const kind = (label, score = 0) => ({ scores: [score], label });
  expect(await window(repeated([6, 1], [4, kind('earlier')]))).toBe('');
  expect(await window(repeated([4, kind('fine', 1)], [1, kind('rude')], [3, kind('<!channel>')], [2, 0]))).toBe(
    'breached',
  );
  expect(receiver.taken[0].data).toMatchObject({ label: '<!channel>' });
  expect(channel.taken[0].text).toContain('The commonest kind of failure is "&lt;!channel&gt;", in 3 of them.');
});

test('a breach needs the whole interval under the floor, and ends at the floor itself', async () => {
  const channel = await startReceiver();
  const { window, receiver } = await watched({ before: [slack(channel.url)] });
  expect(await window(scored(10))).toBe('');
  expect(await window(scored(5, 5))).toBe('');
  expect(await window(scored(4, 6))).toBe('breached');
  expect(await window(scored(1, 9))).toBe('');
  expect(await window(scored(6, 4))).toBe('');
  expect(await window(scored(7, 3))).toBe('recovered');

  const [breach, recovery] = receiver.taken.map(({ data }) => data);
  expect(breach).toMatchObject({ scorer: 'right', passRate: 0.4, minPassRate: 0.7, traces: 10 });
  expect(breach.ci95).toEqual([expect.closeTo(0.168, 3), expect.closeTo(0.687, 3)]);
  expect(recovery).toMatchObject({ scorer: 'right', passRate: 0.7, cause: 'evals.breached' });
  expect(channel.taken.map(({ text }) => /\w+ from \S+ to \d+%/.exec(text)[0])).toEqual([
    'fell from 50% to 40%',
    'rose from 10% to 70%',
  ]);
});

test('small windows add up, and errors, skips and repeated traces do not count', async () => {
  const { window, receiver } = await watched();
  const failing = (...ids) => ids.map((id) => ({ id, scores: [0] }));
  expect(await window([...failing(...'abcde'), ...repeated([4, 'error'], [9, 'skipped'])])).toBe('');
  expect(await window([])).toBe('');
  expect(await window(failing(...'abcdefghi'))).toBe('');
  expect(await window(failing(...'ij'))).toBe('breached');
  expect(receiver.taken[0].data).toMatchObject({ passRate: 0, traces: 10 });
});

test("only a floor that the user set counts, and only this version's scores", async () => {
  const { window, present } = await watched();
  expect(await window(scored(0, 20), { scorers: [{}] })).toBe('');
  const scorers = [{ minPassRate: 0.7, version: '2' }];
  expect(await window(scored(0, 5), { scorers })).toBe('');
  expect(await window(scored(0, 5), { scorers })).toBe('breached');
  // Taking the floor away is no recovery.
  expect(await window(scored(0, 5), { scorers: [{ version: '2' }] })).toBe('');
  expect((await present()).active).toEqual([]);
});

test('a backfill and a second pass raise and clear nothing, also once the runs are deleted', async () => {
  const { key, window, write, publish, receiver, present } = await watched();
  const latest = await write(scored(0, 10), { end: 10 });
  await publish(latest);
  await publish(latest);
  expect(await window(scored(50), { end: 5 })).toBe('');
  expect(await window([], { end: 6, failure: FAILURE })).toBe('');

  await db.deleteFrom('runs').where('key', '=', key).execute();
  expect(await window(scored(50), { end: 9 })).toBe('');
  expect(await window(scored(0, 10), { end: 11 })).toBe('');
  expect((await present()).active).toMatchObject([{ type: 'evals.breached', since: at(10) }]);
  expect(await window(scored(10), { end: 12 })).toBe('recovered');
  expect(receiver.types()).toEqual(['breached', 'recovered']);
});

test('a judge that is down is one failure and no breach, and only a score shows that it is back', async () => {
  const { window, receiver } = await watched();
  const errors = repeated([20, 'error']);
  expect(await window(errors)).toBe('failing');
  expect(await window(errors, { failure: { type: 'NoRowsPersisted', message: 'None.' } })).toBe('');
  expect(await window([])).toBe('');
  expect(await window([], { failure: FAILURE })).toBe('');
  expect(await window([])).toBe('');
  expect(await window(scored(1))).toBe('recovered');
  expect(await window([], { failure: FAILURE })).toBe('failing');
  expect(await window([])).toBe('recovered');
  expect(receiver.taken.map(({ data }) => data.cause)).toEqual([
    'right gave 20 errors (HTTP 500).',
    'evals.failing',
    FAILURE.message,
    'evals.failing',
  ]);
});

test('a judge that fails on half of the traces is failing, and has not recovered until its errors are few', async () => {
  const { window } = await watched();
  const flaky = (scores, errors) => repeated([scores, 1], [errors, 'error']);
  expect(await window(flaky(1, 1))).toBe('');
  expect(await window(flaky(10, 10))).toBe('failing');
  expect(await window(flaky(2, 2))).toBe('');
  expect(await window(flaky(16, 4))).toBe('');
  expect(await window(flaky(19, 1))).toBe('recovered');
});

test('silence counts the time that windows found empty, once, and not a pause', async () => {
  const { window, receiver } = await watched({ alert: { silentAfter: '5m' } });
  expect(await window([], { end: 2, length: 2 })).toBe('');
  expect(await window([], { end: 3, length: 2 })).toBe('');
  expect(await window([], { end: 60 })).toBe('');
  expect(await window([], { end: 61 })).toBe('silent');
  expect(await window([], { end: 62 })).toBe('');
  expect(await window(scored(1), { end: 63 })).toBe('recovered');
  expect(await window([], { end: 64 })).toBe('');
  expect(receiver.taken[0].data.cause).toBe('No trace has come for 5m.');
});

test('the silence of a monitor of sessions is told in sessions', async () => {
  const channel = await startReceiver();
  const { write, publish } = await watched({ alert: { silentAfter: '1m' }, before: [slack(channel.url)] });
  for (const rows of [[], scored(1)]) {
    const { id, total, spec, status, summary } = await store.runs.get(await write(rows));
    await store.runs.reopen(id, { total, spec: { ...spec, window: { ...spec.window, sessions: true } } });
    await store.runs.close(id, { status, summary });
    await publish(id);
  }
  expect(channel.taken.map(({ text }) => text)).toEqual([
    expect.stringContaining('No session has ended for 1m.'),
    expect.stringContaining('Sessions are ending again.'),
  ]);
});

test('what a destination missed comes later, in order and under its first id, and others get it once', async () => {
  const other = await startReceiver();
  const { window, receiver, present } = await watched({ before: [webhook(other.url)] });
  receiver.reply = () => RESET;
  await expect(window(scored(0, 10))).rejects.toMatchObject({ fault: { retryable: true } });
  // The next window does not wait for it.
  receiver.reply = () => 429;
  await expect(window(scored(10))).rejects.toMatchObject({ fault: { retryable: false } });
  expect((await present()).failures).toMatchObject([
    { text: expect.stringMatching(/^Publishing to webhook 2 failed: HTTP 429\..* 2 alerts/) },
  ]);

  receiver.reply = () => undefined;
  expect(await window(scored(10))).toBe('breached,recovered');
  expect(receiver.taken).toEqual(other.taken);
  const [breach, recovery] = other.calls.map(({ headers }) => headers['webhook-id']);
  expect(receiver.calls.map(({ headers }) => headers['webhook-id'])).toEqual([breach, breach, breach, recovery]);
  expect(recovery).not.toBe(breach);
  expect(await present()).toEqual({ active: [], failures: [] });
});

test('a refusal is not retried, holds up nothing, and shows until the destination takes something', async () => {
  const { write, publish, window, receiver, present } = await watched();
  receiver.reply = () => 401;
  const id = await write(scored(0, 10));
  for (const attempt of [1, 2]) {
    await expect(publish(id)).rejects.toThrow('Publishing to webhook failed: HTTP 401.');
    expect([attempt, receiver.calls.length]).toEqual([attempt, 1]);
  }
  receiver.reply = () => undefined;
  expect(await window(scored(0, 10))).toBe('');
  expect((await present()).failures).toMatchObject([{ runId: id }]);
  expect(await window(scored(10))).toBe('recovered');
  expect((await present()).failures).toEqual([]);
});

test('a long Retry-After holds up no window', async () => {
  const { window, receiver } = await watched();
  receiver.reply = () => ({ status: 429, headers: { 'retry-after': '600' } });
  await expect(window(scored(0, 10))).rejects.toMatchObject({ fault: { retryable: false } });
  receiver.reply = () => undefined;
  expect(await window([])).toBe('breached');
});

test('a worker with an older definition loses no change, and a new destination hears of what is open', async () => {
  const { monitor, window, write, publish, receiver } = await watched();
  await window(scored(10));
  await publish(await write(scored(0, 10)), { ...monitor, publish: [], publishes: false });
  expect(await window(scored(0, 10))).toBe('breached');

  const added = await startReceiver();
  await publish(await write([]), { ...monitor, publish: [...monitor.publish, webhook(added.url)] });
  expect([receiver.types(), added.types()]).toEqual([['breached'], ['breached']]);
});

test('removing a destination hands what it missed to no other', async () => {
  const away = await startReceiver(() => 503);
  const { monitor, window, write, publish, receiver, present } = await watched({ before: [webhook(away.url)] });
  await expect(window(scored(0, 10))).rejects.toThrow('Publishing to webhook failed');
  await publish(await write(scored(0, 10)), { ...monitor, publish: monitor.publish.slice(1) });
  expect(receiver.types()).toEqual(['breached']);
  expect((await present()).failures).toEqual([]);
});

test('what version 0.2 kept under a place in the list goes to the destination in that place', async () => {
  const first = await startReceiver();
  const { key, window, receiver, present } = await watched({ before: [webhook(first.url)] });
  const alert = { type: 'evals.failing', cause: 'Down.', unproven: ['right'] };
  await store.publishing.updateKey(key, () => ({
    alerts: { windowEnd: at(0), quietMs: 0, active: [{ ...alert, since: at(0) }] },
    outbox: { webhook: [], 'webhook 2': [{ id: 'msg_1', change: 'raised', alert, key }] },
    failures: { 'webhook 2': { cause: 'HTTP 503', retryable: true, runId: 'old', at: 0 } },
  }));
  expect((await present()).failures[0].text).toMatch(/to webhook 2 failed.* 1 alert/);
  await window(scored(10));
  expect([first.types(), receiver.types()]).toEqual([['recovered'], ['failing', 'recovered']]);
  expect((await present()).failures).toEqual([]);
});

test('a dead worker loses its lease on a destination', async () => {
  const { key, monitor, window } = await watched();
  const name = `destination ${key} ${nameDestinations(monitor.publish)[0].id}`;
  await store.leases.acquire(name, { holder: holderName(spawnSync('true').pid) });
  expect(await window(scored(0, 10))).toBe('breached');
});

test('the alerts of a monitor that no longer publishes are unknown', async () => {
  const { window, write, present } = await watched();
  expect((await present()).active).toBeNull();
  await window(scored(0, 10));
  await write(scored(10));
  expect((await present()).active).toHaveLength(1);
  await write(scored(10));
  expect((await present()).active).toBeNull();
});
