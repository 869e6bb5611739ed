import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { Worker } from '@temporalio/worker';
import { installRuntime } from '../../src/worker/worker';
import { shippedBundlePath } from '../../src/worker/workflow-bundle';
import { collect } from '../support/wait';
import { HISTORIES, recordHistories } from './replay-recorder';

const read = (name) => JSON.parse(readFileSync(join(HISTORIES, name), 'utf8'));

test('recorded histories replay against the current workflow code', async () => {
  await installRuntime({ logLevel: 'ERROR' });
  // `RECORD_HISTORIES=1 npm test -- replay` records those that the folder lacks.
  if (process.env.RECORD_HISTORIES) await recordHistories();
  const histories = readdirSync(HISTORIES).map((name) => ({ workflowId: name, history: read(name) }));

  const results = await collect(
    Worker.runReplayHistories({ workflowBundle: { codePath: shippedBundlePath() } }, histories),
  );
  expect(results.map(({ workflowId, error }) => [workflowId, error?.message])).toEqual(
    histories.map(({ workflowId }) => [workflowId, undefined]),
  );
});
