import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect } from '@jest/globals';
import { COMMIT, folder as released, hasCommit } from '../../scripts/build-released';
import { answerTo } from '../support/deployment';
import { startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { skipUnless } from '../support/shared';

const OLD = join(released, 'dist/cli/main.js');
export const CONCURRENCY = 4;
const VERDICT = '{"score":1,"reasoning":"It is right."}';

/** Each row pays for three calls: a checkpoint, the rest of the task, and a judge. Each call names its version. */
const evalFile = (rows) => `
import { existsSync } from 'node:fs';
import { defineEvaluation, defineMonitor, exactMatch, judge, llm, openaiCompatible } from 'temporal-evals';

const model = (name) => openaiCompatible({ baseUrl: process.env.MODEL_URL, model: name, apiKey: 'version-' + process.env.VERSION });
const answer = llm({ model: model('answer') });
const right = judge('right', { model: model('judge'), rubric: 'It is right.' });

const evaluation = defineEvaluation({
  key: 'qa',
  dataset() {
    if (existsSync('no-rows-yet')) throw new Error('The rows are not there yet.');
    return Array.from({ length: ${rows} }, (_, index) => ({ id: 'r' + index, input: 'q' + index, expectedOutput: 'a' + index }));
  },
  async task(row, context) {
    await context.checkpoint('plan', () => llm({ model: model('plan') })(row, context));
    return answer(row, context);
  },
  scorers: [exactMatch(), right],
  concurrency: ${CONCURRENCY},
});

export default [evaluation, defineMonitor({ key: 'watch', every: '1h', scorers: [right], concurrency: ${CONCURRENCY} })];
`;

const models = [];
afterAll(() => Promise.all(models.map((model) => model.close())));

/**
 * A project with both versions' commands, whose model keeps a ledger of the calls that it answered.
 *
 * @param intercept May give another reply to a call, such as `judge q3`, or hold it. That call is not paid for.
 */
export async function setUp(rows, intercept, env = {}) {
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
    folder,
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

export const never = () => new Promise(() => {});

/** These tests run only on request, since they need a compiler and start many processes. */
export function describeWithRelease(title, body) {
  const describe = process.env.EVALS_TEST_UPGRADE
    ? skipUnless(existsSync(OLD) || hasCommit(), `this checkout does not have the commit ${COMMIT}`)
    : skipUnless(false, '"npm run test:upgrade" runs these tests');
  describe(`${title} ${COMMIT}`, () => {
    beforeAll(() => {
      if (!existsSync(OLD)) throw new Error(`${COMMIT} is not built. Run "node scripts/build-released.js".`);
    });
    body();
  });
}
