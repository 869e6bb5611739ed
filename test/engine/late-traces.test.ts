import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { workflowExecutions } from '../../src';
import { beginWindow } from '../../src/engine/windows/begin-window';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';
import { at, noting } from '../support/monitors';
import { chatSpan } from '../support/spans';

let store;
beforeAll(async () => (store = await Store.open('default', join(tempFolder(), 'evals.db'))));
afterAll(() => store.close());

/** An hourly monitor over an outside source, whose windows are sampled as a schedule would ask for them. */
function hourly(options) {
  const spans = [];
  const source = {
    async *list({ from, to }) {
      yield* spans.filter(({ startMs }) => startMs >= from && startMs < to).map(({ traceId }) => traceId);
    },
    read: async (id) => spans.filter(({ traceId }) => traceId === id),
  };
  const { monitor } = noting({ every: '1h', lag: 0, source, ...options });
  /** Gives the inputs of the window that ends at that hour. */
  async function sample(hour, firing = {}, changes = {}) {
    const scheduledAt = new Date(at(hour * 60)).toISOString();
    const runId = `${monitor.key}-${scheduledAt.slice(0, 19)}Z`;
    const scope = { store, runId, workflowId: runId, taskQueue: 'q', signal: new AbortController().signal };
    const fired = { isBackfill: false, scheduleBegan: 0, ...firing };
    await beginWindow(await store.runs.find(runId), { ...monitor, ...changes }, { scheduledAt }, fired, scope);
    const { ref, total } = await store.runs.get(runId);
    return (await store.rows.read(ref, { from: 0, to: total })).map(({ input }) => input).sort();
  }
  return { sample, arrive: (hour, ...inputs) => spans.push(...inputs.map((input) => chatSpan(input, at(hour * 60)))) };
}

test('a late trace is taken once, up to a day late, and not from before the schedule or from a pause', async () => {
  const { sample, arrive } = hourly();
  const began = { scheduleBegan: at(30) };
  arrive(0.7, 'on time');
  expect(await sample(1, began)).toEqual(['on time']);
  arrive(0.2, 'before the schedule');
  arrive(0.8, 'late');
  expect(await sample(2, began)).toEqual(['late']);
  expect(await sample(3, began)).toEqual([]);
  arrive(10, 'in a pause');
  expect(await sample(26, began)).toEqual([]);
  arrive(1.5, 'over a day late');
  arrive(2.5, 'under a day late');
  expect(await sample(27, began)).toEqual(['under a day late']);
});

test('a backfill keeps its bounds, and what it took is not late any more', async () => {
  const { sample, arrive } = hourly();
  await sample(1);
  await sample(2);
  arrive(0.5, 'first');
  arrive(1.5, 'second');
  expect(await sample(2, { isBackfill: true })).toEqual(['second']);
  expect(await sample(3, { isBackfill: true })).toEqual([]);
  expect(await sample(4)).toEqual(['first']);
});

test('late traces wait for room under the cap, and those that the cap or the rate left out are not late', async () => {
  const { sample, arrive } = hourly({ maxTraces: 2 });
  arrive(0.5, 'a', 'b', 'c');
  expect(await sample(1)).toHaveLength(2);
  arrive(0.5, 'late 1', 'late 2', 'late 3');
  arrive(1.5, 'd', 'e');
  expect(await sample(2)).toEqual(['d', 'e']);
  expect([...(await sample(3)), ...(await sample(4))].sort()).toEqual(['late 1', 'late 2', 'late 3']);

  const sparse = hourly({ sampleRate: 0.01 });
  sparse.arrive(0.5, ...'abcdefgh');
  await sparse.sample(1);
  expect(await sparse.sample(2, {}, { sampleRate: 1 })).toEqual([]);
});

test("a window past a namespace's retention fails, and the search for late traces takes what is left", async () => {
  const closed = [];
  let oldestHour = 0;
  const workflowService = {
    describeNamespace: async () => ({
      config: { workflowExecutionRetentionTtl: { seconds: Math.round((Date.now() - at(oldestHour * 60)) / 1000) } },
    }),
    listWorkflowExecutions: async ({ query }) => {
      const [from, to] = query.match(/\d{4}-[^']+/g).map(Date.parse);
      const found = closed.filter(({ startMs }) => startMs >= from && startMs < to);
      return { executions: found.map(({ traceId }) => ({ execution: { runId: traceId } })), nextPageToken: [] };
    },
  };
  const client = { options: { namespace: 'short' }, workflow: {}, workflowService };
  const read = async (id) => closed.filter(({ traceId }) => traceId === id);
  const { sample } = hourly({ source: { ...workflowExecutions({ type: 'agent', client }), read } });
  await sample(2);
  await sample(3);
  oldestHour = 1.5;
  closed.push(chatSpan('late', at(2.5 * 60)));
  expect(await sample(4)).toEqual(['late']);
  oldestHour = 4.5;
  await expect(sample(5, { isBackfill: true })).rejects.toMatchObject({ type: 'HistoryExpired' });
});
