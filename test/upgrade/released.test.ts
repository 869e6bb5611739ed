import { afterAll, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { at } from '../support/monitors';
import { chatSpan } from '../support/spans';
import { waitFor } from '../support/wait';
import { CONCURRENCY, describeWithRelease, never, setUp } from './versions';

function asOtlp(spans) {
  const encoded = spans.map(({ startMs, endMs, attributes, ...span }) => ({
    ...span,
    startTimeUnixNano: `${startMs}000000`,
    endTimeUnixNano: `${endMs}000000`,
    attributes: Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } })),
  }));
  return { resourceSpans: [{ scopeSpans: [{ spans: encoded }] }] };
}

describeWithRelease('upgrading from', () => {
  const connection = Connection.lazy({ address: process.env.EVALS_TEST_TEMPORAL_ADDRESS });
  const client = new Client({ connection });
  afterAll(() => connection.close());

  /** Waits for a workflow that the release began. If it fails, `show` must say so and name `retry`, which is then run. */
  async function finish(id, today) {
    const summary = await client.workflow
      .getHandle(id)
      .result()
      .catch(() => undefined);
    if (summary !== undefined) return summary;
    const { json } = await today.start('show', id, '--json').ended;
    expect(json).toMatchObject([{ status: 'failed', failure: { message: expect.stringContaining(`retry ${id}`) } }]);
    return (await today.succeed('retry', id, '--json')).json[0];
  }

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

  // Over 200 rows travel in batches. The held calls leave rows at each of their three stages.
  test.concurrent.each([40, 210])('its open run of %i rows ends on a new worker, or after a retry', async (rows) => {
    const held = [];
    const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(rows, (call, caller) => {
      const stage = ['plan', 'answer', 'judge'][held.length % 3];
      if (caller !== 'old' || ledger.length <= 60 || !call.startsWith(stage)) return undefined;
      held.push(call);
      return never();
    });
    const dying = await old.worker();
    await old.succeed('start', 'qa', '--id', id, '--task-queue', id);
    // Every slot now waits for a call, so all that was paid for is in the store.
    await waitFor(() => held.length === CONCURRENCY);
    await dying.kill('SIGKILL');

    const heir = await today.worker();
    expect(await finish(id, today)).toMatchObject({ passed: true, rows: { total: rows, passed: rows } });
    await heir.kill('SIGKILL');
    expectEachCallPaidOnce();
  });

  test.concurrent("its monitor's open window does too, and the next window pays for none of its traces", async () => {
    const traces = Array.from({ length: 20 }, (_, index) => `q${index}`);
    let held = 0;
    const { id, folder, ledger, old, today } = await setUp(0, (_, caller) => {
      if (caller !== 'old' || ledger.length < 8) return undefined;
      held++;
      return never();
    });
    folder.write('traces.json', JSON.stringify(asOtlp(traces.map((input) => chatSpan(input, at(0))))));
    await old.succeed('traces', 'import', 'traces.json');
    const window = { from: new Date(at(0)).toISOString(), to: new Date(at(1)).toISOString() };
    const startWindow = (workflowId) =>
      client.workflow.start('runMonitor', { workflowId, taskQueue: id, args: [{ monitor: 'watch', window }] });

    const dying = await old.worker();
    await startWindow(id);
    await waitFor(() => held === CONCURRENCY);
    await dying.kill('SIGKILL');

    const heir = await today.worker();
    expect(await finish(id, today)).toMatchObject({ passed: true, rows: { total: 20, passed: 20 } });
    expect(await (await startWindow(`${id}-next`)).result()).toMatchObject({ passed: true });
    await heir.kill('SIGKILL');
    expect(ledger.map(({ call }) => call).sort()).toEqual(traces.map((input) => `judge ${input}`).sort());
  });
});
