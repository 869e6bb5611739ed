import { z } from 'zod';
import { UpstreamError } from '../errors/errors';
import { exchange } from '../http/http';
import { delayHeaders } from '../http/http-error';
import { isRecord } from '../text/json';

const POST_TIMEOUT_MS = 10_000;
const MAX_REPLY_BYTES = 1024 * 1024;
/** As Slack explains a refusal: `no_service`, `channel_is_archived`. */
const ERROR_CODE = /^[a-z]{1,20}(_[a-z]{1,20}){1,5}$/;

export const destinationUrl = z
  .url({
    protocol: /^https?$/,
    error: ({ input }) => (input ? 'must be an http or https URL' : 'is missing. Is its environment variable set?'),
  })
  .transform((text) => new URL(text))
  .refine((url) => url.username + url.password === '', 'cannot hold a user name or a password');

const declined = Symbol.for('temporal-evals.declined');

/** A destination's answer that is no success. Its message holds nothing secret. */
export class Declined extends UpstreamError {
  readonly [declined] = true;

  static is(error: unknown): error is Declined {
    return isRecord(error) && declined in error;
  }
}

/**
 * Posts JSON, and gives the text of a 2xx reply. It takes no signal: a worker that stops lets the request end, since
 * what was cut off may have arrived and would be sent again.
 */
export async function post(url: URL, body: string, headers: Record<string, string> = {}): Promise<string> {
  const reply = await exchange({
    method: 'POST',
    url,
    headers: { ...headers, 'content-type': 'application/json' },
    body,
    timeoutMs: POST_TIMEOUT_MS,
    maxBytes: MAX_REPLY_BYTES,
  });
  const { status, text } = reply;
  if (status < 300) return text;
  // Any other text is left out, as a server's error page may well quote the address.
  const code = ERROR_CODE.test(text) && ![url.href, ...Object.values(headers)].join().includes(text) ? ` ${text}` : '';
  throw new Declined(`HTTP ${status}${code}`, { status, headers: delayHeaders(reply.headers) });
}
