import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { registerSecret } from '../../src/errors/secrets';
import { openDatabase } from '../../src/store/database';
import { Store } from '../../src/store/store';
import { describeIf } from '../support/shared';
import { collect, scratch, span, spanId, T0, traceId } from '../traces/fixtures';

const { folder } = scratch();
const postgresUrl = process.env.EVALS_TEST_POSTGRES_URL;
const between = (from, to) => ({ from: new Date(T0 + from), to: new Date(T0 + to) });
const log = (name, content) => ({ traceId: traceId(1), spanId: spanId(1), timeMs: T0, name, body: { content } });

const contract = (location) => () => {
  let db, spans;
  const fresh = () => new Store(db, randomUUID()).spans;
  beforeAll(async () => void (db = await openDatabase(location)));
  beforeEach(() => void (spans = fresh()));
  afterAll(() => db.destroy());

  test('gives spans back as they were, by any spelling of the id', async () => {
    const saved = [
      span(1, { text: 'NUL \0, half \ud83c, 🌊' }, { trace: 0xab, from: 0.25 }),
      span(2, {}, { trace: 0xab }),
    ];
    await spans.save({ spans: [...saved, span(3)].reverse() });
    for (const id of [traceId(0xab), 'AB', Buffer.from(traceId(0xab), 'hex').toString('base64')]) {
      expect(await spans.read(id)).toEqual(saved);
    }
    expect(await spans.read(traceId(7))).toEqual([]);
  });

  test('keeps the first copy of a span, and counts only what is new', async () => {
    expect(await spans.save({ spans: [span(1), span(1)] })).toEqual({ spans: 1, logs: 0 });
    expect(await spans.save({ spans: [span(1, { late: true }), span(2)] })).toEqual({ spans: 1, logs: 0 });
    expect(await spans.read(traceId(1))).toEqual([span(1), span(2)]);
  });

  test('stores each span once when overlapping batches come at once', async () => {
    const batch = Array.from({ length: 1100 }, (_, n) => span(n + 1));
    const counts = await Promise.all([batch, batch.toReversed()].map((each) => spans.save({ spans: each })));
    expect(counts[0].spans + counts[1].spans).toBe(1100);
  });

  test('stores none of a batch that fails', async () => {
    const batch = [...Array.from({ length: 1000 }, (_, n) => span(n + 1)), span(2000, { notJson: 1n })];
    await expect(spans.save({ spans: batch })).rejects.toThrow('BigInt');
    expect(await spans.read(traceId(1))).toEqual([]);
  });

  test('joins log records to a span that comes later, in order and with their repeats', async () => {
    const logs = ['yes', 'why?', 'yes'].map((content) => log('gen_ai.user.message', content));
    expect(await spans.save({ logs })).toEqual({ spans: 0, logs: 3 });
    expect(await spans.save({ logs })).toEqual({ spans: 0, logs: 0 });
    expect(await spans.read(traceId(1))).toEqual([]);
    await spans.save({ spans: [span(1)] });
    const [{ events }] = await spans.read(traceId(1));
    expect(events.map(({ body }) => body.content)).toEqual(['yes', 'why?', 'yes']);
  });

  test('lists each trace in the one window in which its last span starts', async () => {
    const starts = fc.array(
      fc.integer({ min: 0, max: 59 }).map((half) => half / 2),
      { minLength: 1, maxLength: 4 },
    );
    await fc.assert(
      fc.asyncProperty(fc.array(starts, { maxLength: 12 }), async (traces) => {
        const store = fresh();
        await store.save({
          spans: traces.flatMap((times, t) => times.map((from, n) => span(n + 1, {}, { trace: t + 1, from, to: 99 }))),
        });
        for (const window of [0, 1, 2]) {
          const expected = traces.flatMap((times, t) =>
            Math.floor(Math.max(...times) / 10) === window ? [traceId(t + 1)] : [],
          );
          expect((await collect(store.list(between(window * 10, window * 10 + 10)))).sort()).toEqual(expected);
        }
      }),
      { seed: 4, numRuns: 20 },
    );
  });

  test('lists and prunes more than a page of traces that start at one time', async () => {
    const ids = Array.from({ length: 1200 }, (_, n) => n + 1);
    await spans.save({ spans: ids.flatMap((trace) => [span(1, {}, { trace }), span(2, {}, { trace })]) }, new Date(T0));
    expect((await collect(spans.list(between(0, 5)))).sort()).toEqual(ids.map(traceId));
    expect(await spans.prune(new Date(T0 + 1))).toBe(2400);
  });

  test('prunes by the time of arrival', async () => {
    await spans.save({ spans: [span(1)], logs: [log('gen_ai.choice', 'old')] }, new Date(T0 + 999));
    await spans.save({ spans: [span(2)] }, new Date(T0 + 1000));
    expect(await spans.prune(new Date(T0 + 1000))).toBe(2);
    expect(await spans.read(traceId(1))).toEqual([span(2)]);
  });

  test('keeps namespaces apart', async () => {
    const other = fresh();
    await spans.save({ spans: [span(1)] });
    expect(await other.read(traceId(1))).toEqual([]);
    expect(await collect(other.list(between(0, 5)))).toEqual([]);
    expect(await other.save({ spans: [span(1), span(9)] }, new Date(0))).toEqual({ spans: 2, logs: 0 });
    expect(await collect(spans.list(between(0, 5)))).toEqual([traceId(1)]);
    expect(await other.prune(new Date(Date.now() + 1000))).toBe(2);
    expect(await spans.read(traceId(1))).toEqual([span(1)]);
  });

  test("does not store this process's secrets", async () => {
    registerSecret('a-key-that-a-span-quotes');
    await spans.save({ spans: [span(1, { header: 'Bearer a-key-that-a-span-quotes' })] });
    expect((await spans.read(traceId(1)))[0].attributes).toEqual({ header: 'Bearer [redacted]' });
  });
};

describe('spans in SQLite', contract(join(folder, 'spans.db')));
describeIf(postgresUrl, 'EVALS_TEST_POSTGRES_URL is not set')('spans in PostgreSQL', contract(postgresUrl));
