import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { WorkerState } from '../../src/engine/worker-state';

test('rows take turns at one key, each in its own context, also after one has failed', async () => {
  const worker = new WorkerState();
  const currentRow = new AsyncLocalStorage();
  const steps = [];
  async function work() {
    steps.push(`${currentRow.getStore()} begins`);
    await nextTurn();
    steps.push(`${currentRow.getStore()} ends`);
    throw new Error('No reply.');
  }
  await Promise.allSettled(['a', 'b'].map((row) => currentRow.run(row, () => worker.inTurn('key', work))));
  expect(steps).toEqual(['a begins', 'a ends', 'b begins', 'b ends']);
});
