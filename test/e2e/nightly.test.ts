import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { startReceiver } from '../publish/support';
import { startOpenAiBatches } from '../support/batch-server';
import { project, ROOT } from '../support/project';
import { waitFor } from '../support/wait';

test('the how-to of nightly runs pays once for each row through a kill, and tells of a regression', async () => {
  let wrong = 0;
  const api = await startOpenAiBatches(({ prompt }) => (Number(prompt.slice(6)) < wrong ? 'sales' : 'bugs'), {
    hold: true,
  });
  const channel = await startReceiver();
  const key = `tickets-${randomUUID()}`;
  const [, definition] = /```ts\n(.*?)```/s.exec(readFileSync(join(ROOT, 'docs/nightly.md'), 'utf8'));
  const files = {
    'tickets.csv': `ticket,team\n${Array.from({ length: 20 }, (_, index) => `Crash ${index},bugs\n`).join('')}`,
    'tickets.eval.ts': definition
      .replace('https://api.openai.com/v1', api.url)
      .replace("'tickets'", `'${key}'`)
      .replace('0 3 * * *', '0 3 29 2 *')
      .replace('batchApi: true', 'batchApi: { poll: 300 }'),
  };
  const { call, cli, start } = project(files, { OPENAI_API_KEY: 'sk-for-the-stand-in', SLACK_URL: channel.url });
  const work = () => start(['worker', 'tickets.eval.ts', '--task-queue', key]);
  const shown = async () => (await call(['show', `${key}@latest`])).stdout;

  const first = work();
  expect((await cli(['monitor', 'apply', 'tickets.eval.ts', '--task-queue', key])).code).toBe(0);
  await call(['monitor', 'trigger', key]);
  await waitFor(async () => (await shown()).includes('batch_1'));
  await first.kill('SIGKILL');
  api.hold = false;
  const second = work();
  await waitFor(async () => (await shown()).includes('Passed.'));
  expect([api.batches.length, api.billed.length, api.live]).toEqual([1, 20, []]);

  wrong = 8;
  await waitFor(async () => (await call(['monitor', 'trigger', key])).code === 0);
  await waitFor(() => channel.taken.length > 0);
  expect(channel.taken[0].text).toContain('exact-match regressed: 8 rows worse and 0 better');
  await call(['monitor', 'delete', key]);
  await Promise.all([second.kill('SIGKILL'), api.close()]);
});
