import { STATUS_CODES } from 'node:http';
import { CODES, readErrorBody } from '../http/error-body';
import type { Json } from '../text/json';
import { objectOf } from '../traces/conventions/values';

/** A failure in a history. All that is left of the error is its class's name, its message and any details. */
export interface Failure {
  type?: string;
  message: string;
  details: Json[];
  cause?: Failure;
}

/** Outermost first. */
export const causesOf = (failure: Failure | undefined): Failure[] =>
  failure === undefined ? [] : [failure, ...causesOf(failure.cause)];

/** Its messages from the outermost to the innermost, less those that only repeat or wrap another. */
export function failureText(failure: Failure): string {
  const messages = causesOf(failure).map(({ message }) => message);
  const telling = messages.filter((text) => !/^(Activity task|Child Workflow execution) failed$/i.test(text));
  return (telling.length > 0 ? telling : messages).reduce((all, text) =>
    all.includes(text) ? all : `${all}: ${text}`,
  );
}

/** As the providers' SDKs and HTTP clients write it: `503 …`, `Error code: 503`, `status_code: 503` or `HTTP 503`. */
const STATED_STATUS =
  /(?:^|\b(?:HTTP(?:\/[\d.]+)?|status(?:[ _]?code)?|(?:error|response) code|answered|responded with|returned|(?:server|client) error)\W{1,4})([45]\d\d)(?![\w%]|[.,]\d)/i;

/** The classes by which SDKs tell a status, in TypeScript and in Python. */
const STATUS_BY_CLASS: [RegExp, number][] = [
  [/^(RateLimit|Throttling|ModelThrottled|ResourceExhausted|TooManyRequests)/, 429],
  [/^(ServiceUnavailable|Overloaded)/, 503],
  [/^InternalServer/, 500],
  [/^AuthenticationError/, 401],
  [/^PermissionDeniedError/, 403],
];

/** The AI SDK has one class for all statuses, and its message is the provider's own or else the status's name. */
const API_ERROR_CLASS = /API(Call|Status)?Error$/;
const STATUS_BY_WORDS: [RegExp, number][] = [
  [/rate.?limit|too many requests|resource.{1,10}exhausted|exceeded your current quota/i, 429],
  [/overloaded|unavailable|high demand/i, 503],
  [/server had an error|internal (server )?error/i, 500],
  [/(incorrect|invalid) (x-)?api.key|API key (not valid|expired)/i, 401],
];

const NETWORK_CODE = /\b(E(CONN(RESET|REFUSED|ABORTED)|PIPE|NOTFOUND|AI_AGAIN|TIMEDOUT|(HOST|NET)UNREACH))\b/;
const NETWORK_CLASS = /^(Connect(ion(Reset|Refused)?)?Error|RemoteProtocolError|SocketError)$/;
const NETWORK_WORDS = /^(Cannot connect to API|fetch failed$)/;
const TIMEOUT_CLASS = /^(API|Read|Connect|Headers|Body)Timeout(Error)?$/;

function statusOf({ type = '', message, details }: Failure): number | undefined {
  const fields = details
    .map(objectOf)
    .flatMap(({ status, statusCode, status_code }) => [status, statusCode, status_code]);
  const given = fields.find((value): value is number => typeof value === 'number' && value >= 400 && value < 600);
  const stated = STATED_STATUS.exec(message)?.[1] ?? /^(?:HTTP|Status)[ _-]?([45]\d\d)$/i.exec(type)?.[1];
  const named = Object.keys(STATUS_CODES).find((code) => code >= '400' && STATUS_CODES[code] === message);
  const byWords = API_ERROR_CLASS.test(type) ? STATUS_BY_WORDS.find(([words]) => words.test(message)) : undefined;
  const status = given ?? stated ?? STATUS_BY_CLASS.find(([name]) => name.test(type))?.[1] ?? named ?? byWords?.[1];
  return status === undefined ? undefined : Number(status);
}

function codeOf({ type = '', message, details }: Failure): string | undefined {
  if (/insufficient_quota|exceeded your current quota/.test(message)) return CODES.spentQuota;
  if (TIMEOUT_CLASS.test(type)) return 'ETIMEDOUT';
  const isNetwork = NETWORK_CLASS.test(type) || NETWORK_WORDS.test(message);
  return NETWORK_CODE.exec(message)?.[1] ?? (isNetwork ? 'ECONNRESET' : readErrorBody(details[0]).code);
}

/**
 * A failure as the error that it once was, for the allow-list. Temporal drops an error's fields, so its status and its
 * code are read back from its details, its class's name and its message.
 */
export function toError(failure: Failure, message = failure.message): Error {
  const error = new Error(message, { cause: failure.cause && toError(failure.cause) });
  const name = failure.type ?? 'Error';
  return Object.assign(error, { name, status: statusOf(failure), code: codeOf(failure) });
}
