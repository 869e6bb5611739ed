import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { evalsError, invalidInput, messageOf } from '../errors/errors';
import { isRecord } from '../text/json';
import { accessOf, type AccessOptions } from './access';

export interface ListenOptions extends AccessOptions {
  /** 0 takes a free one. */
  port: number;
}

export interface Listener {
  url: string;
  /** Takes no more requests, and gives those under way two seconds to finish. */
  close(): Promise<void>;
}

const CLOSE_GRACE_MS = 2000;
/** A body that stalls holds room in the intake until then. Exporters give up sooner. */
const REQUEST_TIMEOUT_MS = 60_000;
const LISTEN_FAILURES = new Map<unknown, string>([
  ['EADDRINUSE', 'the port is in use. Stop the program that has it, or choose another with --port'],
  ['EACCES', 'this user may not use that port. Choose another with --port'],
  ['EADDRNOTAVAIL', 'this machine has no such address'],
]);

/** Serves the app over HTTP. It throws `InvalidInput` for options that it refuses, and else `CannotListen`. */
export async function listen(app: Hono, options: ListenOptions): Promise<Listener> {
  const access = accessOf(options);
  const { host } = access;
  const { port } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw invalidInput(`The port must be a whole number from 0 to 65535 (got ${port})`);
  }

  const handle = getRequestListener(
    (request, bindings) => answerHealth(request) ?? access.refuse(request) ?? app.fetch(request, bindings),
    { overrideGlobalObjects: false },
  );
  const server = createServer(
    { requestTimeout: REQUEST_TIMEOUT_MS },
    (request, response) => void handle(request, response),
  );
  const shownHost = isIPv6(host) ? `[${host}]` : host;
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const cause = LISTEN_FAILURES.get(isRecord(error) && error.code) ?? messageOf(error);
    throw evalsError('CannotListen', `Cannot listen on ${shownHost}:${port}: ${cause}`);
  }
  let closing: Promise<void> | undefined;
  return {
    url: `http://${shownHost}:${(server.address() as AddressInfo).port}`,
    close: () => (closing ??= close(server)),
  };
}

async function close(server: Server): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), CLOSE_GRACE_MS);
  await once(server.close(), 'close');
  clearTimeout(timer);
}

/** Probes come with no token and under any name, so the answer says only that the server is up. */
function answerHealth({ method, url }: Request): Response | undefined {
  if ((method !== 'GET' && method !== 'HEAD') || new URL(url).pathname !== '/health') return undefined;
  return Response.json({ status: 'ok' }, { headers: { 'cache-control': 'no-store' } });
}
