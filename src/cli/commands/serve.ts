import { Hono } from 'hono';
import { Cleanup } from '../../client/cleanup';
import { Session } from '../../client/session';
import { invalidInput, messageOf } from '../../errors/errors';
import { redact } from '../../errors/secrets';
import { expireTraces } from '../../store/deleting/retention';
import { Store } from '../../store/store';
import { findTemporal, type TemporalTarget, temporalSettings } from '../../temporal-server/temporal-target';
import { accessOf, type AccessOptions } from '../../web/access';
import { dashboard } from '../../web/dashboard';
import { intake } from '../../web/intake';
import { listen } from '../../web/server';
import { startRetention } from '../../web/span-retention';
import { stopSignal } from '../signals';
import { note, plain, print } from '../terminal';

/** Where OpenTelemetry exporters send by default. */
export const OTLP_PORT = 4318;

export interface WebOptions extends AccessOptions {
  port?: number;
  retention?: number;
}

export function serve(options: WebOptions): Promise<void> {
  return Cleanup.after(async (cleanup) => {
    checkWebOptions(options);
    const stopped = stopSignal();
    const { lines } = await startWeb((await findTemporal()) ?? temporalSettings(), options, cleanup);
    await print(lines);
    await stopped;
  });
}

/** Refuses bad options before anything has been started. */
export function checkWebOptions(options: WebOptions): void {
  accessOf(options);
  if (!options.intake && options.retention !== undefined)
    throw invalidInput('With --no-intake no span is deleted. Give --retention to the server that takes the traces.');
}

/** Starts the trace intake and the dashboard, and gives their address and the lines that tell it. */
export async function startWeb(
  { namespace, uiUrl }: TemporalTarget,
  { port = OTLP_PORT, retention, ...access }: WebOptions,
  cleanup: Cleanup,
): Promise<{ url: string; lines: string }> {
  const store = await Store.open(namespace);
  cleanup.add(() => store.close());
  const onError = (error: unknown): void => note(`warning: the store failed: ${plain(redact(messageOf(error)))}`);

  const { findClient } = new Session(cleanup);
  const onPageError = (error: unknown): void => note(`warning: a page failed: ${plain(redact(messageOf(error)))}`);
  const app = access.intake ? intake(store.spans, { onError }) : new Hono();
  app.route('/', dashboard(store, { uiUrl, findClient, onError: onPageError }));
  const listener = await listen(app, { ...access, port });
  cleanup.add(() => listener.close());
  const { url } = listener;
  // The server that takes the spans says how long they stay.
  if (!access.intake) return { url, lines: `Dashboard     ${url}` };
  const sweeper = startRetention((before, signal) => expireTraces(store, before, signal), { retention, onError });
  cleanup.add(() => sweeper.stop());
  return { url, lines: `Dashboard     ${url}\nTrace intake  ${url}/v1/traces` };
}
