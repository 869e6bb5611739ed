import { expect, test } from '@jest/globals';
import { project } from '../support/project';
import { startReceiver } from './support';

test('monitor test sends a sample to each destination, and says which did not take it', async () => {
  const [channel, hook, collector] = await Promise.all([startReceiver(() => 403), startReceiver(), startReceiver()]);
  const { code, stdout, stderr } = await project({
    'live.ts': `
      import { defineMonitor, scorer } from 'temporal-evals';
      import { otlp, slack, webhook } from 'temporal-evals/publish';
      const publish = [slack('${channel.url}'), webhook('${hook.url}'), otlp({ endpoint: '${collector.url}' })];
      export default defineMonitor({ key: 'live', every: '1m', scorers: [scorer('good', () => true)], publish });`,
  }).cli(['monitor', 'test', 'live.ts']);

  expect(stdout).toBe(
    '✗ live: slack failed: HTTP 403\n✓ live: webhook took the sample\n✓ live: otlp took the sample\n',
  );
  expect([code, stderr]).toEqual([3, expect.stringContaining('no scorer sets minPassRate')]);
  expect([hook.types(), collector.records().length]).toEqual([['test'], 1]);
});
