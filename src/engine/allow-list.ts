import { EvalsError } from '../errors/errors';
import { redact } from '../errors/secrets';
import { CODES, readErrorBody } from '../http/error-body';
import { retryAfterMs } from '../http/retry-after';
import { isRecord } from '../text/json';

export interface Fault {
  /** A short label that groups errors and is safe for history, such as `HTTP 503`, `timeout` or `TypeError`. */
  cause: string;
  status?: number;
  host?: string;
  retryable: boolean;
  /** A 429 that is not spent quota. */
  rateLimited: boolean;
  /** Not retryable, and bound to fail every other row too: a refused key and spent quota. */
  shared: boolean;
  /** The delay that the service asked for. */
  retryAfterMs?: number;
}

/** A fault that a step has classified and recorded by itself. Its message is fit for history, and is all there is to say. */
export class ExplainedFault extends Error {
  constructor(
    message: string,
    readonly fault: Fault,
  ) {
    super(message);
  }
}

/** An error, or one of the errors behind it. */
type Link = Record<string, unknown>;

const NETWORK_CODE = new RegExp(
  `^(${[
    'ECONN(RESET|REFUSED|ABORTED)|EPIPE|ENOTFOUND|EAI_AGAIN|EADDRNOTAVAIL|E(HOST|NET)(UNREACH|DOWN)|ENETRESET',
    'UND_ERR_(SOCKET|RES_CONTENT_LENGTH_MISMATCH)|HPE_[A-Z_]{1,40}|ERR_STREAM_PREMATURE_CLOSE',
    'ERR_HTTP2_(GOAWAY_SESSION|STREAM_ERROR|SESSION_ERROR)|SQLITE_(BUSY|LOCKED|PROTOCOL)[A-Z_]{0,20}',
  ].join('|')})$`,
);
const TIMEOUT_CODE = /^(E(SOCKET)?TIMEDOUT|ERR_SOCKET_CONNECTION_TIMEOUT|UND_ERR_(CONNECT|HEADERS|BODY)_TIMEOUT)$/;
const TIMEOUT_NAME = /^(APIConnection)?TimeoutError$/;
/** Lost connections, a pooler with no server, a demoted primary, shutdown, start-up, too many clients and locks. */
const POSTGRES_CODE = /^(0800[013467]|08P01|25006|25P03|57P0[1235]|53300|40001|40P01|55P03)$/;
/** `pg` gives no code to the errors that it raises itself. */
const POSTGRES_MESSAGE =
  /^(Connection terminated|Client has encountered a connection error|timeout exceeded when trying to connect|Query read timeout$)/;
/** Replies that this package counts as a 502, though no server sent one. */
const UNREADABLE_CODE = /^(unreadable|unreadable_judge|unreadable_user|aborted)_reply$/;
/** `snake_case` or `SNAKE_CASE`, which leaves no room for an id, a key or a sentence. */
const IDENTIFIER = /^([a-z][a-z_]{2,47}|[A-Z][A-Z_]{2,47})$/;
const ERROR_NAME = /^\w{1,48}(Error|Exception)$/;
const HOST = /^[\w.:[\]-]{1,260}$/;
const MAX_LINKS = 32;

const final = (cause: string): Fault => ({ cause, retryable: false, rateLimited: false, shared: false });
const transient = (cause: string): Fault => ({ ...final(cause), retryable: true });

/**
 * The retry allow-list: network errors, timeouts, 404, 429 and 5xx. Everything else is final, and so is a 429
 * for spent quota. It goes by an error's data and never throws.
 */
export function classify(error: unknown): Fault {
  try {
    if (EvalsError.is(error)) return final(error.type);
    if (error instanceof ExplainedFault) return error.fault;
    const links = chainOf(error);
    const fault = firstOf(links, (link) => httpFault(link) ?? networkFault(link)) ?? unlistedFault(links);
    const host = firstOf(links, hostOf);
    return host === undefined ? fault : { ...fault, host };
  } catch {
    // A getter or a proxy threw.
    return final('Error');
  }
}

/** As in `HTTP 503 from api.example.com`. It holds none of a row's data. */
export const describeFault = ({ cause, host }: Pick<Fault, 'cause' | 'host'>): string =>
  host === undefined ? cause : `${cause} from ${host}`;

