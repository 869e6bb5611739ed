import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from '@jest/globals';
import { conversation, defineEvaluation, openaiCompatible, pairwise } from '../../src';
import { startOpenAiBatches } from '../support/batch-server';
import { numberedRows, withDeployment } from '../support/deployment';
import { RESET, startModelServer } from '../support/model-server';
import { project } from '../support/project';
import { collect, waitFor } from '../support/wait';

const definition = (options = '') => `
  const { defineEvaluation, openaiCompatible, pairwise } = require('temporal-evals');
  const model = openaiCompatible({ baseUrl: process.env.MODEL_URL, model: 'judge' });
  module.exports = defineEvaluation({
    key: 'replies',
    dataset: Array.from({ length: Number(process.env.ROWS ?? 8) }, (_, at) => ({ id: 'r' + at, input: 'q' + at, expectedOutput: 'fair' })),
    task({ id, trial = 0 }, { params }) {
      const words = params.say.split('+');
      const ofTrials = (words[id.slice(1)] ?? words.at(-1)).split('/');
      const word = ofTrials[trial % ofTrials.length];
      if (word === 'throw') throw new Error('No reply.');
      return word;
    },
    params: require('zod').z.object({ say: require('zod').z.string() }),
    scorers: [pairwise('better', { model, rubric: 'It is kind.', ${options} })],
    batchApi: process.env.BATCH ? { poll: 20 } : undefined,
    retry: { initialInterval: 5 },
  });`;

const RANKS = ['bad', 'fair', 'splendid'];

/** It knows the ranks of three words, and otherwise picks the first. */
function judge({ prompt }) {
  const [first, second] = ['first', 'second'].map((tag) => RANKS.indexOf(prompt.match(`<${tag}-\\w+>\n(.*)`)[1]));
  const winner = first < 0 || second < 0 || first > second ? 'first' : 'second';
  return JSON.stringify({ reasoning: `The ${winner} is kinder.`, winner });
}

let server;
afterEach(() => server.close());

async function setUp({ options, handler = judge, start = startModelServer } = {}) {
  server = await start(handler);
  const app = project({ 'a.eval.js': definition(options) }, { MODEL_URL: server.url });
  const prefix = Math.random().toString(36).slice(2);
  const cli = (command, env) => app.call(command.replaceAll('#', prefix).split(' '), env);
  const run = (id, say, flags = '', env) => cli(`run a.eval.js --id #${id} --param say=${say} ${flags}`.trim(), env);
  return { app, prefix, cli, run, read: (file) => readFileSync(join(app.folder, file), 'utf8') };
}

const figures = ({ json }) => json[0].scorers[0].pairwise;

test('it is left out with no baseline, and with one counts wins, losses, ties and biases', async () => {
  const { run, cli, read } = await setUp();
  const base = await run('base', 'fair', '--report base');
  expect([base.code, server.calls.length]).toEqual([0, 0]);
  expect(base.stdout).toContain('better: pairwise judging is left out of a run with no baseline');

  const flags = '--baseline base --json --report out --markdown out.md --junit out.xml';
  const mixed = await run('new', 'bad+fair+odd+splendid', flags, { ROWS: '9' });
  expect(figures(mixed)).toEqual({
    wins: 5,
    losses: 1,
    ties: 2,
    inconsistent: 1,
    longerWon: 6,
    p: expect.closeTo(14 / 64),
  });
  // The equal row and the one that the baseline lacks take no call.
  expect([mixed.code, mixed.json[0].scorers[0].skipped, mixed.json[0].calls.made, server.calls.length]).toEqual([
    0, 1, 14, 14,
  ]);
  for (const file of ['out.md', 'out.xml', 'out/report.html']) expect(read(file)).toMatch(/orders disagreed/i);
  expect(read('out/report.html')).toContain('Shown first, it lost: The second is kinder.');
  expect(figures(await cli('show out --json'))).toEqual(figures(mixed));

  const again = await cli('rescore out --baseline #base --json');
  expect([figures(again), again.json[0].calls.reused, server.calls.length]).toEqual([figures(mixed), 14, 14]);
});

