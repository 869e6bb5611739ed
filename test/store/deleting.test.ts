import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, jest, test } from '@jest/globals';
import { DatabaseSync } from '@photostructure/sqlite';
import { sql } from 'kysely';
import { openDatabase } from '../../src/store/database';
import { deleteRun, discardDeadDrafts, findObstacle } from '../../src/store/deleting/delete-runs';
import { findTraces, forget } from '../../src/store/deleting/forget';
import { prune } from '../../src/store/deleting/prune';
import { eraseAgedTraces } from '../../src/store/deleting/retention';
import { noteBaselineUse } from '../../src/store/find-run';
import { Store } from '../../src/store/store';
import { readRowResults } from '../../src/store/stored-run';
import { tempFolder } from '../support/folders';
import { newPostgresDatabase } from '../support/postgres';
import { describeIf } from '../support/shared';
import { chatSpan } from '../support/spans';
import { repeated, storedRun } from '../support/stored-runs';
import { storedWindow } from '../support/stored-windows';
import { collect, waitFor } from '../support/wait';

const MINUTE = 60_000;
const ENTRY = { value: 'a reply', recorded: {}, conversation: [], requests: [], latencyMs: 0 };
const soon = () => Date.now() + 1;

function deleting(newLocation) {
  let db, store;
  beforeAll(async () => (db = await openDatabase(await newLocation())));
  beforeEach(() => void (store = new Store(db, randomUUID())));
  afterAll(() => db.destroy());

  const runIds = async (of = store) => (await collect(of.runs.list())).map(({ id }) => id).sort();
  const rowsOf = async (id) => collect(readRowResults(store, await store.runs.get(id)));
  const keepScore = (monitor, traceId, runId) =>
    store.traceScores.claim(
      { monitor, traceId, slot: 's' },
      { score: 1, runId, payload: { contentHash: 'h', reason: 'why' } },
    );
  const keptScore = async (monitor, traceId) => (await store.traceScores.read(monitor, traceId)).get('s')?.[0];
  async function tableSizes() {
    const sizes = {};
    for (const table of ['runs', 'drafts', 'run_rows', 'results', 'deliveries', 'blobs', 'notes'])
      sizes[table] = (await sql`select count(*) as count from ${sql.table(table)}`.execute(db)).rows[0].count;
    return sizes;
  }

  test('a deleted run leaves nothing, also when the deletion is interrupted and repeated', async () => {
    await storedRun([{ scores: [1], files: { a: 'same' } }], { store, id: 'stays' });
    await discardDeadDrafts(store);
    const before = await tableSizes();
    await storedRun([{ scores: [1], files: { a: 'same' } }, ...repeated([600, 1])], { store, id: 'goes' });
    const run = await store.runs.get('goes');
    await store.deliveries.mark(run.ref, 'target', [{ index: 0, revision: 1, hadError: false }]);
    await store.backendState('goes').set('state', 1);
    await store.stepErrors.set('goes', { type: 'StepFailed', message: 'text' });

    jest.spyOn(store.rows, 'discardDrafts').mockRejectedValueOnce(new Error('killed'));
    await expect(deleteRun(store, run)).rejects.toThrow('killed');
    expect(await runIds()).toEqual(['stays']);
    await discardDeadDrafts(store);
    expect(await tableSizes()).toEqual(before);
  });

  test('a run is not deleted while it runs, is copied for a rescore, or once a retry has begun', async () => {
    await storedRun([1], { store, id: 'run' });
    const ended = await store.runs.get('run');
    await store.runs.create({ id: 'copy', ref: '', total: 0, spec: { ...ended.spec, rescore: { runId: 'run' } } });
    expect(await findObstacle(store, ended)).toMatch(/"copy" is copying/);
    await store.runs.openPass('run', 'execution');
    expect(await findObstacle(store, await store.runs.get('run'))).toMatch(/is running/);
    await expect(deleteRun(store, ended)).rejects.toThrow('has just changed');
    expect(await rowsOf('run')).toHaveLength(1);
  });

  test("prune spares baselines, running runs, alerts, annotations and other namespaces' runs", async () => {
    const other = new Store(db, randomUUID());
    await storedRun([1], { store: other, id: 'elsewhere', status: 'failed' });
    const runs = { a: {}, b: {}, c: { spec: { limit: 1 } }, d: { status: 'failed' }, e: { status: 'running' } };
    for (const [id, options] of Object.entries(runs)) await storedRun([1], { store, id, ...options });
    const window = await storedWindow(store, 'live', [0, MINUTE], [1, 0]);
    await keepScore('live', 'trace', window);
    await store.cache.write('hash', 'qa', ENTRY);
    await store.annotations.put('qa', [{ scorer: 's', id: 'r0', contentHash: 'h', value: 'pass', note: 'mine' }]);
    await store.publishing.updateKey('live', (state) => ({ ...state, alerts: { windowEnd: MINUTE, active: [] } }));
    await store.forgottenTraces.add(['asked']);
    await store.forgottenTraces.addAged(['aged'], 'live');

    const nothing = { runs: 0, cachedReplies: 0, traceScores: 0 };
    expect(await prune(store, { before: Date.now() - 10 * MINUTE })).toMatchObject(nothing);
    expect(await prune(store, { before: soon(), key: 'other' })).toMatchObject(nothing);
    const expected = { runs: 3, rows: 4, cachedReplies: 1, traceScores: 1, baselines: ['c', 'b'], inUse: ['e'] };
    expect(await prune(store, { before: soon(), dryRun: true })).toEqual(expected);
    expect(await prune(store, { before: soon() })).toEqual(expected);
    expect(await prune(store, { before: soon() })).toMatchObject(nothing);

    expect([await runIds(), await runIds(other)]).toEqual([['b', 'c', 'e'], ['elsewhere']]);
    expect((await store.publishing.ofKey('live')).alerts.windowEnd).toBe(MINUTE);
    expect(await store.annotations.list('qa')).toMatchObject([{ note: 'mine' }]);
    expect([...(await store.forgottenTraces.among(['asked', 'aged'], 'live'))]).toEqual(['asked']);
  });

  test('prune spares what @latest would take for each branch and variant, and any run that served as a baseline', async () => {
    const of = (branch, model) => ({ labels: { branch }, params: { model } });
    const runs = {
      named: of('main', 'a'),
      old: of('main', 'a'),
      mainA: of('main', 'a'),
      mainB: of('main', 'b'),
      broken: { ...of('main', 'a'), score: 'error' },
      feature: of('feature', 'a'),
    };
    for (const [id, { score = 1, ...options }] of Object.entries(runs))
      await storedRun([score], { store, id, ...options });
    const before = soon();
    await waitFor(() => Date.now() > before);
    await noteBaselineUse(store, await store.runs.get('named'));

    await prune(store, { before });
    expect(await runIds()).toEqual(['broken', 'feature', 'mainA', 'mainB', 'named']);
    await prune(store, { before: soon() });
    expect(await runIds()).not.toContain('named');
  });

  test("a deleted window's scores are kept, without the reasons that only it led to", async () => {
    const window = await storedWindow(store, 'live', [0, MINUTE], [{ id: 'own' }, { id: 'reused' }]);
    await keepScore('live', 'own', window);
    await keepScore('live', 'reused', 'another window');
    await deleteRun(store, await store.runs.get(window));
    expect(await keptScore('live', 'own')).toMatchObject({
      score: 1,
      payload: { contentHash: 'h', reason: '[forgotten]' },
    });
    expect((await keptScore('live', 'reused')).payload.reason).toBe('why');
  });

  test('an interrupted forget is finished by the next, which can no longer find the trace by its attributes', async () => {
    const span = { ...chatSpan('hello', 0), resource: { 'user.id': 'ann' } };
    await store.spans.save({ spans: [span] });
    await keepScore('live', span.traceId, 'a run');
    const forgetAnn = async () => forget(store, await findTraces(store, { 'user.id': ['ann'] }));
    jest.spyOn(store.traceScores, 'eraseReasons').mockRejectedValueOnce(new Error('killed'));
    await expect(forgetAnn()).rejects.toThrow('killed');
    expect(await forgetAnn()).toMatchObject({ traceIds: [span.traceId], records: 0, reasons: 1 });
    expect((await forgetAnn()).traceIds).toEqual([]);
  });

  test('forget reaches the cached replies of a run that was deleted, and no others', async () => {
    const { traceId } = chatSpan('hello', 0);
    const rows = { hex: { id: traceId }, own: { id: '17', metadata: { traceId: '17' } }, namesake: { id: '17' } };
    for (const [key, row] of Object.entries(rows)) {
      await storedRun([row], { store, id: key, key });
      await store.cache.write(key, key, ENTRY);
      await deleteRun(store, await store.runs.get(key));
    }
    expect(await forget(store, ['another'])).toMatchObject({ cachedReplies: 0 });
    expect(await forget(store, [traceId, '17'], { dryRun: true })).toMatchObject({ cachedReplies: 2 });
    expect(await forget(store, [traceId.toUpperCase(), '17'])).toMatchObject({ cachedReplies: 2 });
    expect([await store.cache.count({}), await store.cache.count({ key: 'namesake' })]).toEqual([1, 1]);
  });

  test("forget spares a dataset's row that only shares a short id, and a file that another row has too", async () => {
    await storedWindow(store, 'live', [0, MINUTE], [{ id: '17' }]);
    await storedRun([{ id: '17', input: 'unrelated' }], { store, id: 'namesake', key: 'maths' });
    await store.annotations.put('maths', [{ scorer: 's', id: '17', contentHash: 'h', value: 'pass', note: 'mine' }]);
    const rows = [{ id: '17', metadata: { traceId: '17' }, files: { a: 'shared' } }, { files: { a: 'shared' } }];
    const run = await storedRun(rows, { store, id: 'copy', status: 'running' });

    expect(await forget(store, ['17'])).toMatchObject({ rows: 2, notes: 0, unfinishedRuns: ['copy'] });
    expect(await store.forgottenTraces.unerased()).toEqual(['17']);
    expect(await rowsOf('namesake')).toMatchObject([{ input: 'unrelated' }]);
    const [erased, other] = await rowsOf('copy');
    expect(erased).toMatchObject({ forgotten: true, evidence: undefined });
    expect(String(Buffer.from(await run.readEvidence(other, other.evidence[0])))).toBe('shared');
  });

  test("retention goes through a window once, reaches its rescores, and leaves other monitors' copies", async () => {
    const [old, young] = [
      [0, MINUTE],
      [MINUTE, 2 * MINUTE],
    ];
    const aged = await storedWindow(store, 'live', old, [{ id: 'old' }]);
    await storedWindow(store, 'live', young, [{ id: 'young' }]);
    const others = await storedWindow(store, 'other', old, [{ id: 'old' }]);
    await storedRun([{ id: 'old' }, { id: 'young' }], {
      store,
      id: 'rescore',
      key: 'live',
      spec: { rescore: { runId: aged } },
    });
    await store.cache.write('hash', 'live', ENTRY);
    const { updatedAt } = await store.runs.get(aged);

    await eraseAgedTraces(store, 'live', MINUTE);
    const rows = [...(await rowsOf(aged)), ...(await rowsOf('rescore')), ...(await rowsOf(others))];
    expect(rows.map(({ forgotten = false }) => forgotten)).toEqual([true, true, false, false]);
    expect(await store.cache.read('hash')).toBeUndefined();
    expect(await store.runs.withTextBefore('live', MINUTE)).toEqual(['rescore']);
    expect((await store.runs.get(aged)).updatedAt).toBe(updatedAt);
  });

  test('traces are found by any of their spans, with values of any kind, across pages', async () => {
    const values = ['100%', '_', 'a "b" \\ é\n', '张三', 7, true, ['x', 'y']];
    const spans = Array.from({ length: 1100 }, (_, position) => ({
      ...chatSpan(`q${position}`, Math.floor(position / 600)),
      attributes: { who: values[position] ?? 'nobody', even: position % 2 === 0 },
    }));
    const child = { ...spans[0], spanId: 'child', startMs: 5, attributes: { who: 'inner' } };
    await store.spans.save({ spans: [...spans, child] });
    const listed = async (query) => (await collect(store.spans.latest(query))).map(({ traceId }) => traceId);

    for (const [position, value] of values.entries())
      expect([...(await findTraces(store, { who: [String([value].flat()[0])] }))]).toEqual([spans[position].traceId]);
    expect(await listed({ where: { who: ['inner', '_'], even: ['true'] } })).toEqual([child.traceId]);
    expect((await findTraces(store, { even: ['true'] })).size).toBe(550);
    const all = await listed({});
    expect([all[0], all.length, new Set(all).size]).toEqual([child.traceId, 1100, 1100]);
    expect(await listed({ from: 1 })).toHaveLength(501);
  });
}

describe('deleting on SQLite', () => deleting(async () => join(tempFolder(), 'evals.db')));
describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('deleting on PostgreSQL', () =>
  deleting(newPostgresDatabase),
);

test('a vacuum fails while a reader keeps old pages in the log', async () => {
  const file = join(tempFolder(), 'evals.db');
  const db = await openDatabase(file);
  await sql`pragma busy_timeout = 0`.execute(db);
  const [store, reader] = [new Store(db, 'default'), new DatabaseSync(file)];
  reader.exec('begin; select * from runs');
  await expect(store.vacuum()).rejects.toThrow('still reading');
  reader.exec('commit');
  expect(await store.vacuum()).toBe(true);
  reader.close();
  await store.close();
});
