import { dirname } from 'node:path';
import type { Worker, WorkerOptions, WorkerPlugin } from '@temporalio/worker';
import { createActivities } from '../activities';
import { HEARTBEAT_MS } from '../activities/to-activity';
import { Catalog, type Definition } from '../definitions/definition';
import { WorkerState } from '../engine/worker-state';
import { evalsError, invalidDefinition } from '../errors/errors';
import { duration } from '../errors/options';
import { registerEnvironmentKeys } from '../errors/secrets';
import type { ImplementedStep } from '../steps/define-step';
import { defaultStoreLocation } from '../store/location';
import { holdDatabase } from '../store/shared-database';

export interface EvalsPluginOptions {
  /** The evaluations and monitors that this worker can run. */
  definitions: readonly Definition[];
  /** A `postgres://` URL or a SQLite file's path. Default: `EVALS_DATABASE_URL`, else `.evals/evals.db`. */
  store?: string | undefined;
  /** Steps of your own, from `defineStep(…).implement(…)`. */
  steps?: readonly ImplementedStep[];
}

/**
 * Adds the `evals.*` activities to a worker, and keeps the store open while it runs. It changes nothing for your own workflows.
 *
 * ```ts
 * const worker = await Worker.create({
 *   taskQueue: 'temporal-evals',
 *   workflowsPath: require.resolve('./workflows'), // has: export * from 'temporal-evals/workflows';
 *   plugins: [evalsPlugin({ definitions: [supportQa] })],
 * });
 * ```
 */
export function evalsPlugin({ definitions, ...options }: EvalsPluginOptions): WorkerPlugin {
  if (!Array.isArray(definitions)) throw invalidDefinition('evalsPlugin: definitions must be an array.');
  return pluginFor(new Catalog(definitions, 'This worker'), options);
}

/** The plugin for a catalog, which may gain definitions while the worker runs. */
export function pluginFor(
  catalog: Catalog,
  { store, steps = [] }: Omit<EvalsPluginOptions, 'definitions'>,
): WorkerPlugin {
  registerEnvironmentKeys();
  const location = store ?? defaultStoreLocation();
  // One plugin may serve several workers, which then share the store.
  const workers = new Set<Worker>();
  const isStopping = (taskQueue: string): boolean =>
    [...workers].some((worker) => worker.options.taskQueue === taskQueue && worker.getState() !== 'RUNNING');
  let opened: Promise<WorkerState> | undefined;
  const open = () =>
    (opened ??= holdDatabase(location).then((database) => new WorkerState(catalog, database, isStopping)));
  const host = { state: open, heartbeatMs: HEARTBEAT_MS };
  const activities = createActivities(host, steps);

  return {
    name: 'temporal-evals',

    configureWorker(options: WorkerOptions): WorkerOptions {
      const taken = Object.keys(options.activities ?? {}).find((name) => name in activities);
      if (taken !== undefined) {
        throw invalidDefinition(
          `The worker already has an activity "${taken}". Give it one evalsPlugin, with all definitions.`,
        );
      }
      // A worker that shortens the throttle wants its steps to hear of a cancel sooner.
      const throttleMs = duration.safeParse(options.maxHeartbeatThrottleInterval).data ?? Infinity;
      host.heartbeatMs = Math.min(host.heartbeatMs, throttleMs);
      return {
        ...options,
        activities: { ...options.activities, ...activities },
        // A run that another release began may not replay. It then fails, and a retry finishes it.
        workflowFailureErrorTypes: {
          '*': [],
          runEvaluation: ['NondeterminismError'],
          runMonitor: ['NondeterminismError'],
          ...options.workflowFailureErrorTypes,
        },
      };
    },

    async runWorker(worker: Worker, next: (worker: Worker) => Promise<void>): Promise<void> {
      workers.add(worker);
      const state = open();
      const ready = Promise.all([assertOneSdk(worker), state]);
      // `runUntil` can stop only a worker that is running already, so it starts without waiting for either.
      const running = next(worker);
      ready.catch(() => {
        if (worker.getState() === 'RUNNING') worker.shutdown();
      });
      try {
        await running;
        await ready;
      } finally {
        workers.delete(worker);
        if (workers.size === 0) {
          opened = undefined;
          await state.then(
            (shared) => shared.close(),
            () => undefined,
          );
        }
      }
    },
  };
}

/** The packages whose classes pass between a worker and this package's steps and workflows. */
const SHARED = ['activity', 'client', 'workflow'].map((name) => `@temporalio/${name}`);

/** Refuses a worker whose SDK is not the copy that this package loads. With two copies, its runs would hang. */
async function assertOneSdk(worker: Worker): Promise<void> {
  const sdk = await import('@temporalio/worker');
  if (!(worker instanceof sdk.Worker)) throw secondCopy('@temporalio/worker');

  const paths = [dirname(require.resolve('@temporalio/worker'))];
  const doubled = SHARED.find((name) => require.resolve(name) !== require.resolve(name, { paths }));
  if (doubled !== undefined) throw secondCopy(doubled);
}

function secondCopy(name: string): Error {
  const folder = dirname(require.resolve(`${name}/package.json`));
  return evalsError(
    'InvalidDefinition',
    `evalsPlugin: there are two copies of Temporal's SDK. temporal-evals loads ${name} from ${folder}, and the ` +
      `worker uses another. Install one version of ${['@temporalio/worker', ...SHARED].join(', ')} in your ` +
      `project. "npm ls ${name}" lists the copies.`,
  );
}