test('significant losses fail the run and its comparison, and a retry with another baseline judges afresh', async () => {
  const { run, cli } = await setUp();
  await run('high', 'splendid');
  await run('low', 'bad');
  const lost = await run('new', 'fair', '--baseline #high');
  expect(lost.code).toBe(1);
  expect(lost.stdout.match(/better lost 8 rows and won 0/g)).toHaveLength(1);
  expect((await cli('compare #high #new')).code).toBe(1);
  expect(await cli('compare #low #new')).toMatchObject({ code: 2, stderr: expect.stringContaining('has not seen') });

  expect([(await cli('retry #new')).code, server.calls.length]).toEqual([1, 16]);
  const won = await cli('retry #new --baseline #low --json');
  expect([won.code, figures(won).wins, won.json[0].calls.made]).toEqual([0, 8, 32]);
  // The first run of all gets its judge once it has a baseline.
  expect(figures(await cli('retry #high --baseline #new --json')).wins).toBe(8);
});

test('an order that has been answered is not paid for again, and an error is a loss', async () => {
  let isDown = true;
  const handler = (call) => (isDown && /<first-\w+>\nfair/.test(call.prompt) ? { status: 403 } : judge(call));
  const { run, cli } = await setUp({ handler });
  const env = { ROWS: '3' };
  await run('base', 'fair', '', env);
  const broken = await run('new', 'throw+splendid', '--baseline #base --json --cache', env);
  expect([broken.json[0].passed, figures(broken)]).toMatchObject([false, { wins: 0, losses: 3, ties: 0 }]);
  isDown = false;
  const before = server.calls.length;
  expect(figures(await cli('retry #new --no-cache --json', env))).toMatchObject({ wins: 2, losses: 1 });
  expect(server.calls.length - before).toBe(2);
  await run('cached', 'throw+splendid', '--baseline #base --cache', env);
  expect(server.calls.length - before).toBe(4);
});

test('a kill between the two orders leaves only the second to pay for', async () => {
  const handler = async (call) => (server.calls.length === 2 ? (await command.kill('SIGKILL')) && RESET : judge(call));
  const { app, prefix, run, cli } = await setUp({ handler });
  const env = { ROWS: '1' };
  await run('base', 'fair', '', env);
  const flags = ['--id', `${prefix}new`, '--param', 'say=splendid', '--baseline', `${prefix}base`];
  const command = app.start(['run', 'a.eval.js', ...flags], env);
  await command.ended;
  const retried = await cli('retry #new --json', env);
  expect([retried.code, figures(retried).wins, retried.json[0].calls.made]).toEqual([0, 1, 2]);
  expect(server.calls.map(({ prompt }) => prompt.match(/<first-\w+>\n(.*)/)[1])).toEqual(['splendid', 'fair', 'fair']);
});

test("each trial meets the baseline's of the same number, or an earlier one, and a row's trials vote together", async () => {
  const { run, cli } = await setUp();
  const env = { ROWS: '3' };
  await run('two', 'bad/splendid', '--trials 2', env);
  // Against bad, splendid and bad: two wins and a loss, a loss between two ties, and a win, a tie and an error.
  const more = await run('three', 'fair+bad/fair/bad+fair/splendid/throw', '--trials 3 --baseline #two --json', env);
  expect([figures(more), server.calls.length]).toMatchObject([{ wins: 1, losses: 1, ties: 1 }, 10]);
  const fewer = await cli('rescore #two --baseline #three --json', env);
  expect([figures(fewer), server.calls.length]).toMatchObject([{ wins: 1, losses: 1, ties: 1 }, 18]);
});

