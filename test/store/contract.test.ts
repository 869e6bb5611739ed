import { execFile, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { failedResult, plainResult } from '../../src/runs/result';
import { paidCall, reusedCalls } from '../../src/runs/spending';
import { openDatabase } from '../../src/store/database';
import { holderName, Lease } from '../../src/store/leases';
import { ResultWrite } from '../../src/store/result-writer';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';
import { newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { collect, waitFor } from '../support/wait';

const POSTGRES = process.env.EVALS_TEST_POSTGRES_URL;
const AWKWARD = "nul \u0000, lone \ud83d and \udc00, \\u0000, 😀, '; drop table runs; --";

const config = (key, model = 'm') => ({ key, params: {}, generation: { model }, scorers: [] });
const spec = (key) => ({
  kind: 'evaluation',
  config: config(key),
  givenParams: {},
  labels: { note: AWKWARD },
  workflowId: 'w',
  taskQueue: 'q',
});
const done = (value, pass = 1, slot = 'task') => plainResult(slot, 'done', pass, { value, startedAt: 0, latencyMs: 0 });
const ALL = { from: 0, to: 1000 };

function contract(newLocation) {
  let db, store, other;
  beforeAll(async () => {
    db = await openDatabase(await newLocation());
    [store, other] = [new Store(db, 'one'), new Store(db, 'two')];
  });
  afterAll(() => db.destroy());
  const commit = (ref, result, index = 0) => store.results.checkpoint(ref, index, result);

  test('a lease has one holder, until that holder releases it, falls silent or dies', async () => {
    const tries = await Promise.all([1, 2, 3].map(() => store.leases.acquire('run')));
    const [lease, ...more] = tries.filter((got) => got instanceof Lease);
    expect([more, await store.leases.holderOf('run')]).toEqual([[], { host: hostname(), pid: process.pid }]);
    expect(await other.leases.holderOf('run')).toBeUndefined();
    await lease.release();
    expect([await lease.isHeld(), await store.leases.holderOf('run')]).toEqual([false, undefined]);

    const silent = await store.leases.acquire('run', { ms: 50 });
    await db.updateTable('leases').set({ holder: 'elsewhere//1/a', expires_ms: 0 }).execute();
    const dead = await store.leases.acquire('run', { holder: holderName(spawnSync('true').pid) });
    const heir = await store.leases.acquire('run');
    expect([dead, heir]).toEqual([expect.any(Lease), expect.any(Lease)]);
    await waitFor(async () => !(await silent.isHeld()));
    expect([silent.lost.aborted, lease.lost.aborted]).toEqual([true, false]);
    await dead.release();
    expect(await store.leases.holderOf('run')).toMatchObject({ pid: process.pid });
    await heir.release();
  });

  test('a process that is only busy shows as the holder of an expired lease, but another may take it', async () => {
    const busy = await store.leases.acquire('run');
    await db
      .updateTable('leases')
      .set({ expires_ms: Date.now() - 1000 })
      .execute();
    expect(await store.leases.holderOf('run')).toMatchObject({ pid: process.pid });
    const heir = await store.leases.acquire('run');
    expect(heir).toBeInstanceOf(Lease);
    await Promise.all([busy.release(), heir.release()]);
  });

  test("a monitor's runs are listed by the end of their windows, whenever they ran", async () => {
    const minute = (number) => new Date(number * 60_000).toISOString();
    const ends = Array.from({ length: 210 }, (_, position) => ((position * 11) % 210) + 1);
    for (const end of ends) {
      const window = { from: minute(end - 1), to: minute(end) };
      await store.runs.create({ id: `window ${end}`, ref: '', total: 0, spec: { ...spec('watch'), window } });
    }
    const listed = async (range, from = store) =>
      (await collect(from.runs.windows('watch', range))).map(({ id }) => id);
    expect(await listed()).toEqual(ends.toSorted((a, b) => b - a).map((end) => `window ${end}`));
    expect(await listed({ from: 60_000, to: 180_000 })).toEqual(['window 3', 'window 2']);
    expect(await listed({}, other)).toEqual([]);
  });

  test('a cached reply keeps any text, stays in its namespace, and can be replaced or too old', async () => {
    for (const value of ['first', AWKWARD]) await store.cache.write('hash', 'qa', { value });
    expect(await store.cache.read('hash')).toEqual({ value: AWKWARD });
    expect([await other.cache.read('hash'), await store.cache.read('hash', 0)]).toEqual([undefined, undefined]);
  });

  test('charges add up over attempts, and dollars are null until a call has a price', async () => {
    const run = await store.runs.create({ id: 'charged', ref: 'charged', total: 1, spec: spec('charged') });
    const chargesAfter = async (charges) => {
      await commit(run.ref, { ...done('x'), charges });
      return (await store.results.readHeads(run.ref, ALL)).get(0).get('task').charges;
    };
    expect(await chargesAfter(paidCall())).toMatchObject({ usd: null, made: 1, unpriced: 1 });
    for (const charges of [paidCall(0.25), reusedCalls(2, 4)]) await chargesAfter(charges);
    const total = { usd: 0.25, savedUsd: 4, made: 3, reused: 2, unpriced: 2, unanswered: 0 };
    expect([await chargesAfter(paidCall()), await store.results.charges(run.ref)]).toEqual([total, total]);
  });

  test('racing reconciles keep one evaluation, whose version rises only on a change', async () => {
    const versions = await Promise.all(Array.from({ length: 8 }, () => store.evaluations.reconcile(config('race'))));
    expect(new Set(versions)).toEqual(new Set([1]));
    expect(await store.evaluations.reconcile(config('race', 'newer'))).toBe(2);
    expect(await other.evaluations.reconcile(config('race', 'newer'))).toBe(1);
  });

  test('a page of rows is bounded by their number, and by their size with their results', async () => {
    const ref = await store.rows.newDraft('pages');
    const large = 'é'.repeat(150_000);
    const rowAt = (index) => ({ id: `${index}`, index, input: index === 30 ? large : 'small', metadata: {} });
    await store.rows.append(
      ref,
      Array.from({ length: 40 }, (_, index) => rowAt(index)),
    );
    await commit(ref, done(large), 35);
    const pages = await collect(store.rows.pages(ref, { from: 0, to: 40 }));
    expect(pages.map(({ from, to }) => `${from}-${to}`)).toEqual(['0-25', '25-30', '30-31', '31-35', '35-36', '36-40']);
  });

  test('NUL characters and lone surrogates come back as they were', async () => {
    const ref = await store.rows.newDraft('text');
    const row = { id: AWKWARD, index: 0, input: { [AWKWARD]: AWKWARD }, metadata: {} };
    await store.rows.append(ref, [row]);
    await store.runs.create({ id: 'text', ref, total: 1, spec: spec('text') });
    await commit(ref, done(AWKWARD));
    await commit(ref, failedResult('score', 1, 'Error', AWKWARD));
    const slots = (await store.results.read(ref, ALL)).get(0);
    expect([slots.get('task').payload.value, slots.get('score').payload.message]).toEqual([AWKWARD, AWKWARD]);
    expect(await store.rows.read(ref, ALL)).toEqual([row]);
    expect((await store.runs.get('text')).spec.labels.note).toBe(AWKWARD);
  });

  test('the first success stands, and every attempt is billed', async () => {
    const ref = randomUUID();
    const usage = { inputTokens: 3, outputTokens: 1 };
    await commit(ref, { ...failedResult('task', 1, 'HTTP 503', 'down'), usage });
    const racing = await Promise.all(['a', 'b', 'c'].map((value) => commit(ref, { ...done(value, 2), usage })));
    await commit(ref, failedResult('task', 3, 'HTTP 503', 'late'));
    const stored = (await store.results.read(ref, ALL)).get(0).get('task');
    // On PostgreSQL any of the three may come first.
    const first = racing[0].payload.value;
    expect(['a', 'b', 'c']).toContain(first);
    expect(racing.map(({ payload }) => payload.value)).toEqual([first, first, first]);
    expect(stored).toMatchObject({
      state: 'done',
      payload: { value: first },
      usage: { inputTokens: 12, outputTokens: 4 },
    });
  });

  test('a commit that is repeated after a lost answer counts once', async () => {
    const ref = randomUUID();
    const write = new ResultWrite(ref, 0, { ...done('x'), usage: { inputTokens: 5, outputTokens: 0 } });
    const again = () => store.results.write([write]).then(() => store.results.standing(write));
    await again();
    expect(await again()).toMatchObject({ payload: { value: 'x' }, usage: { inputTokens: 5 } });
  });

  test('many rows commit at once, each with its own exact score', async () => {
    const ref = randomUUID();
    const scores = Array.from({ length: 700 }, (_, index) => index / 699);
    await Promise.all(scores.map((score, index) => commit(ref, { ...done(null), score }, index)));
    expect([...(await store.results.readHeads(ref, ALL)).values()].map((slots) => slots.get('task').score)).toEqual(
      scores,
    );
  });

  test('of two loads the first is the run, and the other leaves no rows', async () => {
    const refs = [await store.rows.newDraft('twice'), await store.rows.newDraft('twice')];
    for (const ref of refs) {
      await store.rows.append(ref, [{ id: 'a', index: 0, input: ref, metadata: {} }]);
      expect((await store.runs.create({ id: 'twice', ref, total: 1, spec: spec('k') })).ref).toBe(refs[0]);
    }
    await store.rows.discardDrafts('twice');
    expect(await Promise.all(refs.map((ref) => store.rows.count(ref)))).toEqual([1, 0]);
  });

  test('an execution opens one pass however often it asks', async () => {
    await store.runs.create({ id: 'passes', ref: randomUUID(), total: 0, spec: spec('k') });
    const passes = [];
    for (const execution of ['a', 'a', 'b', 'b']) passes.push((await store.runs.openPass('passes', execution)).pass);
    expect(passes).toEqual([1, 1, 2, 2]);
  });

  test('runs are listed newest first across pages, and only in their namespace', async () => {
    const ids = Array.from({ length: 230 }, (_, index) => `many-${String(index).padStart(3, '0')}`);
    for (const id of ids) await store.runs.create({ id, ref: id, total: 0, spec: spec('many') });
    expect((await collect(store.runs.list({ key: 'many' }))).map(({ id }) => id)).toEqual(ids.toReversed());
    expect([await collect(other.runs.list()), await other.runs.find(ids[0])]).toEqual([[], undefined]);
  });

  test("deliveries count for one backend's run only, and evidence keeps its bytes", async () => {
    const ref = randomUUID();
    await store.deliveries.mark(ref, 'remote-1', [{ index: 4, revision: 1, hadError: true }]);
    expect([...(await store.deliveries.read(ref, 'remote-1', ALL))]).toEqual([[4, 1]]);
    expect([
      await store.deliveries.anyError(ref, 'remote-1'),
      await store.deliveries.anyError(ref, 'remote-2'),
    ]).toEqual([true, false]);
    const bytes = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
    expect(bytes.equals(await store.blobs.get(ref, await store.blobs.put(ref, bytes)))).toBe(true);
  });

  test('annotations are replaced by author, kept apart by namespace and key, and not overwritten by adopted ones', async () => {
    const first = { scorer: AWKWARD, id: 'a', contentHash: 'h', value: 'pass', note: AWKWARD };
    const many = Array.from({ length: 600 }, (_, trial) => ({ ...first, id: 'b', trial }));
    const revisions = [await store.annotations.revision('qa')];
    await store.annotations.put('qa', [first, { ...first, author: AWKWARD }, ...many]);
    revisions.push(await store.annotations.revision('qa'));
    expect(await store.annotations.list('qa', 'a')).toContainEqual(first);

    const second = { ...first, value: 'fail', note: undefined };
    await store.annotations.put('qa', [first, second]);
    await store.annotations.adopt('qa', [first]);
    const own = { ...first, author: AWKWARD };
    expect(await store.annotations.undo('qa', own, 'another write')).toBe(false);
    expect(await store.annotations.undo('qa', own, (await store.annotations.find('qa', own)).writeId)).toBe(true);
    revisions.push(await store.annotations.revision('qa'));
    expect(await store.annotations.list('qa', 'a')).toEqual([second]);
    expect(await store.annotations.list('qa')).toHaveLength(601);
    expect([await other.annotations.list('qa'), await store.annotations.list('faq')]).toEqual([[], []]);
    expect(new Set(revisions).size).toBe(3);
  });

  test('processes that start together migrate safely, and a newer store is refused', async () => {
    const location = await newLocation();
    const script = `require(process.argv[1]).openDatabase(process.argv[2]).then((db) => db.destroy())`;
    const open = () =>
      promisify(execFile)(process.execPath, ['-e', script, join(__dirname, '../../dist/store/database.js'), location]);
    await Promise.all([open(), open(), open(), open()]);

    const migrated = await openDatabase(location);
    await sql`insert into evals_migrations values ('9999-future', '9999-01-01T00:00:00.000Z')`.execute(migrated);
    await migrated.destroy();
    await expect(openDatabase(location)).rejects.toMatchObject({
      type: 'StoreTooNew',
      message: expect.stringContaining('9999-future'),
    });
  });
}

describe('the store on SQLite', () => contract(async () => join(tempFolder(), 'evals.db')));
describeIf(POSTGRES !== undefined, 'PostgreSQL is not installed')('the store on PostgreSQL', () =>
  contract(newPostgresDatabase),
);

test("a store's password is kept out of the error", async () => {
  const failure = await openDatabase('postgres://evals:hunter2secret@127.0.0.1:1/evals').catch((error) => error);
  expect(failure.message).toMatch(/^Cannot open the store at postgres:\/\/evals:\[redacted\]@127/);
});
