import { UpstreamError } from '../errors/errors';
import { redact, registerSecret } from '../errors/secrets';
import { hashJson } from '../text/json';
import { readErrorBody } from './error-body';
import { retryAfterMs } from './retry-after';

const SECRET_NAME = /key|token|auth|secret|password|cookie|^sig/i;

/** The start of a service's text, fit for an error's message. It is cut after redaction, which needs whole keys. */
export function excerpt(text: string): string {
  const clean = redact(text.slice(0, 10_000)).trim();
  return clean.length > 500 ? `${clean.slice(0, 500)}…` : clean;
}

/** Registers the credentials among headers or query parameters, which a service may quote in its errors. */
export function registerCredentials(entries: Iterable<[name: string, value: unknown]>): void {
  for (const [name, value] of entries) {
    if (SECRET_NAME.test(name) && typeof value === 'string') registerSecret(value.replace(/^(Bearer|Basic) /i, ''));
  }
}

/** A URL without the query parameters that are credentials. */
export function withoutCredentials(url: URL): string {
  const clean = new URL(url);
  for (const name of url.searchParams.keys()) if (SECRET_NAME.test(name)) clean.searchParams.delete(name);
  return clean.href;
}

// Redaction may take too much for a secret. The cache may not: `x-portkey-provider` and `x-routing-key` choose a model.
const CREDENTIAL = /(^|[-_]|api|access)(key|token|secret)$|(^|[-_])(auth|authorization|password|cookie|sig|signature)$/;
const ROUTING_KEY = /(rout(e|ing)|virtual|partition|shard|model|deployment|config|variant|tenant)[-_]?key$/;
/** What clients send by themselves, and what only labels a request. */
const INCIDENTAL =
  /^(content-type|user-agent|anthropic-version|trace(parent|state)|x-(client-)?request-id|x-correlation-id)$/;

/** A hash of the headers or query parameters by which a gateway may route, if there are any. */
export function routingHash(entries: Iterable<[name: string, value: unknown]>): string | undefined {
  const routing = [...entries]
    .map(([name, value]) => [name.toLowerCase(), value] as const)
    .filter(([name, value]) => value && !INCIDENTAL.test(name) && (!CREDENTIAL.test(name) || ROUTING_KEY.test(name)));
  return routing.length === 0 ? undefined : hashJson(Object.fromEntries(routing));
}

export interface HttpResponse {
  host: string;
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** The error for a failed response. It keeps nothing of the request, so neither prompt nor key travels with it. */
export function httpError({ host, status, headers, text }: HttpResponse, hint = ''): UpstreamError {
  const { message = text, code, ...body } = readErrorBody(text);
  return new UpstreamError(`${host} answered HTTP ${status}${hint}: ${excerpt(message) || 'no details'}`, {
    status,
    code: code && excerpt(code),
    host,
    headers: delayHeaders(headers, body.retryAfterMs),
  });
}

/** The headers that ask for a delay. One that only the body asked for becomes such a header. */
export function delayHeaders(headers: HttpResponse['headers'], fromBody?: number): Record<string, string> {
  if (fromBody !== undefined && retryAfterMs(headers) === undefined) return { 'retry-after-ms': String(fromBody) };
  const delays = Object.entries(headers).filter(([name]) => name === 'retry-after' || name === 'retry-after-ms');
  return Object.fromEntries(delays.map(([name, value]) => [name, String(value)]));
}
