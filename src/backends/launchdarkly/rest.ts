import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { evalsError } from '../../errors/errors';
import { exchange } from '../../http/http';
import { httpError, type HttpResponse } from '../../http/http-error';
import { retryAfterMs } from '../../http/retry-after';
import { listIssues } from '../../models/output-format';
import { isRecord, parseJson } from '../../text/json';
import type { Settings } from './settings';

const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
const MAX_PAUSES = 3;
const LONGEST_PAUSE_MS = 15_000;

export interface Request {
  method: 'GET' | 'POST' | 'PATCH';
  /** The segments after the project's, not yet encoded. */
  path: readonly string[];
  query?: string;
  body?: object;
  signal?: AbortSignal;
}

export const encodePath = (segments: readonly string[]): string => segments.map(encodeURIComponent).join('/');

/** The HTTP status of a failed request. Without one, no answer came. */
export const statusOf = (error: unknown): number | undefined =>
  isRecord(error) && typeof error.status === 'number' ? error.status : undefined;

/** For `catch`: turns a failure with this status into `undefined`. */
export const ignore =
  (status: number) =>
  (error: unknown): undefined => {
    if (statusOf(error) !== status) throw error;
    return undefined;
  };

/**
 * Makes a request, and gives the body of a 2xx. Retries are the step's business, with one exception: a short
 * rate limit is waited out here, or a step of many requests would spend its attempts on being paced.
 */
export async function send(settings: Settings, request: Request): Promise<unknown> {
  for (let pauses = 0; ; pauses++) {
    const response = await sendOnce(settings, request);
    if (response.status < 300) return parseJson(response.text);

    const pause = response.status === 429 ? untilReset(response.headers) : undefined;
    if (pause !== undefined && pause <= LONGEST_PAUSE_MS && pauses < MAX_PAUSES) {
      await sleep(pause, undefined, { signal: request.signal });
      continue;
    }
    if (pause !== undefined) response.headers['retry-after-ms'] = String(pause);
    const advice = [401, 403].includes(response.status) ? ' (check LD_API_TOKEN and its role)' : '';
    throw httpError(response, ` to ${describe(request)} in the project "${settings.projectKey}"${advice}`);
  }
}

/** Like {@link send}, for a body that is needed. */
export async function receive<Schema extends z.ZodType>(
  settings: Settings,
  request: Request,
  schema: Schema,
): Promise<z.output<Schema>> {
  const result = schema.safeParse(await send(settings, request));
  if (result.success) return result.data;
  throw evalsError(
    'UnexpectedResponse',
    `LaunchDarkly's answer to ${describe(request)} cannot be used: ${listIssues(result.error)}.`,
  );
}

const describe = ({ method, path }: Request): string => `${method} ${encodePath(path)}`;

function sendOnce(settings: Settings, request: Request): Promise<HttpResponse> {
  const { apiBaseUri, projectKey, apiToken, requestTimeout, dispatcher } = settings;
  const { method, path, query, body, signal } = request;
  const url = new URL(`${apiBaseUri}/api/v2/projects/${encodePath([projectKey, ...path])}`);
  url.search = query ?? '';
  return exchange({
    method,
    url,
    headers: {
      authorization: apiToken,
      accept: 'application/json',
      'user-agent': 'temporal-evals',
      'ld-api-version': '20240415',
      ...(body && { 'content-type': 'application/json' }),
    },
    body: body && JSON.stringify(body),
    what: describe(request),
    signal,
    timeoutMs: requestTimeout,
    dispatcher,
    maxBytes: MAX_RESPONSE_BYTES,
  });
}

/** Milliseconds until a rate limit lifts, if the response tells. The reset headers hold epoch milliseconds. */
function untilReset(headers: HttpResponse['headers']): number | undefined {
  const tokenIsSpent = headers['x-ratelimit-auth-token-remaining'] === '0';
  const reset = Number(headers[tokenIsSpent ? 'x-ratelimit-auth-token-reset' : 'x-ratelimit-reset']);
  return retryAfterMs(headers) ?? (reset > Date.now() ? Math.ceil(reset - Date.now()) : undefined);
}
