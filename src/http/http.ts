import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { messageOf, UpstreamError } from '../errors/errors';
import { isRecord } from '../text/json';
import { excerpt, httpError, type HttpResponse } from './http-error';

/** Leaves room for an output at its limit of 8 MiB with every character escaped. */
const MAX_RESPONSE_BYTES = 64 * 1024 * 1024;
const NO_LIMIT = -1;

export const aDispatcher = z.custom<Dispatcher>(
  (value) => isRecord(value) && typeof value.request === 'function',
  'must be an undici dispatcher',
);

export const headerValue = z
  .string()
  .trim()
  .regex(/^[ -~]*$/, 'must be printable ASCII on one line');

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  url: URL;
  headers: Record<string, string>;
  body?: string | Uint8Array | Readable | undefined;
  /** Opens an error's message, which never holds the URL. Default: `The request`. */
  what?: string;
  signal?: AbortSignal | undefined;
  /** For the whole exchange. Default: none, so only `signal` ends the wait. */
  timeoutMs?: number;
  /** The user's own. Default: a shared agent, which goes through the environment's proxy if that is turned on. */
  dispatcher?: Dispatcher | undefined;
  /** The largest response that the shared agent reads. Default: 64 MiB. */
  maxBytes?: number;
}

/**
 * Makes one request, with no retries and no redirects, and gives the response whatever its status.
 * When none comes, it throws the signal's reason or an `UpstreamError`.
 */
export async function exchange(request: HttpRequest): Promise<HttpResponse> {
  const deadline = request.timeoutMs === undefined ? undefined : AbortSignal.timeout(request.timeoutMs);
  const dispatcher = request.dispatcher ?? (await sharedAgent(request.maxBytes ?? MAX_RESPONSE_BYTES));
  try {
    const { statusCode: status, headers, body } = await open(dispatcher, request, deadline);
    return { host: request.url.host, status, headers, text: await body.text() };
  } catch (error) {
    throw failureOf(request, error, deadline);
  }
}

/** Streams the text of a response of any size. It throws for a status that is no success. */
export async function* download(request: HttpRequest): AsyncIterable<string> {
  const dispatcher = request.dispatcher ?? (await sharedAgent(NO_LIMIT));
  let refusal: HttpResponse;
  try {
    const { statusCode: status, headers, body } = await open(dispatcher, request);
    if (status < 300) {
      const decoder = new TextDecoder();
      for await (const chunk of body) yield decoder.decode(chunk as Uint8Array, { stream: true });
      return;
    }
    refusal = { host: request.url.host, status, headers, text: await body.text() };
  } catch (error) {
    throw failureOf(request, error);
  }
  throw httpError(refusal);
}

function open(dispatcher: Dispatcher, request: HttpRequest, deadline?: AbortSignal): Promise<Dispatcher.ResponseData> {
  const { method, url, headers, body, signal } = request;
  return dispatcher.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method,
    headers,
    body,
    signal: signal && deadline ? AbortSignal.any([signal, deadline]) : (signal ?? deadline),
    // A row's timeout may be longer than undici's own five minutes.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
}

function failureOf(request: HttpRequest, error: unknown, deadline?: AbortSignal): unknown {
  const { url, what = 'The request', signal, timeoutMs } = request;
  const { host } = url;
  if (signal?.aborted) return signal.reason;
  const failed = `${what} to ${host} failed`;
  if (timeoutMs !== undefined && deadline?.aborted)
    return new UpstreamError(`${failed}: no answer in ${timeoutMs / 1000} s`, { code: 'ETIMEDOUT', host });
  const code = isRecord(error) && typeof error.code === 'string' ? error.code : undefined;
  const problem = excerpt(messageOf(error)) || (code ?? 'no details');
  return new UpstreamError(`${failed}: ${problem}`, { status: proxyStatusIn(problem), code, host, cause: error });
}

/** undici tells only in words why a proxy refused a tunnel. */
function proxyStatusIn(message: string): number | undefined {
  const status = /^Proxy response \((\d{3})\)/.exec(message)?.[1];
  return status === undefined ? undefined : Number(status);
}

/** Node's own switch for `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. */
export const usesEnvironmentProxy = (): boolean => process.env.NODE_USE_ENV_PROXY === '1';

const agentsByLimit = new Map<number, Promise<Dispatcher>>();

function sharedAgent(maxResponseSize: number): Promise<Dispatcher> {
  const agent = agentsByLimit.get(maxResponseSize) ?? newAgent(maxResponseSize);
  agentsByLimit.set(maxResponseSize, agent);
  return agent;
}

async function newAgent(maxResponseSize: number): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = await import('undici');
  if (!usesEnvironmentProxy()) return new Agent({ maxResponseSize });
  try {
    return new EnvHttpProxyAgent({ maxResponseSize });
  } catch {
    // undici's error may quote the address, with its password.
    throw new UpstreamError('HTTP_PROXY and HTTPS_PROXY must be URLs, such as http://proxy.example.com:3128.', {
      code: 'invalid_proxy',
    });
  }
}
