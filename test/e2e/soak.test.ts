import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from '@jest/globals';
import { check } from '../../soak/checks';
import { hasPostgres } from '../support/postgres';
import { project, ROOT } from '../support/project';
import { describeIf } from '../support/shared';

// Each kind of fault strikes once or more. Its time goes to timeouts and to the model, and not to rows.
const SHORT = '--rounds 1 --rows 420 --workers 2 --concurrency 16 --upsets 6 --storms 10 --minutes 4 --keep';

const firstCall = ({ runs, ledger }) => ledger[runs[1].rows[0].writes.plan[0].serial];

/** Bills a call again, long after the last fault. */
function payAgain({ ledger }, call, changes) {
  const at = Date.now() + 60_000;
  ledger.push({ ...call, serial: ledger.length, begunAt: at, answeredAt: at, ...changes });
}

/** For each check, ways to spoil the evidence that it must notice. */
const SPOILERS = {
  'every row is accounted for': [
    ({ runs }) => runs[0].summary.rows.passed++,
    ({ runs }) => (runs[0].summary.status = 'failed'),
  ],
  'a slot has one result, which never changes': [
    ({ runs }) => (runs[0].rows[0].writes.judge = []),
    ({ runs }) => runs[0].rows[0].writes.plan.push(runs[0].rows[1].writes.plan[0]),
  ],
  'a result is the reply to its own row, and builds on the stored one before it': [
    ({ runs }) => (runs[0].rows[0].writes = runs[0].rows[1].writes),
    ({ runs, ledger }) => ledger[runs[0].rows[0].writes.judge[0].serial].basis++,
  ],
  'only calls in flight are repeated': [
    (evidence) => [1, 2].forEach(() => payAgain(evidence, firstCall(evidence))),
    // One fault cannot answer for more calls than were open.
    (evidence) => {
      evidence.faults = [{ kind: 'temporal', from: 0, to: Number.MAX_VALUE }];
      evidence.ledger.slice(0, 100).forEach((call) => payAgain(evidence, call));
    },
  ],
  'no call begins for finished work': [(evidence) => payAgain(evidence, firstCall(evidence))],
  'a rerun pays for nothing that the cache holds': [
    (evidence) =>
      evidence.runs[2].rows.forEach(({ name }) => payAgain(evidence, evidence.ledger[0], { run: 'rerun', row: name })),
  ],
  'tokens and dollars add up': [
    ({ runs }) => (runs[0].summary.cost.usd += 0.001),
    ({ runs }) => runs[1].rows[0].spent.task.inputTokens++,
    (evidence) => payAgain(evidence, firstCall(evidence), { outputTokens: 2 ** 20 }),
  ],
  'a billed call that has no cost is counted as unanswered': [
    ({ runs }) => runs.forEach(({ summary }) => (summary.calls.unanswered = 0)),
    ({ runs }) => (runs[0].summary.calls.unanswered += 10_000),
  ],
  'a run halts at its budget': [
    ({ runs }) => delete runs[0].halt.summary.failure,
    ({ runs }) => (runs[0].halt.costBudget *= 2),
    ({ runs }) => (runs[0].halt.costBudget = -5),
  ],
  'no worker ends by itself': [({ crashes }) => crashes.push({ worker: 'w0', at: 0 })],
};

describeIf(hasPostgres, 'PostgreSQL is not installed')('a short soak', () => {
  let ended;
  let readEvidence;
  beforeAll(async () => {
    ended = await project().start(
      SHORT.split(' '),
      { TMPDIR: process.env.EVALS_TEST_FOLDER },
      join(ROOT, 'soak/run.js'),
    ).ended;
    const home = /logs are in (.*)/.exec(ended.stdout)?.[1];
    readEvidence = () => JSON.parse(readFileSync(join(home, 'seed-1/evidence.json'), 'utf8'));
  });

  test('meets every kind of fault, and all its checks hold', () => {
    expect(ended).toMatchObject({ code: 0, stdout: expect.not.stringContaining('BROKEN') });
    const evidence = readEvidence();
    expect([...new Set(evidence.faults.map(({ kind }) => kind))].sort().join(' ')).toBe(
      '429 5xx database deploy drop freeze kill reset sigterm temporal',
    );
    expect(check(evidence)).toEqual(Object.fromEntries(Object.keys(SPOILERS).map((name) => [name, []])));
  });

  test.each(Object.entries(SPOILERS))('"%s" fails on spoilt evidence', (name, spoilers) => {
    for (const spoil of spoilers) {
      const evidence = readEvidence();
      spoil(evidence);
      expect(check(evidence)[name]).not.toEqual([]);
    }
  });
});
