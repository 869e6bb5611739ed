import { UpstreamError } from '../common/errors';
import { isRecord } from '../common/json';
import { redact, registerSecret } from '../common/secrets';
import { parseJson } from './reply-text';

const QUOTA_CODE = /insufficient_(quota|balance|credits|funds)|billing|credit_balance|spend_limit|usage_limit/;
// Anthropic gives these two the type of any bad request, so their words are all that sets them apart.
const QUOTA_WORDS = /credit balance is too low|reached your specified (workspace )?API usage limits/;
const SECRET_NAME = /key|token|auth|secret|password|cookie|^sig/i;

/** An error body and the `error` objects inside it, innermost first. */
function layers(body: unknown): Record<string, unknown>[] {
  const found = [];
  for (let layer = body; isRecord(layer) && found.length < 3; layer = layer.error) found.unshift(layer);
  return found;
}

const texts = (values: unknown[]): string[] => values.filter((value) => typeof value === 'string');

/** Whether an error body, or an SDK's error that holds one, says that the account's money or quota is spent. */
export function isSpentQuota(body: unknown): boolean {
  return layers(body).some(
    ({ code, type, details, message }) =>
      texts([code, type, isRecord(details) && details.error_code]).some((text) => QUOTA_CODE.test(text)) ||
      texts([message]).some((text) => QUOTA_WORDS.test(text)),
  );
}

export function serviceCode(body: unknown): string | undefined {
  return texts(layers(body).map(({ code }) => code))[0];
}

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

export interface FailedResponse {
  host: string;
  status: number;
  headers: Record<string, string | string[] | undefined>;
  text: string;
}

/** The error for a failed response. It keeps nothing of the request, so neither prompt nor key travels with it. */
export function httpError({ host, status, headers, text }: FailedResponse, hint = ''): UpstreamError {
  const body = parseJson(text);
  const message = texts(layers(body).flatMap((layer) => [layer.message, layer.error]))[0] ?? text;
  const code = isSpentQuota(body) ? 'insufficient_quota' : serviceCode(body);
  const delays = ['retry-after', 'retry-after-ms'].flatMap((name) =>
    texts([headers[name]]).map((value) => [name, value] as const),
  );
  return new UpstreamError(`${host} answered HTTP ${status}${hint}: ${excerpt(message) || 'no details'}`, {
    status,
    code: code && excerpt(code),
    host,
    headers: Object.fromEntries(delays),
  });
}
