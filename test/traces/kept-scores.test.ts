import { expect, test } from '@jest/globals';
import { contentHashOf, KeptScores } from '../../src/engine/windows/kept-scores';
import { plainResult, TASK_SLOT } from '../../src/runs/result';
import { Store } from '../../src/store/store';
import { scratch, T0 } from './fixtures';

const { openSpans } = scratch();
const SLOT = 'score:["polite","1"]';
const reading = (output, more = {}, latencyMs = 900) => ({ trace: { input: 'Tide?', output, latencyMs }, ...more });

/** A store in which a run of the first minute has scored this reading. */
async function scored(payload) {
  const store = new Store((await openSpans()).db, 'default');
  const ref = await store.rows.newDraft('first');
  await store.rows.append(ref, [{ id: 'trace', index: 0, input: null, metadata: {} }]);
  await store.results.checkpoint(ref, 0, plainResult(TASK_SLOT, 'done', 0, payload));
  const spec = {
    kind: 'monitor',
    config: { key: 'live' },
    labels: {},
    window: { to: new Date(T0 + 60_000).toISOString() },
  };
  await store.runs.create({ id: 'first', ref, total: 1, spec });
  const keep = (of, score) =>
    store.traceScores.claim(
      { monitor: 'live', traceId: 'trace', slot: SLOT },
      { score, runId: 'first', payload: { contentHash: contentHashOf(of), spansHash: of.spansHash } },
    );
  await keep(payload, 0.25);
  const find = async (now) => (await new KeptScores(store, 'live').find('trace', now, [SLOT])).get(SLOT)?.score;
  return { keep, find, forget: () => store.results.forgetReading(ref, 0) };
}

test('each input and output of a trace keeps its first score', async () => {
  const [plan, final] = [reading('A plan', { spansHash: 'a' }), reading('High.', { spansHash: 'b' })];
  const { keep, find } = await scored(plan);
  expect(await find(final)).toBeUndefined();
  await keep(final, 1);
  expect(await keep(final, 0)).toMatchObject({ score: 1 });
  expect([await find(plan), await find(final), await find({ ...final, spansHash: 'c' })]).toEqual([0.25, 1, 1]);
  expect(await find(reading('Read another way', { spansHash: 'a' }))).toBe(0.25);
});

test('a score with no hash of the spans holds until the trace has grown', async () => {
  const { find, forget } = await scored(reading("content='High.'"));
  const now = { spansHash: 'a', lastStartMs: T0 };
  expect(await find(reading('High.', now))).toBe(0.25);
  expect(await find(reading('High.', now, 2000))).toBeUndefined();
  expect(await find(reading('High.', { ...now, lastStartMs: T0 + 60_000 }))).toBeUndefined();
  await forget();
  expect(await find(reading('High.', now))).toBeUndefined();
});
