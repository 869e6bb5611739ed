import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { openDatabase } from '../../src/store/database';
import { eraseBatchRequests, ProviderBatchStore } from '../../src/store/provider-batches';
import { tempFolder } from '../support/folders';
import { hasPostgres, newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { collect } from '../support/wait';

const lane = { slot: 'task', model: 'm', modelHash: 'h' };

function equalRequestsOn(newLocation) {
  let db, store;
  beforeAll(async () => {
    db = await openDatabase(await newLocation());
    store = new ProviderBatchStore(db);
  });
  afterAll(() => db.destroy());

  function newRun() {
    const ref = randomUUID();
    const request = { ref, id: 'r', slot: 'task', pass: 1, bytes: 3, max_output: null, data: 'ask' };
    const indexes = async (heads) => (await collect(heads)).map(({ idx }) => idx);
    return {
      /** Takes the cache key of each row's request, by the row's index. */
      async enqueue(keys) {
        for (const [idx, cache_key] of Object.entries(keys))
          await store.enqueue({ ...request, idx: Number(idx), cache_key }, lane);
      },
      queued: () => indexes(store.queued(ref, lane)),
      async send(key) {
        await store.draft(ref, { key, lane }, { idx: 99, id: '' });
        return indexes(store.sent(ref, key));
      },
      settle: (key, idx, data) => store.settle(ref, key, [{ idx, id: 'r', data }]),
      outcomeOf: async (idx) => (await store.requestsOf(ref, idx, 'task'))[0]?.data,
      forget: (idx) => eraseBatchRequests(db, ref, idx),
    };
  }

  test('of the requests of a run with one cache key, one is sent, and all get its outcome', async () => {
    const [run, other] = [newRun(), newRun()];
    await other.enqueue({ 0: 'a' });
    await run.enqueue({ 1: 'a', 2: 'b', 3: 'a', 4: null, 5: null });
    expect(await run.queued()).toEqual([1, 2, 4, 5]);
    expect(await run.send('one')).toEqual([1, 2, 4, 5]);
    await run.enqueue({ 0: 'a', 6: null });
    expect(await run.queued()).toEqual([6]);

    await run.settle('one', 1, 'reply');
    await run.settle('one', 4, 'another');
    expect(await Promise.all([0, 1, 2, 3, 6].map(run.outcomeOf))).toEqual(['reply', 'reply', null, 'reply', null]);
    expect(await other.queued()).toEqual([0]);
  });

  test('when the one that was sent expires or is forgotten, one is sent again', async () => {
    const run = newRun();
    await run.enqueue({ 0: 'a', 1: 'a', 2: 'a' });
    await run.send('one');
    await run.settle('one', 0, undefined);
    expect(await run.send('two')).toEqual([0]);
    await run.forget(0);
    await run.settle('two', 0, 'missing from its batch');
    expect(await run.send('three')).toEqual([1]);
  });
}

describe('on SQLite', () => equalRequestsOn(() => join(tempFolder(), 'evals.db')));
describeIf(hasPostgres, 'PostgreSQL is not installed')('on PostgreSQL', () => equalRequestsOn(newPostgresDatabase));
