import type { Dispatcher } from 'undici';
import { z } from 'zod';
import { invalidInput, UpstreamError } from '../errors/errors';
import { parseOptions } from '../errors/options';
import { aDispatcher } from '../http/http';
import type { JsonObject } from '../text/json';
import { attachLogs, type LogRecord } from './batch';
import { readEventDocument, readSpanDocument } from './formats/elastic';
import { searchClient, type Hit } from './search-client';
import { type MarkedSpan, placeInSessions, SESSION_ATTRIBUTES, sessionMarkOf } from './session-ids';
import type { Span, TraceSource } from './source';

export interface ElasticsearchOptions {
  /** The cluster, as in `https://es.example.com:9200`. A user name and password in it are sent as Basic credentials. */
  url: string;
  /** The indices, aliases or data streams of spans, with commas between them. Default `'traces-*'`. */
  index?: string;
  /** An encoded API key. */
  apiKey?: string | undefined;
  /** A Query DSL clause. Only traces with a span that matches it are listed, and they are read whole. */
  query?: JsonObject;
  /** Where span events and GenAI log records are. Default `'logs-*'`; `false` saves a search for each trace. */
  eventsIndex?: string | false;
  /** An undici dispatcher, as for a private certificate. Default: undici's global one, or the environment's proxy. */
  dispatcher?: Dispatcher;
}

const optionsSchema = z.strictObject({
  url: z.url({ protocol: /^https?$/, error: 'must be an http:// or https:// URL' }),
  index: z.string().min(1).default('traces-*'),
  apiKey: z
    .string()
    .trim()
    .regex(/^[!-~]*$/, 'must be the encoded key alone')
    .optional(),
  query: z.record(z.string(), z.unknown(), 'must be a Query DSL object, such as { term: { … } }').optional(),
  eventsIndex: z.union([z.string().min(1), z.literal(false)]).default('logs-*'),
  dispatcher: aDispatcher.optional(),
});

const ID_PAGE = 5000;
const SPAN_PAGE = 500;
/** The most that one search gives. Events have no unique field by which to page. */
const MAX_EVENTS = 10_000;
/** Each takes a clause for every field that the index has, and a cluster may allow as few as 1,024. */
const SESSIONS_IN_SEARCH = 25;

const fieldsOf = (names: string[]): string[] =>
  names.flatMap((name) => [`attributes.${name}`, `resource.attributes.${name}`]);

/** The ways to page: by which fields, how many at once, and with what of each document. */
const PAGING = {
  traces: { order: ['trace_id'], size: ID_PAGE, _source: false },
  spans: { order: ['span_id'], size: SPAN_PAGE, _source: true },
  sessions: {
    order: ['trace_id', 'span_id'],
    size: ID_PAGE,
    _source: ['@timestamp', 'trace_id', 'span_id', ...fieldsOf([...SESSION_ATTRIBUTES, 'mlflow.spanType'])],
  },
};

