import { randomUUID } from 'node:crypto';
import { Client } from '@temporalio/client';
import type { Definition } from '../definitions/definition';
import { COMMAND_QUEUE_PREFIX } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { Store } from '../store/store';
import { takeOver } from './abandoned-runs';
import { Cleanup } from './cleanup';
import { holdLease } from './command-lease';
import { awaitEnding } from './run-ending';
import type { RunHandle } from './run-handle';
import { keyOf, type RunInput } from './run-input';
import { checkRunId, newRunId, startRun } from './start-run';
import type { TemporalTarget } from '../server/temporal-target';
import { createWorker, installRuntime } from './worker';

export interface StartedRun {
  handle: RunHandle;
  key: string;
  ending: Promise<RunSummary>;
}

export interface LocalRunner {
  store: Store;
  start(input: RunInput, id?: string): Promise<StartedRun>;
}

export interface LocalRunnerOptions {
  target: TemporalTarget;
  definitions: readonly Definition[];
  /** The store's location. */
  store?: string;
}

/** Lends a worker with a task queue of its own, so that the definitions given here are the code that runs. */
export function withLocalRunner<Value>(
  { target, definitions, store: location }: LocalRunnerOptions,
  use: (runner: LocalRunner) => Promise<Value>,
): Promise<Value> {
  return Cleanup.after(async (cleanup) => {
    const taskQueue = COMMAND_QUEUE_PREFIX + randomUUID();
    const store = await Store.open(target.namespace, location);
    cleanup.add(() => store.close());
    cleanup.add(await holdLease(store, taskQueue));

    await installRuntime({ logLevel: 'ERROR' });
    const { worker, connection } = await createWorker(target, { taskQueue, definitions, store: location, graceMs: 0 });
    cleanup.add(() => connection.close());
    const client = new Client({ connection, namespace: target.namespace });

    async function start(input: RunInput, id?: string): Promise<StartedRun> {
      const key = keyOf(input);
      if (id !== undefined) await takeOver(store, client, checkRunId(id));
      const handle = await startRun(client, input, { id: id ?? newRunId(key), taskQueue, ifOpen: 'refuse' });
      return { handle, key, ending: awaitEnding(handle, key, store) };
    }
    const working = worker.runUntil(() => use({ store, start }));
    return Promise.race([working, target.embedded?.crashed ?? working]);
  });
}
