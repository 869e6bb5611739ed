import { expect, test } from '@jest/globals';
import { waitFor } from '../support/wait';
import { CONCURRENCY, describeWithRelease, never, setUp } from './versions';

describeWithRelease('upgrading from', () => {
  test.concurrent('its store and its bundle are read, and its run is finished', async () => {
    let refused = ['answer q1', 'judge q2'];
    const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(
      4,
      (call) => refused.includes(call) && { status: 400 },
    );
    const before = await old.start('run', 'qa.eval.ts', '--id', id, '--report', 'bundle', '--json').ended;
    expect(before.json).toMatchObject([{ rows: { passed: 2, error: 2 } }]);
    expect(ledger).toHaveLength(9);

    const [oldRows, ...todaysRows] = await Promise.all([
      old.start('show', 'bundle', '--rows', '--json').ended,
      today.start('show', 'bundle', '--rows', '--json').ended,
      today.start('show', id, '--rows', '--json').ended,
    ]);
    expect(oldRows.json).toHaveLength(4);
    for (const { json } of todaysRows) expect(json).toMatchObject(oldRows.json);

    refused = [];
    const after = await today.succeed('retry', id, '--baseline', 'bundle', '--json');
    expect(after.json).toMatchObject([{ passed: true, rows: { passed: 4 } }]);
    expectEachCallPaidOnce();
  });

  test.concurrent('its run in flight goes on when its worker is killed', async () => {
    // Over 200 rows, so that they travel in spans. The held calls leave rows at each of their three stages.
    const rows = 210;
    const held = [];
    const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(rows, (call, caller) => {
      const stage = ['plan', 'answer', 'judge'][held.length % 3];
      if (caller !== 'old' || ledger.length <= 60 || !call.startsWith(stage)) return undefined;
      held.push(call);
      return never();
    });
    const dying = await old.worker();
    const waiting = old.succeed('start', 'qa', '--id', id, '--task-queue', id, '--wait', '--json');
    // Every slot now waits for a call, so all that was paid for is in the store.
    await waitFor(() => held.length === CONCURRENCY);
    await dying.kill('SIGKILL');

    const heir = await today.worker();
    expect((await waiting).json).toMatchObject([{ passed: true, rows: { total: rows, passed: rows } }]);
    await heir.kill('SIGKILL');
    expectEachCallPaidOnce();
  });
});
