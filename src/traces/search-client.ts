import { unescape } from 'node:querystring';
import { z } from 'zod';
import { messageOf, UpstreamError } from '../common/errors';
import { isRecord } from '../common/json';
import { redact, registerSecret } from '../common/secrets';
import { listOf, nameOf, objectOf, parsed } from './conventions/values';

const TIMEOUT_MS = 60_000;

const replySchema = z.object({
  timed_out: z.boolean().nullish(),
  _shards: z.object({ failed: z.number().nullish(), failures: z.unknown().optional() }).nullish(),
  _clusters: z.object({ skipped: z.number().nullish(), partial: z.number().nullish() }).nullish(),
  hits: z.object({
    hits: z.array(z.object({ _source: z.unknown().optional(), sort: z.array(z.unknown()).nullish() })),
  }),
});

export type Hit = z.output<typeof replySchema>['hits']['hits'][number];

/** One `_search` request. It gives all of the hits asked for, or throws an `UpstreamError`. */
export type Search = (index: string, body: object, signal: AbortSignal) => Promise<Hit[]>;

/** @param url The cluster's address. A user name and password in it are sent as Basic credentials. */
export function searchClient(url: string, apiKey: string | undefined): Search {
  const cluster = new URL(url);
  const { host } = cluster;
  const authorization = authorize(cluster, apiKey);
  const headers = { 'content-type': 'application/json', ...(authorization !== undefined && { authorization }) };
  const failure = (problem: string, details: { status?: number; code?: string; cause?: unknown }): UpstreamError =>
    new UpstreamError(redact(`The search on ${host} ${problem}`), { host, ...details });

  async function post(index: string, body: object, signal: AbortSignal) {
    const { request } = await import('undici');
    const target = `${cluster.origin}${cluster.pathname.replace(/\/$/, '')}/${encodeURIComponent(index)}/_search`;
    try {
      const response = await request(target, {
        method: 'POST',
        headers,
        body: JSON.stringify({ ...body, track_total_hits: false }),
        signal,
        headersTimeout: TIMEOUT_MS,
        bodyTimeout: TIMEOUT_MS,
      });
      return {
        status: response.statusCode,
        retryAfter: response.headers['retry-after'],
        text: await response.body.text(),
      };
    } catch (error) {
      signal.throwIfAborted();
      const code = nameOf(isRecord(error) && error.code);
      throw failure(`got no reply: ${messageOf(error) || (code ?? '')}`, { code, cause: error });
    }
  }

  return async (index, body, signal) => {
    const { status, retryAfter, text } = await post(index, body, signal);
    if (status !== 200) {
      const error = objectOf(objectOf(parsed(text)).error);
      const { type, reason } = objectOf(listOf(error.root_cause)[0] ?? error);
      throw new UpstreamError(redact(`The search on ${host} failed with status ${status}${quoted(reason)}`), {
        status,
        host,
        code: nameOf(type),
        headers: typeof retryAfter === 'string' ? { 'retry-after': retryAfter } : undefined,
      });
    }
    const { data: reply } = replySchema.safeParse(parseReply(text));
    if (reply === undefined) throw failure('gave a reply that is not a search result', { status: 502 });
    if (reply.timed_out) throw failure('timed out', { status: 504 });
    if (reply._shards?.failed || reply._clusters?.skipped || reply._clusters?.partial) {
      const { reason } = objectOf(objectOf(listOf(reply._shards?.failures)[0]).reason);
      throw failure(`gave only a part of its results${quoted(reason)}`, { status: 503 });
    }
    return reply.hits.hits;
  };
}

const quoted = (reason: unknown): string => (typeof reason === 'string' ? `: ${redact(reason).slice(0, 500)}` : '');

function parseReply(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function authorize({ username, password }: URL, apiKey: string | undefined): string | undefined {
  if (apiKey) {
    registerSecret(apiKey);
    return `ApiKey ${apiKey}`;
  }
  if (username === '') return undefined;
  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
  registerSecret(unescape(password));
  registerSecret(credentials);
  return `Basic ${credentials}`;
}
