import { hash, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP, isIPv6 } from 'node:net';
import { auth as basicCredentials } from 'hono/utils/basic-auth';
import { invalidInput } from '../errors/errors';
import { registerSecret } from '../errors/secrets';

export interface AccessOptions {
  /** Default `127.0.0.1`. Any address but loopback needs tokens. */
  host?: string;
  /** Opens the pages: as a bearer token or, from a browser, as the password with any user name. */
  token?: string;
  /** Lets an application send traces, and nothing else. */
  intakeToken?: string;
  /** Whether the server takes traces. */
  intake?: boolean;
}

/** Where a server listens, and who may use it. */
export interface Access {
  host: string;
  /** The reply to a request that is not let in. */
  refuse(request: Request): Response | undefined;
}

const INTAKE_PATHS = ['/v1/traces', '/v1/logs'];

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8);
loopback.addAddress('::1', 'ipv6');

/** @throws EvalsError `InvalidInput` when the options would leave a part open, or let applications read the pages. */
export function accessOf({ intake = false, ...options }: AccessOptions): Access {
  // To Node an empty host means every address, and an empty variable is no token.
  const host = withoutBrackets(options.host || '127.0.0.1');
  const [token, intakeToken] = [options.token, options.intakeToken].map(readToken);
  if (token === undefined && intakeToken === undefined && isLoopback(host)) return { host, refuse: checkHost };

  if (token === undefined) {
    const why = intakeToken === undefined ? `Other machines could reach ${host}` : 'EVALS_INTAKE_TOKEN is set';
    const forIntake = intake && intakeToken === undefined;
    throw invalidInput(
      `${why}, so the dashboard needs a token of its own. Set EVALS_TOKEN or pass --token.` +
        (forIntake
          ? ' Set another as EVALS_INTAKE_TOKEN for the applications that send traces, or pass --no-intake.'
          : ''),
    );
  }
  if (token === intakeToken || (intake && intakeToken === undefined)) {
    throw invalidInput(
      'The intake and the dashboard need different tokens, or every application that sends traces could read every page. ' +
        "Move today's token to EVALS_INTAKE_TOKEN, so that applications need no change, and make a new one for EVALS_TOKEN. " +
        'For a dashboard alone, set only EVALS_TOKEN and pass --no-intake.',
    );
  }
  return {
    host,
    refuse: (request) =>
      intake && intakeToken !== undefined && INTAKE_PATHS.includes(new URL(request.url).pathname)
        ? checkToken(request, intakeToken, 'Send EVALS_INTAKE_TOKEN as "Authorization: Bearer TOKEN".')
        : checkToken(
            request,
            token,
            'Send EVALS_TOKEN as "Authorization: Bearer TOKEN" or, in a browser, as the password.',
          ),
  };
}

function readToken(given: string | undefined): string | undefined {
  const token = given?.trim() || undefined;
  if (token !== undefined && !/^[!-~]+$/.test(token))
    throw invalidInput('A token must fit in a header: use ASCII letters, digits and punctuation, with no spaces');
  registerSecret(token);
  return token;
}

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');

function isLoopback(host: string): boolean {
  return isIP(host) === 0 ? host.toLowerCase() === 'localhost' : loopback.check(host, isIPv6(host) ? 'ipv6' : 'ipv4');
}

/** A web page can point its own name at 127.0.0.1 and so reach this server, but it cannot change the Host header. */
function checkHost(request: Request): Response | undefined {
  if (isLoopback(withoutBrackets(new URL(request.url).hostname))) return undefined;
  const message =
    'Without tokens, this server answers only as localhost. Set EVALS_TOKEN and EVALS_INTAKE_TOKEN to use another name.';
  return Response.json({ message }, { status: 403 });
}

function checkToken(request: Request, token: string, message: string): Response | undefined {
  const bearer = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  const given = bearer ?? basicCredentials(request)?.password ?? '';
  // Digests have one length, so the time taken says nothing of the token's either.
  if (timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'))) return undefined;
  return Response.json({ message }, { status: 401, headers: { 'www-authenticate': 'Basic realm="temporal-evals"' } });
}
