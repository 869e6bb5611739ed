import { unescape } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { UpstreamError } from '../errors/errors';
import { redact, registerSecret } from '../errors/secrets';
import { exchange, usesEnvironmentProxy } from '../http/http';
import { delayHeaders, excerpt, type HttpResponse } from '../http/http-error';
import { parseJson } from '../text/json';
import { listOf, nameOf, objectOf } from './conventions/values';

const TIMEOUT_MS = 120_000;
const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;

const replySchema = z.object({
  timed_out: z.boolean().nullish(),
  _shards: z
    .object({ total: z.number().nullish(), failed: z.number().nullish(), failures: z.unknown().optional() })
    .nullish(),
  _clusters: z.object({ skipped: z.number().nullish(), partial: z.number().nullish() }).nullish(),
  hits: z.object({
    hits: z.array(z.object({ _source: z.unknown().optional(), sort: z.array(z.unknown()).nullish() })),
  }),
});

export type Hit = z.output<typeof replySchema>['hits']['hits'][number];

/**
 * One `_search` request. It gives all of the hits asked for, or throws an `UpstreamError`.
 * When `index` has only patterns and they match no index, it gives `undefined`.
 */
export type Search = (index: string, body: object, signal: AbortSignal) => Promise<Hit[] | undefined>;

/** @param url The cluster's address. A user name and password in it are sent as Basic credentials. */
export function searchClient(url: string, apiKey: string | undefined, dispatcher?: Dispatcher): Search {
  const cluster = new URL(url);
  const { host } = cluster;
  const authorization = authorize(cluster, apiKey);
  const headers = { 'content-type': 'application/json', ...(authorization !== undefined && { authorization }) };
  const failure = (problem: string, details: { status?: number; code?: string; cause?: unknown }): UpstreamError =>
    new UpstreamError(redact(`The search on ${host} ${problem}`), { host, ...details });

  async function post(index: string, body: object, signal: AbortSignal): Promise<HttpResponse> {
    const { getGlobalDispatcher } = await import('undici');
    return exchange({
      method: 'POST',
      url: new URL(`${cluster.origin}${cluster.pathname.replace(/\/$/, '')}/${encodeURIComponent(index)}/_search`),
      headers,
      body: JSON.stringify({ ...body, track_total_hits: false }),
      what: 'The search request',
      signal,
      timeoutMs: TIMEOUT_MS,
      // An application may have set the global dispatcher to trust its cluster's certificate.
      dispatcher: dispatcher ?? (usesEnvironmentProxy() ? undefined : getGlobalDispatcher()),
      maxBytes: MAX_RESPONSE_BYTES,
    });
  }

  return async (index, body, signal) => {
    const { status, text, ...response } = await post(index, body, signal);
    if (status !== 200) {
      const error = objectOf(objectOf(parseJson(text)).error);
      const { type, reason } = objectOf(listOf(error.root_cause)[0] ?? error);
      throw new UpstreamError(redact(`The search on ${host} failed with status ${status}${quoted(reason)}`), {
        status,
        host,
        code: nameOf(type),
        headers: delayHeaders(response.headers),
      });
    }
    const { data: reply } = replySchema.safeParse(parseJson(text));
    if (reply === undefined) throw failure('gave a reply that is not a search result', { status: 502 });
    if (reply.timed_out) throw failure('timed out', { status: 504 });
    if (reply._shards?.failed || reply._clusters?.skipped || reply._clusters?.partial) {
      const { reason } = objectOf(objectOf(listOf(reply._shards?.failures)[0]).reason);
      throw failure(`gave only a part of its results${quoted(reason)}`, { status: 503 });
    }
    // Shards that hold nothing of the window are skipped, but they still count toward the total.
    return reply._shards?.total === 0 ? undefined : reply.hits.hits;
  };
}

const quoted = (reason: unknown): string => (typeof reason === 'string' ? `: ${excerpt(reason)}` : '');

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
