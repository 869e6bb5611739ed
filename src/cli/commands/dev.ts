import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { Cleanup } from '../../client/cleanup';
import { Monitors } from '../../client/monitors';
import { Session } from '../../client/session';
import { Catalog } from '../../definitions/definition';
import { loadDefinitions } from '../../definitions/load-files';
import { evalsError } from '../../errors/errors';
import { STATE_FOLDER } from '../../store/location';
import { startDevServer } from '../../temporal-server/dev-server';
import { freePort, isListening, LOOPBACK } from '../../temporal-server/ports';
import {
  announceDevStack,
  findDevStack,
  type TemporalTarget,
  temporalSettings,
} from '../../temporal-server/temporal-target';
import { installRuntime } from '../../worker/worker';
import { commandPid } from '../supervisor/child';
import { note, print } from '../terminal';
import { checkWebOptions, OTLP_PORT, startWeb, type WebOptions } from './serve';
import { serveUntilStopped } from './worker';

/** While `dev` is off so is its intake, so older windows would all be empty. */
const CATCH_UP_MS = 5 * 60_000;
const GRACE_MS = 2000;

interface DevOptions extends WebOptions {
  taskQueue: string;
  temporalPort?: number;
  uiPort?: number;
}

export function dev(files: string[], options: DevOptions): Promise<void> {
  return Cleanup.after(async (cleanup) => {
    checkWebOptions(options);
    const { taskQueue } = options;
    const definitions = await loadDefinitions(files);
    const catalog = new Catalog(definitions, 'This worker');
    const settings = temporalSettings();
    const target = settings.connectionOptions.address
      ? settings
      : await startOwnTemporal(settings.namespace, options, cleanup);
    const web = await startWeb(target, { ...options, port: options.port ?? (await freePort(OTLP_PORT)) }, cleanup);
    // Alerts are sent by this process's worker.
    process.env.EVALS_DASHBOARD_URL ||= web.url;

    await installRuntime({ logLevel: 'ERROR' });
    await serveUntilStopped(target, { taskQueue, definitions, graceMs: GRACE_MS }, async () => {
      await Session.use(async (session) => {
        const monitors = new Monitors(await session.client(), taskQueue);
        await applySchedules(monitors, catalog, target.embedded !== undefined);
      });
      const keys = (kind: 'evaluation' | 'monitor') =>
        catalog
          .all(kind)
          .map(({ key, ...rest }) => ('schedule' in rest && rest.schedule ? `${key} (scheduled)` : key))
          .join(', ') || 'none';
      await print(
        [
          `Temporal      ${target.connectionOptions.address ?? ''}`,
          ...(target.uiUrl === undefined ? [] : [`Temporal UI   ${target.uiUrl}`]),
          web.lines,
          `Evaluations   ${keys('evaluation')}`,
          `Monitors      ${keys('monitor')}`,
          '\nOther commands in this folder now use this stack. Ctrl-C stops it.',
        ].join('\n'),
      );
    });
  });
}

async function startOwnTemporal(namespace: string, options: DevOptions, cleanup: Cleanup): Promise<TemporalTarget> {
  const running = await findDevStack();
  if (running !== undefined)
    throw evalsError('InvalidInput', `dev is already running in this folder, as process ${running.pid}.`);
  for (const chosen of [options.temporalPort, options.uiPort]) {
    if (chosen && (await isListening(chosen)))
      throw evalsError('InvalidInput', `Port ${chosen} is in use. Choose another.`);
  }
  const port = await freePort(options.temporalPort ?? 7233);
  const uiPort = await freePort(options.uiPort ?? 8233);
  mkdirSync(STATE_FOLDER, { recursive: true });
  const embedded = await startDevServer({ namespace, port, uiPort, dbFile: resolve(STATE_FOLDER, 'temporal.db') });
  cleanup.add(() => embedded.stop());
  await embedded.ready();

  const { address } = embedded;
  const uiUrl = `http://${LOOPBACK}:${uiPort}`;
  cleanup.add(announceDevStack({ pid: commandPid, port, address, namespace, uiUrl }));
  return { namespace, connectionOptions: { address }, uiUrl, embedded };
}

/** On a server of its own, `dev` also deletes schedules that the files no longer have, as each would only fail. */
async function applySchedules(monitors: Monitors, catalog: Catalog, ownsServer: boolean): Promise<void> {
  const scheduled = catalog.scheduled();
  for (const definition of scheduled) await monitors.apply(definition, ownsServer ? CATCH_UP_MS : undefined);
  for (const { key, taskQueue } of ownsServer ? await monitors.list() : []) {
    if (scheduled.some((one) => one.key === key) || taskQueue !== monitors.taskQueue) continue;
    await monitors.delete(key);
    note(`Deleted the schedule of "${key}", which these files do not define.`);
  }
}
