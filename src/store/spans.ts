import { type Kysely, sql } from 'kysely';
import { redactData } from '../errors/secrets';
import { hashJson, type JsonObject } from '../text/json';
import { attachLogs, type LogRecord, type SavedCounts, type TraceBatch } from '../traces/batch';
import { type Conditions, meetsConditions } from '../traces/conditions';
import { canonicalTraceId } from '../traces/ids';
import { placeInSessions, sessionMarkOf } from '../traces/session-ids';
import type { Span, TraceInSession, TraceSource } from '../traces/source';
import { ForgottenTraceStore } from './forgotten-traces';
import { chunks, deleteInPages } from './pages';
import type { Tables } from './tables';

const PAGE_SIZE = 1000;
const ID_PAGE = 500;
const PAGE_CHARS = 4 * 1024 * 1024;

/** A log record with its place in the request, which orders the messages that share a time. */
interface StoredLog {
  position: number;
  log: LogRecord;
}

/** The spans that the intake and `traces import` received for one namespace. It is a monitor's default source. */
export class SpanStore implements TraceSource {
  private readonly forgotten;

  constructor(
    private readonly db: Kysely<Tables>,
    private readonly namespace: string,
  ) {
    this.forgotten = new ForgottenTraceStore(db, namespace);
  }

  /** Stores all of the batch or none of it, less forgotten traces, and counts what was new. The first copy of a span wins. */
  async save({ spans = [], logs = [] }: Partial<TraceBatch>, receivedAt = new Date()): Promise<SavedCounts> {
    const traceIds = new Set([...spans, ...logs].map(({ traceId }) => traceId));
    const forgotten = await this.forgotten.among(traceIds);
    const isWanted = ({ traceId }: { traceId: string }): boolean => !forgotten.has(traceId);
    const wanted = { spans: spans.filter(isWanted), logs: logs.filter(isWanted) };
    const created = await this.insert(wanted, receivedAt);
    // A `forget` may have come and gone between the check and the write.
    await this.delete([...(await this.forgotten.among(traceIds))].filter((id) => !forgotten.has(id)));

    const refused = spans.length + logs.length - wanted.spans.length - wanted.logs.length;
    return refused === 0 ? created : { ...created, forgotten: refused };
  }

  private async insert({ spans, logs }: TraceBatch, receivedAt: Date): Promise<SavedCounts> {
    const record = (traceId: string, id: string, startMs: number | null, data: Span | StoredLog) => ({
      namespace: this.namespace,
      trace_id: traceId,
      id,
      start_ms: startMs,
      received_ms: receivedAt.getTime(),
      data,
    });
    const logId = logIds();
    const records = [
      ...spans.map((span) => record(span.traceId, span.spanId, Math.floor(span.startMs), span)),
      ...logs.map((log, position) => record(log.traceId, logId(log), null, { position, log })),
    ];
    // One order for all writers, or two overlapping batches could deadlock in PostgreSQL.
    records.sort((a, b) => compare(a.trace_id, b.trace_id) || compare(a.id, b.id));

    const created = { spans: 0, logs: 0 };
    if (records.length === 0) return created;
    await this.db.transaction().execute(async (transaction) => {
      for (const page of writtenPages(records)) {
        const inserted = await transaction
          .insertInto('trace_records')
          .values(page)
          .onConflict((conflict) => conflict.doNothing())
          .returning('start_ms')
          .execute();
        for (const { start_ms } of inserted) created[start_ms === null ? 'logs' : 'spans']++;
      }
    });
    return created;
  }

  async *list({ from, to }: { from: Date; to: Date }, context?: { signal: AbortSignal }): AsyncIterable<string> {
    const seen = new Set<string>();
    let after = { startMs: from.getTime(), traceId: '' };
    for (;;) {
      context?.signal.throwIfAborted();
      const { startMs, traceId } = after;
      const page = await this.records()
        .select(['start_ms', 'trace_id'])
        .where('start_ms', '>=', startMs)
        .where('start_ms', '<', to.getTime())
        .where((row) => row.or([row('start_ms', '>', startMs), row('trace_id', '>', traceId)]))
        .orderBy('start_ms')
        .orderBy('trace_id')
        .limit(PAGE_SIZE)
        .execute();
      const unseen = [...new Set(page.map((row) => row.trace_id))].filter((id) => !seen.has(id));
      for (const id of unseen) seen.add(id);
      yield* await this.lastStartingBefore(to, unseen);

      const last = page[PAGE_SIZE - 1];
      if (last === undefined) return;
      after = { startMs: Number(last.start_ms), traceId: last.trace_id };
    }
  }

