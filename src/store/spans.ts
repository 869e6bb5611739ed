import { setImmediate } from 'node:timers/promises';
import type { Kysely } from 'kysely';
import { hashJson } from '../common/json';
import { redactOutput } from '../common/secrets';
import { attachLogs, type LogRecord, type TraceBatch } from '../traces/batch';
import { readTraceId } from '../traces/ids';
import type { Span, TraceSource } from '../traces/source';
import type { Tables } from './tables';

const PAGE_SIZE = 1000;
const PAGE_CHARS = 4 * 1024 * 1024;

/** A log record with its place in the request, which orders the messages that share a time. */
interface StoredLog {
  position: number;
  log: LogRecord;
}

/** The spans that the intake and `traces import` received for one namespace. It is a monitor's default source. */
export class SpanStore implements TraceSource {
  constructor(
    private readonly db: Kysely<Tables>,
    private readonly namespace: string,
  ) {}

  /** Stores all of the batch or none of it, and counts what was new. The first copy of a span wins. */
  async save(
    { spans = [], logs = [] }: Partial<TraceBatch>,
    receivedAt = new Date(),
  ): Promise<{ spans: number; logs: number }> {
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

  /** Also takes the id as other tools show it: in upper case, without leading zeros, or in base64. */
  async read(traceId: string, context?: { signal: AbortSignal }): Promise<Span[]> {
    context?.signal.throwIfAborted();
    const rows = await this.records()
      .select(['start_ms', 'received_ms', 'data'])
      .where('trace_id', 'in', [traceId, readTraceId(traceId) ?? traceId])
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

  /** Deletes what was received before that time, whenever it happened, and gives the number of records. */
  async prune(olderThan: Date): Promise<number> {
    const page = this.records()
      .select(['trace_id', 'id'])
      .where('received_ms', '<', olderThan.getTime())
      .limit(PAGE_SIZE)
      .$asTuple('trace_id', 'id');
    // By pages, because SQLite keeps other writers, and this process, waiting for as long as a statement runs.
    for (let deleted = 0; ;) {
      const { numDeletedRows } = await this.db
        .deleteFrom('trace_records')
        .where('namespace', '=', this.namespace)
        .where((row) => row(row.refTuple('trace_id', 'id'), 'in', page))
        .executeTakeFirstOrThrow();
      deleted += Number(numDeletedRows);
      if (numDeletedRows < PAGE_SIZE) return deleted;
      await setImmediate();
    }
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

/** Writes the records' JSON a page at a time, so that a large batch is never all in memory twice. */
function* writtenPages<Item extends { data: object }>(records: Item[]) {
  let page: (Omit<Item, 'data'> & { data: string })[] = [];
  let chars = 0;
  for (const { data, ...columns } of records) {
    const json = redactOutput(JSON.stringify(data));
    page.push({ ...columns, data: json });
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
