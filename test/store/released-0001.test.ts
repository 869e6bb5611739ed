import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { defineEvaluation, defineMonitor, exactMatch, scorer } from '../../src';
import { openStoredRun } from '../../src/store/stored-run';
import { answerTo, numberedRows, withDeployment } from '../support/deployment';
import { describeIf } from '../support/shared';
import { collect } from '../support/wait';
import { readFixture, restorePostgres, restoreSqlite } from './restore';

// Each fixture is the dump of a store in which these two definitions ran: "old-run" while the answer to q2 threw a
// TypeError, and "old-window" over one trace.
const WINDOW = { from: '2026-01-01T00:00:00Z', to: '2026-01-01T01:00:00Z' };

function definitions(paid) {
  const pay = (what, value) => (paid.push(what), value);
  return [
    defineEvaluation({
      key: 'kept',
      dataset: numberedRows(3),
      async task({ input }, { checkpoint, record, workDir }) {
        const usage = await checkpoint('plan', () => pay(`plan ${input}`, { inputTokens: 10, outputTokens: 5 }));
        record({ usage });
        writeFileSync(join(workDir, 'notes.txt'), `notes on ${input}`);
        return pay(`answer ${input}`, input === 'q1' ? 'a\0\ud800' : answerTo(input));
      },
      scorers: [exactMatch({ minPassRate: 0.6 })],
    }),
    defineMonitor({ key: 'watched', every: '1h', scorers: [scorer('judged', ({ input }) => pay(input, 0.75))] }),
  ];
}

function releasedStore(fixture, restore) {
  async function withRestored(use) {
    const store = await restore(readFixture(fixture));
    const paid = [];
    return withDeployment(definitions(paid), (deployment) => use(deployment, paid), { store });
  }

  test('opens whole', () =>
    withRestored(async ({ store }) => {
      const run = await openStoredRun(store, await store.runs.get('old-run'));
      expect(run.summary).toMatchObject({
        status: 'completed',
        rows: { total: 3, passed: 1, failed: 1, error: 1, persisted: 2 },
        usage: { inputTokens: 30, outputTokens: 15 },
        labels: { branch: 'main' },
      });
      const rows = await collect(run.rows());
      expect(rows).toMatchObject([
        { id: 'r0', input: 'q0', output: 'a0', scores: [{ name: 'exact-match', score: 1 }] },
        { id: 'r1', expectedOutput: 'a1', output: 'a\0\ud800', scores: [{ score: 0 }] },
        { id: 'r2', status: 'error', cause: 'TypeError', error: 'no answer yet' },
      ]);
      expect(Buffer.from(await run.readEvidence(rows[0], rows[0].evidence[0])).toString()).toBe('notes on q0');
      expect((await collect(store.runs.list())).map(({ id }) => id)).toEqual(['old-window', 'old-run']);
    }));

  test('is continued without paying for anything that it holds', () =>
    withRestored(async ({ run, client, taskQueue }, paid) => {
      expect(await run('kept', { id: 'old-run' })).toMatchObject({ passed: true, rows: { passed: 2, error: 0 } });
      const args = [{ monitor: 'watched', window: WINDOW }];
      expect(await client.workflow.execute('runMonitor', { workflowId: taskQueue, taskQueue, args })).toMatchObject({
        window: { seen: 1, alreadyScored: 1 },
        scorers: [{ mean: 0.75 }],
      });
      expect(paid).toEqual(['answer q2']);
    }));
}

describe('the SQLite store of 0.1.0', () => releasedStore('0001-initial.sql', restoreSqlite));
describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('the PostgreSQL store of 0.1.0', () =>
  releasedStore('0001-initial.postgres.sql', restorePostgres),
);