  /** The traces whose last span starts at `from` or later and that meet the conditions, the latest first. */
  async *latest({
    from,
    where = {},
  }: {
    from?: number;
    where?: Conditions;
  }): AsyncIterable<{ traceId: string; time: number }> {
    const seen = new Set<string>();
    const ordered = this.records()
      .select(['start_ms', 'trace_id'])
      .where('start_ms', '>=', from ?? Number.MIN_SAFE_INTEGER)
      .orderBy('start_ms', 'desc')
      .orderBy('trace_id', 'desc')
      .limit(ID_PAGE);
    for (let query = ordered; ;) {
      const page = await query.execute();
      const times = new Map<string, number>();
      for (const { trace_id, start_ms } of page) {
        if (!seen.has(trace_id)) times.set(trace_id, Number(start_ms));
        seen.add(trace_id);
      }
      const met = new Set(await this.meeting(where, [...times.keys()]));
      for (const [traceId, time] of times) if (met.has(traceId)) yield { traceId, time };

      const last = page[ID_PAGE - 1];
      if (last === undefined) return;
      query = ordered
        .where('start_ms', '<=', last.start_ms)
        .where((row) => row.or([row('start_ms', '<', last.start_ms), row('trace_id', '<', last.trace_id)]));
    }
  }

  /** Also takes the id as other tools show it: in upper case, without leading zeros, or in base64. */
  async read(traceId: string, context?: { signal: AbortSignal }): Promise<Span[]> {
    context?.signal.throwIfAborted();
    const rows = await this.records()
      .select(['start_ms', 'received_ms', 'data'])
      .where('trace_id', 'in', [traceId, canonicalTraceId(traceId)])
      .execute();
    const spans = rows.filter((row) => row.start_ms !== null).map((row) => JSON.parse(row.data) as Span);
    const logs = rows
      .filter((row) => row.start_ms === null)
      .map((row) => ({ receivedMs: row.received_ms, ...(JSON.parse(row.data) as StoredLog) }))
      .sort((a, b) => a.receivedMs - b.receivedMs || a.position - b.position)
      .map(({ log }) => log);
    spans.sort((a, b) => a.startMs - b.startMs || compare(a.spanId, b.spanId));
    return attachLogs(spans, logs);
  }

  async findSessions(traceIds: string[]): Promise<TraceInSession[]> {
    const found: TraceInSession[] = [];
    for (const ids of chunks(traceIds)) {
      const rows = await this.records()
        .select(['trace_id', 'start_ms', 'session_id', 'session_rank'])
        .where('trace_id', 'in', ids)
        .execute();
      const spans = rows.flatMap(({ trace_id: traceId, start_ms: startMs, session_id, session_rank }) =>
        startMs === null
          ? []
          : { traceId, startMs, sessionId: session_id ?? undefined, rank: session_rank ?? undefined },
      );
      found.push(...placeInSessions(spans));
    }
    return found;
  }

  async *listBySession(sessionIds: string[]): AsyncIterable<string> {
    for (const ids of chunks(sessionIds)) {
      // With `distinct`, SQLite would go through all records in the order of their traces.
      const rows = await this.records().select('trace_id').where('session_id', 'in', ids).execute();
      yield* new Set(rows.map((row) => row.trace_id));
    }
  }

  /** Deletes what was received before that time, whenever it happened, and gives the number of records. */
  prune(olderThan: Date): Promise<number> {
    return this.deleteAll(this.records().where('received_ms', '<', olderThan.getTime()));
  }

  /** The number of these traces' spans and log records. */
  async count(traceIds: Iterable<string>): Promise<number> {
    let count = 0;
    for (const ids of chunks(traceIds)) {
      const records = this.records().where('trace_id', 'in', ids);
      count += (await records.select((row) => row.fn.countAll<number>().as('count')).executeTakeFirstOrThrow()).count;
    }
    return count;
  }

  async delete(traceIds: Iterable<string>): Promise<number> {
    let count = 0;
    for (const ids of chunks(traceIds)) count += await this.deleteAll(this.records().where('trace_id', 'in', ids));
    return count;
  }