/** Outermost first. Of an AI SDK `RetryError`, only the last attempt says how things stand. */
function chainOf(error: unknown): Link[] {
  const links = new Set<Link>(isRecord(error) ? [error] : []);
  for (const { cause, lastError, errors } of links) {
    const inner: unknown[] =
      lastError === undefined && Array.isArray(errors) ? errors.slice(0, MAX_LINKS) : [lastError];
    for (const link of [cause, ...inner]) if (isRecord(link) && links.size < MAX_LINKS) links.add(link);
  }
  return [...links];
}

function firstOf<Item, Found>(items: Item[], find: (item: Item) => Found | undefined): Found | undefined {
  return items.map(find).find((found) => found !== undefined);
}

function matching(pattern: RegExp, ...values: unknown[]): string | undefined {
  return values.find((value): value is string => typeof value === 'string' && pattern.test(value));
}

/** The OpenAI and Anthropic SDKs leave `name` as `Error`, so their classes' names count too. */
const namesOf = (link: Link): unknown[] => [link.name, (link.constructor as { name?: unknown } | undefined)?.name];

function identifier(code: unknown): string | undefined {
  const text = matching(IDENTIFIER, code);
  return text !== undefined && redact(text) === text ? text : undefined;
}

/** The AI SDK replaces the 401 of Vercel's gateway with one of these, which have no status. */
const isGatewayKeyRefused = ({ name, message }: Link): boolean =>
  name === 'GatewayAuthenticationError' ||
  (name === 'GatewayError' && matching(/^Unauthenticated/, message) !== undefined);

function httpFault(link: Link): Fault | undefined {
  const response = isRecord(link.response) ? link.response : {};
  const implied = isGatewayKeyRefused(link) ? 401 : undefined;
  const status = [link.status, link.statusCode, response.status, response.statusCode, implied].find(
    (value): value is number => typeof value === 'number' && Number.isInteger(value) && value >= 300 && value < 600,
  );
  if (status === undefined) return undefined;

  // Google's SDK keeps the body in its error's message.
  const bodies = [link, link.responseBody, link.body, response.data, link.message].map(readErrorBody);
  const codes = bodies.map(({ code }) => code);
  if (status === 402 || ([400, 403, 429].includes(status) && codes.includes(CODES.spentQuota))) {
    return { ...final('quota'), status, shared: true };
  }
  // A gateway's moderation refuses one row's input, and not the key.
  if (status === 403 && codes.includes(CODES.flagged)) return { ...final('refusal'), status };

  // A 400 has too many meanings to be grouped by its status alone. Codes in capitals are the client's own.
  const detail = status === 400 ? identifier(matching(/^[a-z]/, ...codes)) : undefined;
  const cause = matching(UNREADABLE_CODE, link.code) ?? `HTTP ${status}${detail === undefined ? '' : ` ${detail}`}`;
  if (status < 500 && ![404, 408, 429].includes(status)) {
    return { ...final(cause), status, shared: [401, 403, 407].includes(status) || codes.includes(CODES.badKey) };
  }
  const delay =
    firstOf([link.headers, link.responseHeaders, response.headers], retryAfterMs) ??
    firstOf(bodies, (body) => body.retryAfterMs);
  return {
    ...transient(cause),
    status,
    rateLimited: status === 429,
    ...(delay !== undefined && { retryAfterMs: delay }),
  };
}

function networkFault(link: Link): Fault | undefined {
  if (matching(TIMEOUT_CODE, link.code) ?? matching(TIMEOUT_NAME, ...namesOf(link))) return transient('timeout');
  const sqlState = matching(POSTGRES_CODE, link.code);
  if (sqlState !== undefined) return transient(`PostgreSQL ${sqlState}`);
  if (matching(POSTGRES_MESSAGE, link.message)) return transient('connection lost');
  const code = matching(NETWORK_CODE, link.code);
  return code === undefined ? undefined : transient(code);
}

function unlistedFault(links: Link[]): Fault {
  const code = firstOf(links, (link) => identifier(link.code));
  if (code !== undefined) return final(code);
  // Only now, because the SDKs give this class to a bad certificate too, whose code says that waiting will not help.
  if (links.some((link) => namesOf(link).includes('APIConnectionError'))) return transient('connection lost');
  return final(firstOf(links, (link) => matching(ERROR_NAME, ...namesOf(link))) ?? 'Error');
}

function hostOf({ host, url, hostname, address, port }: Link): string | undefined {
  return matching(
    HOST,
    host,
    typeof url === 'string' && URL.canParse(url) && new URL(url).host,
    hostname,
    typeof address === 'string' && typeof port === 'number' && `${address}:${port}`,
  );
}