test('against the expected output it needs no baseline, trials count as one row, and minPassRate replaces its gate', async () => {
  const { run } = await setUp({ options: "against: 'expectedOutput', minPassRate: 0.9" });
  const result = await run('new', 'bad+splendid', '--trials 2 --json', { ROWS: '4' });
  expect([result.code, figures(result), server.calls.length]).toMatchObject([1, { wins: 3, losses: 1 }, 16]);
  expect(server.calls[0].prompt).not.toContain('expected-output');
});

test('both orders join one batch, and only an unreadable reply is asked for again', async () => {
  const handler = (call) =>
    server.batches.length === 1 && /q0[^]*<first-\w+>\nfair/.test(call.prompt) ? 'Hm.' : judge(call);
  const { run } = await setUp({ handler, start: startOpenAiBatches });
  await run('base', 'fair', '', { ROWS: '2' });
  const result = await run('new', 'splendid', '--baseline #base --json', { ROWS: '2', BATCH: '1' });
  expect([figures(result), result.json[0].calls.made]).toMatchObject([{ wins: 2, losses: 0 }, 5]);
  expect([server.batches.length, server.submitted().length]).toEqual([2, 5]);
});

const judgeAt = ({ url }) =>
  pairwise('better', { model: openaiCompatible({ baseUrl: url, model: 'judge' }), rubric: 'It is kind.' });

test('deployed workers judge scheduled runs, and a folder that they lack makes no pass', async () => {
  server = await startModelServer(judge);
  const key = `nightly-${randomUUID()}`;
  let word = 'fair';
  const schedule = { cron: '0 3 29 2 *' };
  const evaluation = defineEvaluation({
    key,
    dataset: numberedRows(6),
    task: () => word,
    scorers: [judgeAt(server)],
    schedule,
  });
  await withDeployment(evaluation, async ({ evals, store, location, taskQueue }) => {
    const lastRunId = async () => (await collect(store.runs.list({ key })))[0]?.id;
    async function night(said) {
      word = said;
      const before = await lastRunId();
      // Temporal names a run by the second in which it was due.
      await waitFor(() => !before?.includes(new Date().toISOString().slice(0, 19)));
      await evals.monitors.trigger(key);
      await waitFor(async () => (await lastRunId()) !== before);
      return evals.getHandle(await lastRunId()).result();
    }
    await evals.monitors.apply(evaluation);
    try {
      expect(await night('fair')).toMatchObject({ passed: true, scorers: [] });
      const won = await night('splendid');
      expect(won).toMatchObject({ passed: true, scorers: [{ pairwise: { wins: 6 } }] });
      expect(await night('fair')).toMatchObject({ passed: false, comparison: { base: { runId: won.runId } } });
      expect((await store.publishing.ofKey(key)).alerts.active).toMatchObject([{ scorer: 'better' }]);

      const { call } = project({}, { EVALS_DATABASE_URL: location });
      await call(['report', won.runId, 'base']);
      const { code, stdout } = await call(['start', key, '--task-queue', taskQueue, '--wait', '--baseline', 'base']);
      expect([code > 0, stdout]).toEqual([true, expect.stringContaining('has not seen its outputs')]);
    } finally {
      await evals.monitors.delete(key);
    }
  });
});

test('conversations that end alike are judged by all their turns', async () => {
  server = await startModelServer(() => '{"winner": "tie"}');
  let greeting = 'Hello.';
  const task = conversation({ agent: (messages) => (messages.length === 1 ? greeting : 'Bye.') });
  const dataset = [{ id: 'a', input: ['Hi.', 'Thanks.'] }];
  await withDeployment(
    defineEvaluation({ key: 'chat', dataset, task, scorers: [judgeAt(server)] }),
    async ({ run }) => {
      const { runId } = await run('chat');
      greeting = 'What?';
      await run('chat', { baseline: runId });
    },
  );
  expect(server.calls.map(({ prompt }) => prompt.match(/Hello|What/g).join())).toEqual(['What,Hello', 'Hello,What']);
});