  /** The ids of all traces that meet the conditions. */
  async *where(conditions: Conditions): AsyncIterable<string> {
    for (let after = ''; ;) {
      const page = await this.records()
        .select('trace_id')
        .distinct()
        .where('trace_id', '>', after)
        .orderBy('trace_id')
        .limit(ID_PAGE)
        .execute();
      const traceIds = page.map((row) => row.trace_id);
      yield* await this.meeting(conditions, traceIds);
      if (traceIds.length < ID_PAGE) return;
      after = traceIds[ID_PAGE - 1] ?? '';
    }
  }

  /** Those of the traces that meet the conditions in any of their spans, resources, events or log records. */
  private async meeting(conditions: Conditions, traceIds: string[]): Promise<string[]> {
    const [values] = Object.values(conditions);
    if (values === undefined || traceIds.length === 0) return traceIds;
    // The database passes over the records that lack a value's text, so that few are parsed.
    const candidates = await this.records()
      .select('trace_id')
      .distinct()
      .where('trace_id', 'in', traceIds)
      .where((row) => row.or(values.map((value) => sql<boolean>`data like ${patternOf(value)}`)))
      .execute();
    const met = new Set<string>();
    for (const { trace_id } of candidates) {
      const records = await this.records().select('data').where('trace_id', '=', trace_id).execute();
      const parts = records.flatMap(({ data }) => attributesIn(JSON.parse(data) as Span | StoredLog));
      if (meetsConditions(parts, conditions)) met.add(trace_id);
    }
    return traceIds.filter((id) => met.has(id));
  }

  private deleteAll(records: ReturnType<SpanStore['records']>): Promise<number> {
    const keys = records.select(['trace_id', 'id']);
    return deleteInPages((size) =>
      this.db
        .deleteFrom('trace_records')
        .where('namespace', '=', this.namespace)
        .where((row) => row(row.refTuple('trace_id', 'id'), 'in', keys.limit(size).$asTuple('trace_id', 'id'))),
    );
  }

  private records() {
    return this.db.selectFrom('trace_records').where('namespace', '=', this.namespace);
  }

  private async lastStartingBefore(time: Date, traceIds: string[]): Promise<string[]> {
    if (traceIds.length === 0) return [];
    const rows = await this.records()
      .select('trace_id')
      .where('trace_id', 'in', traceIds)
      .groupBy('trace_id')
      .having((group) => group.fn.max('start_ms'), '<', time.getTime())
      .execute();
    return rows.map((row) => row.trace_id);
  }
}

/** Fits any JSON that holds the value. It is the first stretch of characters that JSON does not escape. */
const patternOf = (value: string): string => `%${/[\w.@:-]{1,100}/.exec(value)?.[0] ?? ''}%`;

function attributesIn(record: Span | StoredLog): JsonObject[] {
  if ('log' in record) return [record.log.attributes ?? {}];
  const { attributes, resource = {}, events = [] } = record;
  return [attributes, resource, ...events.map((event) => event.attributes ?? {})];
}

/** Writes the records' JSON a page at a time, so that a large batch is never all in memory twice. */
function* writtenPages<Item extends { data: Span | StoredLog }>(records: Item[]) {
  let page: (Omit<Item, 'data'> & Pick<Tables['trace_records'], 'data' | 'session_id' | 'session_rank'>)[] = [];
  let chars = 0;
  for (const { data, ...columns } of records) {
    const record: Span | StoredLog = redactData(data);
    const json = JSON.stringify(record);
    const mark = 'log' in record ? undefined : sessionMarkOf(record);
    page.push({ ...columns, data: json, session_id: mark?.sessionId ?? null, session_rank: mark?.rank ?? null });
    chars += json.length;
    if (page.length < PAGE_SIZE && chars < PAGE_CHARS) continue;
    yield page;
    [page, chars] = [[], 0];
  }
  if (page.length > 0) yield page;
}

/** Log records have no id, so their content is one. Equal records of one request are numbered, and all kept. */
function logIds(): (log: LogRecord) => string {
  const counts = new Map<string, number>();
  return (log) => {
    const hash = hashJson(log).slice(0, 32);
    const count = (counts.get(hash) ?? 0) + 1;
    counts.set(hash, count);
    return `log-${hash}-${count}`;
  };
}

const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);
