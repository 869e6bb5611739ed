import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { plainResult, receiptSlot } from '../../src/runs/result';
import { paidCall } from '../../src/runs/spending';
import { openDatabase } from '../../src/store/database';
import { holderName } from '../../src/store/leases';
import { ResultWrite } from '../../src/store/result-writer';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';
import { hasPgBouncer, startPgBouncer } from '../support/pgbouncer';
import { hasPostgres, newPostgresDatabase } from '../support/postgres';
import { seededRandom } from '../support/random';
import { describeIf } from '../support/shared';

const limits = { concurrency: 5, haltAfter: 50 };
const PASSED = { status: 'passed', worked: true };
const indexes = ({ held }) => held.map(({ index }) => index).sort((a, b) => a - b);

function claimsOn(newLocation) {
  let db, store;
  beforeAll(async () => {
    db = await openDatabase(await newLocation());
    store = new Store(db, 'default');
  });
  afterAll(() => db.destroy());
  const newRun = (total) => ({ ref: randomUUID(), pass: 1, total });
  const exchange = (run, holder, request) => store.claims.exchange({ run, limits, holder, ...request });

  test.each([1, 2, 3, 4])(
    'through random expiries, passes and deaths, a row has one holder and counts once (seed %i)',
    async (seed) => {
      const random = seededRandom(seed);
      const pick = (items) => items[Math.floor(random() * items.length)];
      let run = newRun(30);
      // What must be so: each row's holder, whether its claim has expired, its deaths, and the rows that this pass has counted.
      const [owners, expired, deaths] = [new Map(), new Set(), new Map()];
      let [counted, calls] = [[], 0];
      const newHolder = () => ({ name: holderName(), run, rows: [] });
      const holders = [newHolder(), newHolder(), newHolder()];

      async function expire({ name }) {
        await db.updateTable('claims').set({ expires_ms: 0 }).where('holder', '=', name).execute();
        for (const [index, owner] of owners) if (owner === name) expired.add(index);
      }
      async function act(holder, parkChance) {
        const { name } = holder;
        const isCurrent = holder.run === run;
        const releases = holder.rows
          .filter(() => random() < 0.6)
          .map((index) => ({ index, ending: random() < parkChance ? { status: 'pending', worked: false } : PASSED }));
        const results = releases.map(({ index }) => {
          const receipt = plainResult(receiptSlot('task'), 'done', holder.run.pass, { startedAt: 0, latencyMs: 0 });
          return new ResultWrite(run.ref, index, { ...receipt, charges: paidCall(1) });
        });
        calls += results.length;
        const request = { releases, results, renew: true };
        // The first answer is lost.
        if (random() < 0.2) await exchange(holder.run, name, request);
        const answer = await exchange(holder.run, name, { ...request, room: pick([0, 1, 3, 9]) });

        for (const { index, ending } of releases.filter(({ index }) => owners.get(index) === name)) {
          owners.delete(index);
          expired.delete(index);
          if (ending === PASSED || !isCurrent) deaths.delete(index);
          if (ending === PASSED && isCurrent) counted.push(index);
        }
        const kept = [...owners].flatMap(([index, owner]) => (owner === name ? index : []));
        const taken = answer.held.filter(({ index }) => !kept.includes(index));
        expect(indexes(answer)).toEqual(expect.arrayContaining(kept));
        expect([answer.report?.pass, isCurrent || taken.length === 0]).toEqual([
          isCurrent ? run.pass : undefined,
          true,
        ]);
        for (const grant of taken) {
          const { index } = grant;
          expect([owners.has(index) && !expired.has(index), counted.includes(index)]).toEqual([false, false]);
          if (owners.has(index)) deaths.set(index, Math.min((deaths.get(index) ?? 0) + 1, 2));
          expect(grant).toMatchObject({
            deaths: deaths.get(index) ?? 0,
            ...(owners.has(index) && { from: 'expired' }),
          });
          owners.set(index, name);
        }
        holder.rows = indexes(answer);
        for (const index of holder.rows) expired.delete(index);
        if (taken.length > 0) expect(owners.size - expired.size).toBeLessThanOrEqual(limits.concurrency);
        return answer.report;
      }

      for (let step = 0; step < 80; step++) {
        const [roll, place] = [random(), pick([0, 1, 2])];
        if (roll < 0.7) await act(holders[place], 0.3);
        else if (roll < 0.95) await expire(holders[place]);
        if (roll > 0.8 && roll < 0.95) holders[place] = newHolder();
        if (roll < 0.95) continue;
        [run, counted] = [{ ...run, pass: run.pass + 1 }, []];
        for (const index of deaths.keys()) if (!owners.has(index)) deaths.delete(index);
        await exchange(run, '');
      }
      for (const holder of holders) await expire(holder);
      const last = newHolder();
      let report;
      const deadline = Date.now() + 60_000;
      do report = await act(last, 0);
      while (report.batchInMs !== undefined && Date.now() < deadline);

      expect(counted.sort((a, b) => a - b)).toEqual([...Array(30).keys()]);
      expect(report).toMatchObject({ counts: { passed: 30 }, usd: calls });
      expect((await store.results.charges(run.ref)).made).toBe(calls);
    },
  );

  test('holders that ask at once get different rows, and no more than the concurrency', async () => {
    const run = newRun(100);
    const answers = await Promise.all([1, 2, 3, 4].map(() => exchange(run, holderName(), { room: 2 })));
    expect(indexes({ held: answers.flatMap(({ held }) => held) })).toEqual([0, 1, 2, 3, 4]);
  });

  test('a row under a live claim goes to nobody else, whether asked for by its index or reached by a later pass', async () => {
    const run = newRun(2);
    expect(indexes(await exchange(run, holderName(), { room: 1 }))).toEqual([0]);
    expect(indexes(await exchange(run, holderName(), { asked: [0] }))).toEqual([]);
    expect(indexes(await exchange({ ...run, pass: 2 }, holderName(), { room: 2 }))).toEqual([1]);
  });

  test('the claims of a process that has ended are taken at once, and its last attempt convicts a row', async () => {
    const run = newRun(1);
    const seen = [];
    for (let attempt = 0; attempt < 4; attempt++) {
      const holder = holderName(spawnSync('true').pid);
      const [{ deaths }] = (await exchange(run, holder, { room: 1 })).held;
      if (deaths === 2) await exchange(run, holder, { lastAttempts: [0] });
      seen.push(deaths);
    }
    expect(seen).toEqual([0, 1, 2, 3]);
  });

  test('a row that is parked for something takes no place, and is due once that is there', async () => {
    const [run, holder] = [newRun(7), holderName()];
    const until = Date.now() + 3_600_000;
    const wait = { kind: 'external', awaited: 'batch-1', reason: 'a batch', retryAt: until, until };
    const { held } = await exchange(run, holder, { room: 9 });
    const releases = held.map(({ index }) => ({ index, ending: { status: 'pending', worked: true, wait } }));
    const answer = await exchange(run, holder, { releases, room: 9 });
    expect([indexes(answer), answer.report.waiting]).toMatchObject([[5, 6], { rows: 5, reason: 'a batch' }]);

    await store.claims.wake(run.ref, 'batch-1');
    expect(indexes(await exchange(run, holder, { room: 9 }))).toEqual([0, 1, 2, 5, 6]);
  });
}

describe('on SQLite', () => claimsOn(() => join(tempFolder(), 'evals.db')));

describeIf(hasPostgres && hasPgBouncer, 'PostgreSQL or PgBouncer is not installed')('behind PgBouncer', () => {
  let bouncer;
  claimsOn(async () => (bouncer = await startPgBouncer()).before(await newPostgresDatabase()));
  afterAll(() => bouncer.stop());
});
