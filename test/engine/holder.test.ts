import { setImmediate as nextTurn } from 'node:timers/promises';
import { afterEach, expect, jest, test } from '@jest/globals';
import { Holder } from '../../src/engine/row/holder';
import { plainResult } from '../../src/runs/result';
import { openDatabase } from '../../src/store/database';
import { LEASE_MS } from '../../src/store/leases';
import { ResultWrite } from '../../src/store/result-writer';
import { Store } from '../../src/store/store';
import { tempFolder } from '../support/folders';

const PASSED = { status: 'passed', worked: true };
const { signal } = new AbortController();
let db;
afterEach(() => (jest.restoreAllMocks(), db.destroy()));

async function claimedRow() {
  db = await openDatabase(`${tempFolder()}/evals.db`);
  const store = new Store(db, 'default');
  const run = { id: 'run', ref: await store.rows.newDraft('run'), pass: 1, total: 1 };
  await store.rows.append(run.ref, [{ id: 'a', index: 0, input: 'q' }]);
  const holder = new Holder(store, run, { concurrency: 1 });
  return { store, run, holder, claim: await holder.claim(signal) };
}

/** A claimed row with a score that nobody waits for. The commit of that score is under way until the test settles it. */
async function rowWithScoreUnderWay() {
  const { store, run, holder, claim } = await claimedRow();
  const exchange = store.claims.exchange.bind(store.claims);
  const commit = {};
  const isUnderWay = new Promise((resolve) =>
    jest.spyOn(store.claims, 'exchange').mockImplementationOnce((request) => {
      resolve();
      return new Promise((succeed, fail) => Object.assign(commit, { succeed, fail })).then(() => exchange(request));
    }),
  );
  const score = plainResult('score', 'done', run.pass, { startedAt: 0, latencyMs: 0 });
  claim.unsaved.add(holder.commit(new ResultWrite(run.ref, 0, score)));
  await isUnderWay;
  return { holder, claim, commit };
}

test('a row pays for nothing more until its score is stored', async () => {
  const { holder, claim, commit } = await rowWithScoreUnderWay();
  const paying = holder.makeGood(claim);
  expect([holder.isGood(claim), await Promise.race([paying, nextTurn('waits')])]).toEqual([false, 'waits']);
  commit.succeed();
  expect([await paying, holder.isGood(claim)]).toEqual([true, true]);
  await holder.release(claim, PASSED);
});

test('after a long sleep, a holder pays only once it has renewed its claims', async () => {
  const { holder, claim } = await claimedRow();
  jest.spyOn(Date, 'now').mockReturnValue(Date.now() + LEASE_MS);
  expect([holder.isGood(claim), await holder.makeGood(claim), holder.isGood(claim)]).toEqual([false, true, true]);
  await holder.release(claim, PASSED);
});

test('a row is counted once its score is stored', async () => {
  const { holder, claim, commit } = await rowWithScoreUnderWay();
  const releasing = holder.release(claim, PASSED);
  commit.succeed();
  expect([await releasing, holder.report.counts.passed]).toEqual([true, 1]);
});

test('a row whose score was lost is not counted, and can be claimed again', async () => {
  const { holder, claim, commit } = await rowWithScoreUnderWay();
  const releasing = holder.release(claim, PASSED);
  commit.fail(new Error('The disk is full.'));
  await expect(releasing).rejects.toThrow('The disk is full.');
  const again = await holder.claim(signal);
  expect([again.index, again.slots.size, holder.report.counts.passed]).toEqual([0, 0, 0]);
  await holder.release(again, PASSED);
});
