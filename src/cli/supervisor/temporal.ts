import { setTimeout as sleep } from 'node:timers/promises';
import { isListening, LOOPBACK } from '../../server/ports';
import {
  findOrStartTemporal,
  requireTemporal,
  type TemporalTarget,
  temporalSettings,
} from '../../server/temporal-target';
import { isSupervised, report } from './child';

/** The server for a command's own worker. An embedded one is the supervisor's, which also deals with its failures. */
export async function temporalForCommand(): Promise<TemporalTarget> {
  if (!isSupervised) return findOrStartTemporal();
  const { serverPort } = report({ wantsServer: true });
  if (serverPort === undefined) return requireTemporal();

  const address = `${LOOPBACK}:${serverPort}`;
  const embedded = {
    address,
    crashed: new Promise<never>(() => undefined),
    async ready() {
      while (!(await isListening(serverPort))) await sleep(10);
    },
    stop: () => Promise.resolve(),
  };
  return { namespace: temporalSettings().namespace, connectionOptions: { address }, embedded };
}
