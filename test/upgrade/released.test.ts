import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { COMMIT, folder as released, hasCommit } from '../../scripts/build-released';
import { answerTo } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { newPostgresDatabase } from '../support/postgres';
import { project } from '../support/project';
import { describeIf, skipUnless } from '../support/shared';
import { waitFor } from '../support/wait';

const OLD = join(released, 'dist/cli/main.js');
const CONCURRENCY = 4;
const VERDICT = '{"score":1,"reasoning":"It is right."}';

/** Each row pays for three calls: a checkpoint, the rest of the task, and a judge. Each call names its version. */
const evalFile = (rows) => `
import { defineEvaluation, exactMatch, judge, llm, openaiCompatible } from 'temporal-evals';

const model = (name) => openaiCompatible({ baseUrl: process.env.MODEL_URL, model: name, apiKey: 'version-' + process.env.VERSION });
const answer = llm({ model: model('answer') });

export default defineEvaluation({
  key: 'qa',
  dataset: Array.from({ length: ${rows} }, (_, index) => ({ id: 'r' + index, input: 'q' + index, expectedOutput: 'a' + index })),
  async task(row, context) {
    await context.checkpoint('plan', () => llm({ model: model('plan') })(row, context));
    return answer(row, context);
  },
  scorers: [exactMatch(), judge('right', { model: model('judge'), rubric: 'It is right.' })],
  concurrency: ${CONCURRENCY},
});
`;

const models = [];
afterAll(() => Promise.all(models.map((model) => model.close())));

/**
 * A project with both versions' commands, whose model keeps a ledger of the calls that it answered.
 *
 * @param intercept May give another reply to a call, such as `judge q3`, or hold it. That call is not paid for.
 */
async function setUp(rows, intercept, env = {}) {
  const ledger = [];
  const model = await startModelServer(async ({ body, headers, prompt }) => {
    const call = `${body.model} ${/\bq\d+\b/.exec(prompt)[0]}`;
    const caller = headers.authorization.split('-')[1];
    const refusal = await intercept(call, caller);
    if (refusal) return refusal;
    ledger.push({ call, caller });
    return body.model === 'judge' ? VERDICT : answerTo(prompt);
  });
  models.push(model);
  const folder = project({ 'qa.eval.ts': evalFile(rows) }, { MODEL_URL: model.url, ...env });
  const id = `upgrade-${randomUUID()}`;
  function version(name, program) {
    const start = (...args) => folder.start(args, { VERSION: name }, program);
    return {
      start,
      async succeed(...args) {
        const ended = await start(...args).ended;
        expect({ code: ended.code, stderr: ended.stderr }).toMatchObject({ code: 0 });
        return ended;
      },
      async worker() {
        const worker = start('worker', 'qa.eval.ts', '--task-queue', id);
        await worker.prints(/Serving/);
        return worker;
      },
    };
  }
  return {
    id,
    ledger,
    old: version('old', OLD),
    today: version('today'),
    expectEachCallPaidOnce() {
      const calls = Array.from({ length: rows }, (_, row) =>
        ['plan', 'answer', 'judge'].map((name) => `${name} q${row}`),
      );
      expect(ledger.map(({ call }) => call).sort()).toEqual(calls.flat().sort());
    },
  };
}

const never = () => new Promise(() => {});

function upgrades() {
  beforeAll(() => {
    if (!existsSync(OLD)) throw new Error(`${COMMIT} is not built. Run "node scripts/build-released.js".`);
  });

  test.concurrent('its store and its bundle are read, and its run is finished', async () => {
    let refused = ['answer q1', 'judge q2'];
    const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(
      4,
      (call) => refused.includes(call) && { status: 400 },
    );
    const before = await old.start('run', 'qa.eval.ts', '--id', id, '--report', 'bundle', '--json').ended;
    expect(before.json).toMatchObject([{ rows: { passed: 2, error: 2 } }]);
    expect(ledger).toHaveLength(9);

    const [oldRows, ...todaysRows] = await Promise.all([
      old.start('show', 'bundle', '--rows', '--json').ended,
      today.start('show', 'bundle', '--rows', '--json').ended,
      today.start('show', id, '--rows', '--json').ended,
    ]);
    expect(oldRows.json).toHaveLength(4);
    for (const { json } of todaysRows) expect(json).toMatchObject(oldRows.json);

    refused = [];
    const after = await today.succeed('retry', id, '--baseline', 'bundle', '--json');
    expect(after.json).toMatchObject([{ passed: true, rows: { passed: 4 } }]);
    expectEachCallPaidOnce();
  });

  test.concurrent('its run in flight goes on when its worker is killed', async () => {
    // Over 200 rows, so that they travel in spans. The held calls leave rows at each of their three stages.
    const rows = 210;
    const held = [];
    const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(rows, (call, caller) => {
      const stage = ['plan', 'answer', 'judge'][held.length % 3];
      if (caller !== 'old' || ledger.length <= 60 || !call.startsWith(stage)) return undefined;
      held.push(call);
      return never();
    });
    const dying = await old.worker();
    const waiting = old.succeed('start', 'qa', '--id', id, '--task-queue', id, '--wait', '--json');
    // Every slot now waits for a call, so all that was paid for is in the store.
    await waitFor(() => held.length === CONCURRENCY);
    await dying.kill('SIGKILL');

    const heir = await today.worker();
    expect((await waiting).json).toMatchObject([{ passed: true, rows: { total: rows, passed: rows } }]);
    await heir.kill('SIGKILL');
    expectEachCallPaidOnce();
  });

  describeIf(process.env.EVALS_TEST_POSTGRES_URL, 'PostgreSQL is not installed')('on PostgreSQL', () => {
    test.concurrent("its worker goes on in a store that today's has migrated, and then hands over", async () => {
      const rows = 60;
      let allowed = 12;
      const whenAllowed = async () => void (await waitFor(() => ledger.length < allowed));
      const env = { EVALS_DATABASE_URL: await newPostgresDatabase() };
      const { id, ledger, old, today, expectEachCallPaidOnce } = await setUp(rows, whenAllowed, env);
      const first = await old.worker();
      const waiting = today.succeed('start', 'qa', '--id', id, '--task-queue', id, '--wait', '--json');
      await waitFor(() => ledger.length >= allowed);

      const second = await today.worker();
      const migratedAt = ledger.length;
      allowed = 60;
      await waitFor(() => ledger.length >= allowed);
      const stopping = first.kill('SIGTERM');
      allowed = Infinity;

      expect((await waiting).json).toMatchObject([{ passed: true, rows: { total: rows, passed: rows } }]);
      expect(new Set(ledger.slice(migratedAt).map(({ caller }) => caller))).toEqual(new Set(['old', 'today']));
      await Promise.all([stopping, second.kill('SIGKILL')]);
      expectEachCallPaidOnce();
    });
  });
}

// It runs only on request, since it needs a compiler and starts many processes.
const describeRelease = process.env.EVALS_TEST_UPGRADE
  ? skipUnless(existsSync(OLD) || hasCommit(), `this checkout does not have the commit ${COMMIT}`)
  : skipUnless(false, '"npm run test:upgrade" runs these tests');
describeRelease(`upgrading from ${COMMIT}`, upgrades);