/** Traces in Elasticsearch or OpenSearch, as OpenTelemetry's Elasticsearch exporter writes them. */
export function elasticsearch(options: ElasticsearchOptions): TraceSource {
  const { url, index, apiKey, query, eventsIndex, dispatcher } = parseOptions('elasticsearch', optionsSchema, options);
  const search = searchClient(url, apiKey, dispatcher);
  const { host } = new URL(url);

  /** Hits that share the last values of a page are passed over, as repeats of them. */
  async function* pagesOf(what: keyof typeof PAGING, filter: object[], signal: AbortSignal): AsyncIterable<Hit[]> {
    const { order, size, _source } = PAGING[what];
    const body = {
      query: { bool: { filter: [...filter, ...order.map((field) => ({ exists: { field } }))] } },
      sort: order.map((field) => ({ [field]: { order: 'asc', unmapped_type: 'keyword' } })),
      _source,
      size,
    };
    for (let after: unknown[] | undefined; ;) {
      const hits = await search(index, { ...body, search_after: after }, signal);
      if (hits === undefined) throw noSuchIndex(index, host);
      if (hits.some(({ sort }) => typeof sort?.[0] !== 'string' || sort.every((value, at) => value === after?.[at]))) {
        throw new UpstreamError(`The search on ${host} did not sort its hits by ${order.join(' and ')}`, {
          status: 502,
          host,
        });
      }
      if (hits.length > 0) yield hits;
      after = hits[size - 1]?.sort ?? undefined;
      if (after === undefined) return;
    }
  }

  const idsIn = (hits: Hit[]): string[] => [...new Set(hits.map(({ sort }) => String(sort?.[0])))];

  /** Those of the traces that have a span which matches the clause. */
  async function having(traceIds: string[], clause: object, signal: AbortSignal): Promise<Set<string>> {
    const found = new Set<string>();
    for await (const hits of pagesOf('traces', [{ terms: { trace_id: traceIds } }, clause], signal)) {
      for (const id of idsIn(hits)) found.add(id);
    }
    return found;
  }

  async function readEvents(traceId: string, signal: AbortSignal): Promise<LogRecord[]> {
    if (eventsIndex === false) return [];
    const isGenAi = ['event_name', 'attributes.event.name'].map((field) => ({ prefix: { [field]: 'gen_ai.' } }));
    const filter = [{ term: { trace_id: traceId } }, { exists: { field: 'span_id' } }, { bool: { should: isGenAi } }];
    const body = { query: { bool: { filter } }, sort: ['_doc'], size: MAX_EVENTS };
    // Many clusters hold no logs at all.
    const hits = (await search(eventsIndex, body, signal)) ?? [];
    if (hits.length === MAX_EVENTS)
      throw invalidInput(`Trace ${traceId} has 10,000 GenAI events or more, too many to read`);
    return hits.map(({ _source }) => readEventDocument(_source));
  }

  return {
    async *list({ from, to }, { signal }) {
      for await (const hits of pagesOf('traces', [starting({ gte: from, lt: to })], signal)) {
        const ids = idsIn(hits);
        // The span that matches the query can lie in an earlier window than the last span, so it is a search apart.
        const wanted = query === undefined ? ids : [...(await having(ids, query, signal))];
        if (wanted.length === 0) continue;
        const continuing = await having(wanted, starting({ gte: to }), signal);
        yield* wanted.filter((id) => !continuing.has(id));
      }
    },

    async read(traceId, { signal }) {
      const spans = new Map<string, Span>();
      for await (const hits of pagesOf('spans', [{ term: { trace_id: traceId } }], signal)) {
        for (const span of hits.map(({ _source }) => readSpanDocument(_source))) spans.set(span.spanId, span);
      }
      return spans.size === 0 ? [] : attachLogs([...spans.values()], await readEvents(traceId, signal));
    },

    async findSessions(traceIds, { signal }) {
      const marked: MarkedSpan[] = [];
      for await (const hits of pagesOf('sessions', [{ terms: { trace_id: traceIds } }], signal)) {
        for (const span of hits.map(({ _source }) => readSpanDocument(_source)))
          marked.push({ traceId: span.traceId, startMs: Math.floor(span.startMs), ...sessionMarkOf(span) });
      }
      return placeInSessions(marked);
    },

    async *listBySession(sessionIds, { signal }) {
      const fields = fieldsOf(SESSION_ATTRIBUTES);
      for (let from = 0; from < sessionIds.length; from += SESSIONS_IN_SEARCH) {
        const should = sessionIds.slice(from, from + SESSIONS_IN_SEARCH).flatMap((id) =>
          // MLflow writes an id as JSON. Unlike `terms`, this passes over a field that is mapped as a number.
          [id, JSON.stringify(id)].map((text) => ({
            multi_match: { query: text, fields, operator: 'and', lenient: true },
          })),
        );
        for await (const hits of pagesOf('traces', [{ bool: { should } }], signal))
          yield* query === undefined ? idsIn(hits) : await having(idsIn(hits), query, signal);
      }
    },
  };
}

/** The cluster answers 404 to a name that it lacks, but 200 and no hits to a pattern, however mistyped. */
function noSuchIndex(index: string, host: string): UpstreamError {
  const message = `No index on ${host} matches "${index}". Check the source's index, and that its key may read it.`;
  return new UpstreamError(message, { status: 404, code: 'index_not_found_exception', host });
}

const starting = (bounds: { gte: Date; lt?: Date }): object => ({
  range: { '@timestamp': { ...bounds, format: 'strict_date_optional_time' } },
});
