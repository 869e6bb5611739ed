import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { BlockList, isIP, isIPv6, type AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import { auth as basicCredentials } from 'hono/utils/basic-auth';
import { evalsError, invalidInput, messageOf } from '../common/errors';
import { isRecord } from '../common/json';
import { registerSecret } from '../common/secrets';

export interface ListenOptions {
  /** Default `127.0.0.1`. Any address but loopback needs a `token`. */
  host?: string;
  /** 0 takes a free one. */
  port: number;
  /** Every request but that for `/health` must give it: as a bearer token or, from a browser, as the password with any user name. */
  token?: string;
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

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

/** Serves the app over HTTP. It throws `InvalidInput` for options that it refuses, and else `CannotListen`. */
export async function listen(app: Hono, options: ListenOptions): Promise<Listener> {
  // To Node an empty host means every address, and an empty variable is no token.
  const host = withoutBrackets(options.host || '127.0.0.1');
  const token = options.token?.trim() || undefined;
  const { port } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65535) {
    throw invalidInput(`The port must be a whole number from 0 to 65535 (got ${port})`);
  }
  if (token === undefined && !isLoopback(host)) {
    throw invalidInput(`Other machines could reach ${host}, so it needs a token. Set EVALS_TOKEN or pass --token`);
  }
  if (token !== undefined && !/^[!-~]+$/.test(token)) {
    throw invalidInput('The token must fit in a header: use ASCII letters, digits and punctuation, with no spaces');
  }
  registerSecret(token);

  const handle = getRequestListener(
    (request, bindings) =>
      answerHealth(request) ??
      (token === undefined ? checkHost(request) : checkToken(request, token)) ??
      app.fetch(request, bindings),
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

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function isLoopback(host: string): boolean {
  return isIP(host) === 0 ? host.toLowerCase() === 'localhost' : loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** Probes come with no token and under any name, so the answer says only that the server is up. */
function answerHealth({ method, url }: Request): Response | undefined {
  if ((method !== 'GET' && method !== 'HEAD') || new URL(url).pathname !== '/health') return undefined;
  return Response.json({ status: 'ok' }, { headers: { 'cache-control': 'no-store' } });
}

/** A web page can point its own name at 127.0.0.1 and so reach this server, but it cannot change the Host header. */
function checkHost(request: Request): Response | undefined {
  if (isLoopback(withoutBrackets(new URL(request.url).hostname))) return undefined;
  const message = 'Without a token, this server answers only as localhost. Set EVALS_TOKEN to use another name.';
  return Response.json({ message }, { status: 403 });
}

function checkToken(request: Request, token: string): Response | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  const given = bearer ?? basicCredentials(request)?.password ?? '';
  // Digests have one length, so the time taken says nothing of the token's either.
  if (timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'))) return undefined;
  return Response.json(
    { message: 'Send the token as "Authorization: Bearer TOKEN" or, in a browser, as the password.' },
    { status: 401, headers: { 'www-authenticate': 'Basic realm="temporal-evals"' } },
  );
}
