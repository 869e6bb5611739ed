import { Cleanup } from '../../client/cleanup';
import type { Definition } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { invalidInput } from '../../errors/errors';
import { Store } from '../../store/store';
import { requireTemporal, type TemporalTarget } from '../../temporal-server/temporal-target';
import { createWorker, installRuntime } from '../../worker/worker';
import { stopSignal } from '../signals';
import { report } from '../supervisor/child';
import { note, oneLine } from '../terminal';

/** Under the 30 seconds that Kubernetes waits before it kills. */
const DEFAULT_GRACE_MS = 20_000;

interface WorkerOptions {
  taskQueue: string;
  metrics?: string;
  grace?: number;
}

export async function worker(
  files: string[],
  { taskQueue, metrics, grace = DEFAULT_GRACE_MS }: WorkerOptions,
): Promise<void> {
  const metricsAddress = metrics?.replace(/^(localhost:|:)?(?=\d+$)/, '127.0.0.1:');
  if (metricsAddress !== undefined && !/^([\d.]+|\[[\da-f:]+\]):\d+$/i.test(metricsAddress)) {
    throw invalidInput(
      `--metrics must be a port or an IP address with one, such as 0.0.0.0:9464 (got ${metricsAddress}).`,
    );
  }
  const definitions = await loadDefinitions(files);
  const target = await requireTemporal();
  await installRuntime({ logLevel: 'WARN', metricsAddress });
  // Opened first and kept open, so that a worker with a bad store takes no work, and one that serves has its store.
  const store = await Store.open(target.namespace);

  await serveUntilStopped(target, { taskQueue, definitions, graceMs: grace }, () => {
    note(`Serving ${definitions.map(({ key }) => key).join(', ')} on the task queue "${oneLine(taskQueue)}".`);
    if (metricsAddress !== undefined) note(`Metrics: http://${metricsAddress}/metrics`);
  }).finally(() => store.close());
}

/** Runs a worker until SIGINT or SIGTERM, and then gives the rows in progress their grace time. */
export function serveUntilStopped(
  target: TemporalTarget,
  settings: { taskQueue: string; definitions: Definition[]; graceMs: number },
  onReady: () => unknown,
): Promise<void> {
  return Cleanup.after(async (cleanup) => {
    const { worker, connection } = await createWorker(target, settings);
    cleanup.add(() => connection.close());
    report({ graceMs: settings.graceMs });
    const working = worker.runUntil(async () => {
      const stopped = stopSignal();
      await onReady();
      await stopped;
      note(`Stopping. Rows in progress get ${settings.graceMs / 1000} s to finish.`);
    });
    await Promise.race([working, target.embedded?.crashed ?? working]);
  });
}
