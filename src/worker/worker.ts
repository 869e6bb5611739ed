import { setTimeout as sleep } from 'node:timers/promises';
import type * as Sdk from '@temporalio/worker';
import { Catalog } from '../definitions/definition';
import { MAX_CONCURRENCY } from '../definitions/run-options';
import { redact } from '../errors/secrets';
import { HIGHEST_LEVEL } from '../runs/auto-concurrency';
import { isCommandQueue } from '../steps/inputs';
import { type TemporalTarget, unreachable } from '../temporal-server/temporal-target';
import { withoutCiCommands } from '../text/text';
import { pluginFor, type EvalsPluginOptions } from './plugin';

/** Slots beside the rows', so that steps such as persistScores never wait behind them. */
const SPARE_SLOTS = 100;

export interface RuntimeSettings {
  /** The least severe of the SDK's log lines that reach stderr. */
  logLevel: 'WARN' | 'ERROR';
  /** Where to serve Prometheus metrics, as `host:port`. */
  metricsAddress?: string;
}

/** Sets up the SDK's runtime for a worker of our own, unless the process has one already. */
export async function installRuntime({ logLevel, metricsAddress }: RuntimeSettings): Promise<void> {
  const { Runtime, DefaultLogger, IllegalStateError, makeTelemetryFilterString } = await import('@temporalio/worker');
  const logger = new DefaultLogger(logLevel, ({ level, message }) => {
    process.stderr.write(`Temporal ${level.toLowerCase()}: ${withoutCiCommands(redact(message))}\n`);
  });
  try {
    Runtime.install({
      logger,
      shutdownSignals: [],
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: logLevel, other: 'ERROR' }), forward: {} },
        ...(metricsAddress !== undefined && { metrics: { prometheus: { bindAddress: metricsAddress } } }),
      },
    });
  } catch (error) {
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

export interface WorkerSettings extends EvalsPluginOptions {
  taskQueue: string;
  /** How long steps in progress get to finish when it stops. */
  graceMs: number;
  /** Whether to heartbeat each second, since a step hears of a cancel only then. Default: on an embedded server, which bills none. */
  promptCancel?: boolean;
}

/** A worker with the built-in workflows and the same plugin that applications use. The caller closes the connection. */
export async function createWorker(
  target: TemporalTarget,
  { definitions, taskQueue, graceMs, promptCancel = target.embedded !== undefined, ...plugin }: WorkerSettings,
): Promise<{ worker: Sdk.Worker; connection: Sdk.NativeConnection; catalog: Catalog }> {
  const { Worker } = await import('@temporalio/worker');
  const { findWorkflowBundle } = await import('./workflow-bundle');
  const catalog = new Catalog(definitions, 'This worker');
  const plugins = [pluginFor(catalog, plugin)];
  // A command does one run at a time, and may add its definitions later.
  const slots = isCommandQueue(taskQueue)
    ? MAX_CONCURRENCY + SPARE_SLOTS
    : definitions.reduce(
        (sum, { concurrency }) => sum + (typeof concurrency === 'number' ? concurrency : HIGHEST_LEVEL),
        SPARE_SLOTS,
      );
  const codePath = await findWorkflowBundle();
  const connection = await connect(target);
  try {
    const creating = Worker.create({
      connection,
      namespace: target.namespace,
      taskQueue,
      plugins,
      workflowBundle: { codePath },
      maxConcurrentActivityTaskExecutions: slots,
      // The only worker of a queue can take its activities at once, where one of many should leave them to be shared.
      ...(isCommandQueue(taskQueue) && { maxEagerActivityReservationsPerWorkflowTask: slots }),
      ...(promptCancel && { maxHeartbeatThrottleInterval: 1000 }),
      // This long, a dead worker holds up its workflows.
      stickyQueueScheduleToStartTimeout: 3000,
      shutdownGraceTime: graceMs,
    });
    // This thread is idle while the workflow thread boots, and the first model call would otherwise wait for this.
    const preloading = sleep(50).then(() => import('undici'));
    const [worker] = await Promise.all([creating, preloading]);
    return { worker, connection, catalog };
  } catch (error) {
    await connection.close();
    throw unreachable(target, error);
  }
}

async function connect(target: TemporalTarget): Promise<Sdk.NativeConnection> {
  const { embedded, connectionOptions } = target;
  const { NativeConnection } = await import('@temporalio/worker');
  await embedded?.ready();
  // A server that has just started listens a moment before it answers.
  for (let triesLeft = embedded === undefined ? 0 : 500; ; triesLeft--) {
    try {
      return await NativeConnection.connect(connectionOptions);
    } catch (error) {
      if (triesLeft === 0) throw unreachable(target, error);
      await Promise.race([sleep(20), embedded?.crashed]);
    }
  }
}
