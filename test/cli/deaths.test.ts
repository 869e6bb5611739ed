import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { project } from '../support/project';
import { waitFor } from '../support/wait';

/** A project whose task may call `pay(text)`, which `paid()` lists, and `block()`, a busy loop that takes no CPU. */
function setUp(options) {
  const folder = project({
    paid: '',
    'a.ts': `
      import { appendFileSync, existsSync } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { defineEvaluation, scorer } from 'temporal-evals';
      const pay = (text) => (appendFileSync('paid', text + '\\n'), true);
      const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
      const rows = (...inputs) => inputs.map((input) => ({ id: input, input }));
      export default defineEvaluation({ key: 'k', ${options} });`,
  });
  return { ...folder, paid: () => readFileSync(join(folder.folder, 'paid'), 'utf8').split('\n').slice(0, -1) };
}

test.concurrent(
  'rows that exit, run out of memory or block are errors that say so, and the others finish',
  async () => {
    const { call, cli, paid } = setUp(`
    dataset: rows('before', 'exit', 'memory', 'block', 'beside', 'after'),
    concurrency: 4,
    // Long enough for a slow machine to fill the heap.
    rowTimeout: 12_000,
    async task({ input }) {
      pay(input);
      if (input === 'before') return input;
      // The first to end the process takes the others with it, until each runs alone.
      await sleep(input === 'exit' ? 1000 : 2000);
      if (input === 'exit') process.exit(0);
      if (input === 'memory') for (const kept = []; ; ) kept.push(new Array(1e6).fill(0.5));
      if (input === 'block') block();
      return input;
    }`);
    const { code, json } = await cli(['run', 'a.ts', '--json'], { NODE_OPTIONS: '--max-old-space-size=200' });
    expect([code, json]).toMatchObject([1, [{ rows: { passed: 3, error: 3 } }]]);

    const errors = (await call(['show', json[0].runId, '--status', 'error', '--json'])).json;
    expect(errors).toMatchObject([
      { id: 'exit', cause: 'process died', error: expect.stringContaining('called process.exit(0)') },
      { id: 'memory', cause: 'process died', error: expect.stringContaining('SIGABRT, as happens when it runs out') },
      { id: 'block', cause: 'process died', error: expect.stringContaining('blocked past the rowTimeout') },
    ]);
    const timesPaid = (input) => paid().filter((text) => text === input).length;
    expect(timesPaid('before')).toBe(1);
    for (const input of ['exit', 'memory', 'block', 'beside', 'after']) expect(timesPaid(input)).toBeLessThanOrEqual(3);
  },
);

const BLOCKS = `dataset: rows('a'), task: () => pay('a') && block()`;

test.concurrent('one signal ends a run that is in a busy loop', async () => {
  const { start, paid } = setUp(BLOCKS);
  const command = start(['run', 'a.ts']);
  await waitFor(() => paid().length > 0);
  expect(await command.kill('SIGTERM')).toMatchObject({ code: 3, stderr: expect.stringContaining('busy loop') });
});

test.concurrent('a second Ctrl-C ends a command at once, whatever blocks it', async () => {
  const { start, paid } = setUp(`dataset: () => pay('dataset') && block(), task: () => 'x'`);
  const command = start(['run', 'a.ts']);
  await waitFor(() => paid().length > 0);
  void command.kill('SIGINT');
  await sleep(1500);
  // The streams close only once the blocked process has ended too.
  expect(await command.kill('SIGINT')).toMatchObject({ code: 3, stderr: expect.not.stringContaining('busy loop') });
});

test.concurrent('a worker that was frozen begins no call for work that another has finished', async () => {
  const { start, paid, write } = setUp(`
    dataset: rows('a', 'b', 'c'),
    async task({ input }, { checkpoint }) {
      for (const turn of [1, 2, 3]) {
        await checkpoint('turn ' + turn, async () => {
          pay(input + turn);
          while (!existsSync('answered')) await sleep(50);
        });
      }
      return input;
    },
    scorers: [scorer('judge', ({ input }) => pay(input + ' judged'))]`);
  const queue = ['--task-queue', randomUUID()];
  const frozen = start(['worker', 'a.ts', ...queue]);
  const run = start(['start', 'k', '--wait', ...queue]);
  await waitFor(() => paid().length === 3);
  frozen.suspend();
  write('answered', '');

  const other = start(['worker', 'a.ts', ...queue]);
  expect((await run.ended).code).toBe(0);
  frozen.resume();
  // A graceful stop lets its rows go on to their end.
  await sleep(1000);
  await Promise.all([frozen.kill('SIGTERM'), other.kill('SIGKILL')]);
  expect(paid().sort()).toEqual(['a', 'b', 'c'].flatMap((id) => [' judged', 1, 1, 2, 3].map((call) => id + call)));
});
