import { type Kysely, type Migration, sql } from 'kysely';
import { sessionMarkOf } from '../traces/session-ids';
import type { Span } from '../traces/source';
import type { Tables } from './tables';

export type Engine = 'sqlite' | 'postgres';

/**
 * The database derives it from the spec, so the runs of older versions have it too. PostgreSQL matches text, because its
 * JSON operators refuse a document that holds an escaped NUL.
 */
const WINDOW_END = {
  sqlite: `(json_extract(spec, '$.window.to')) virtual`,
  postgres: `(substring(spec from '"window":[{]"from":"[^"]*","to":"([^"]{24})"')) stored`,
};

/** Released migrations never change: add a new one. Names sort in the order they run. */
export function migrations(engine: Engine): Record<string, Migration> {
  const bytes = engine === 'postgres' ? 'bytea' : 'blob';
  return {
    '0001-initial': statements(
      `create table evaluations (
        namespace text not null, key text not null, version integer not null, config_hash text not null,
        config text not null, updated_ms bigint not null, primary key (namespace, key))`,
      `create table runs (
        namespace text not null, id text not null, ref text not null, key text not null, status text not null,
        pass integer not null, execution text, total integer not null, target text, evaluation_version integer,
        spec text not null, failure text, summary text, created_ms bigint not null, updated_ms bigint not null,
        primary key (namespace, id))`,
      `create index runs_by_time on runs (namespace, created_ms)`,
      `create index runs_by_key on runs (namespace, key, created_ms)`,
      `create table drafts (namespace text not null, run_id text not null, ref text not null,
        primary key (namespace, run_id, ref))`,
      `create table run_rows (ref text not null, idx integer not null, data text not null, primary key (ref, idx))`,
      `create table results (
        ref text not null, idx integer not null, slot text not null, state text not null, score double precision,
        cause text, pass integer not null, faults integer not null, throttles integer not null,
        pass_tokens bigint not null, input_tokens bigint not null, output_tokens bigint not null,
        write_id text not null, config_hash text not null, payload text not null, primary key (ref, idx, slot))`,
      `create table deliveries (
        ref text not null, idx integer not null, target text not null, revision integer not null,
        had_error integer not null, primary key (ref, idx))`,
      `create table blobs (ref text not null, sha256 text not null, content ${bytes} not null, primary key (ref, sha256))`,
      `create table notes (namespace text not null, owner text not null, name text not null, value text not null,
        primary key (namespace, owner, name))`,
      `create table trace_scores (
        namespace text not null, monitor text not null, trace_id text not null, slot text not null,
        run_id text not null, score double precision not null, payload text not null, created_ms bigint not null,
        primary key (namespace, monitor, trace_id, slot))`,
      `create table trace_records (
        namespace text not null, trace_id text not null, id text not null, start_ms bigint,
        received_ms bigint not null, data text not null, primary key (namespace, trace_id, id))`,
      `create index trace_records_by_start on trace_records (namespace, start_ms)`,
      `create index trace_records_by_receipt on trace_records (namespace, received_ms)`,
    ),
    '0002-cache-annotations-alerts': statements(
      `alter table runs add column window_end text generated always as ${WINDOW_END[engine]}`,
      `create index runs_by_window on runs (namespace, key, window_end)`,
      `alter table runs add column spent_usd double precision not null default 0`,
      `alter table results add column usd double precision`,
      `alter table results add column saved_usd double precision not null default 0`,
      `alter table results add column calls_made integer not null default 0`,
      `alter table results add column calls_reused integer not null default 0`,
      `alter table results add column calls_unpriced integer not null default 0`,
      `create table cached_replies (
        namespace text not null, hash text not null, key text not null, data text not null,
        created_ms bigint not null, primary key (namespace, hash))`,
      `create index cached_replies_by_time on cached_replies (namespace, created_ms)`,
      `alter table runs add column publishing text`,
      `alter table trace_scores add column sent_to text not null default ''`,
      `create table annotations (
        namespace text not null, key text not null, id text not null, row_id text not null, note text,
        data text not null, updated_ms bigint not null, primary key (namespace, key, id))`,
      `create index annotations_by_row on annotations (namespace, row_id)`,
      `create table forgotten_traces (
        namespace text not null, hash text not null, monitor text not null, unerased_id text,
        created_ms bigint not null, primary key (namespace, hash, monitor))`,
      `alter table runs add column oldest_text_ms bigint not null default 0`,
      `create index runs_by_oldest_text on runs (namespace, key, oldest_text_ms)`,
      `create index runs_by_status on runs (namespace, status)`,
      `create index trace_scores_by_time on trace_scores (namespace, created_ms)`,
    ),
    '0003-claims': statements(
      `alter table annotations add column expected_output text`,
      `alter table annotations add column write_id text not null default ''`,
      `create table leases (
        namespace text not null, name text not null, holder text not null, expires_ms bigint not null,
        primary key (namespace, name))`,
      `delete from notes where owner in ('commands', 'owners', 'publishing-turns')`,
      `create table listed_traces (
        namespace text not null, monitor text not null, hash text not null, window_end_ms bigint not null,
        primary key (namespace, monitor, hash))`,
      `create index listed_traces_by_window on listed_traces (namespace, monitor, window_end_ms)`,
      `create table expiring_copies (
        namespace text not null, run_id text not null, trace_id text not null, monitor text not null,
        last_trace_id text not null, expires_ms bigint, primary key (namespace, run_id, trace_id))`,
      `create index expiring_copies_by_time on expiring_copies (namespace, expires_ms)`,
      `create index expiring_copies_by_monitor on expiring_copies (namespace, monitor)`,
      `alter table trace_records add column session_id text`,
      `alter table trace_records add column session_rank integer`,
      markSessions,
      `create index trace_records_by_session on trace_records (namespace, session_id, trace_id) where session_id is not null`,
      `create table cached_traces (
        namespace text not null, hash text not null, key text not null, primary key (namespace, hash, key))`,
      // Nothing tells which traces the runs that were deleted until now had, so their replies may quote any.
      `insert into cached_traces (namespace, hash, key)
        select distinct namespace, '', key from cached_replies as reply where not exists (
          select 1 from runs where runs.namespace = reply.namespace and runs.key = reply.key
            and reply.created_ms between runs.created_ms and runs.updated_ms)`,
      `create table passes (ref text not null primary key, state text not null)`,
      `create table claims (
        ref text not null, idx integer not null, pass integer not null, holder text not null,
        claimed_ms bigint not null, expires_ms bigint not null, deaths integer not null, is_single integer not null,
        primary key (ref, idx))`,
      `create table parked_rows (
        ref text not null, idx integer not null, due_ms bigint not null, deaths integer not null,
        is_single integer not null, kind text, reason text, until_ms bigint, awaited text, primary key (ref, idx))`,
      `create index parked_rows_by_time on parked_rows (ref, due_ms, idx)`,
      `create table batch_requests (
        ref text not null, idx integer not null, id text not null, slot text not null, lane text not null,
        pass integer not null, state text not null, batch text, sends integer not null, bytes integer not null,
        max_output bigint, cache_key text, data text, primary key (ref, idx, id))`,
      `create index batch_requests_by_state on batch_requests (ref, state, idx, id)`,
      `create index batch_requests_by_key on batch_requests (cache_key, ref, state, idx, id) where cache_key is not null`,
      `create table provider_batches (ref text not null, key text not null, data text not null, primary key (ref, key))`,
      `delete from results where slot = 'deaths'`,
      `alter table results drop column config_hash`,
      `alter table results add column calls_unanswered integer not null default 0`,
      `alter table runs drop column spent_usd`,
      `update runs set spec = replace(spec, '"kind":"unloaded ', '"kind":"') where ref = ''`,
    ),
  };
}

/** So that a monitor with `sessions` also finds those of the spans that were already there. */
async function markSessions(db: Kysely<Tables>): Promise<void> {
  const spans = db
    .selectFrom('trace_records')
    .select(['namespace', 'trace_id', 'id', 'data'])
    .where(sql<boolean>`(data like '%session%' or data like '%conversation%' or data like '%thread_id%')`)
    .where('start_ms', 'is not', null)
    .orderBy('namespace')
    .orderBy('trace_id')
    .orderBy('id')
    .limit(100);
  for (let page = await spans.execute(); ;) {
    for (const { data, ...key } of page) {
      const mark = sessionMarkOf(JSON.parse(data) as Span);
      if (mark === undefined) continue;
      await db
        .updateTable('trace_records')
        .set({ session_id: mark.sessionId, session_rank: mark.rank })
        .where((row) => row.and(key))
        .execute();
    }
    const last = page.at(-1);
    if (last === undefined) return;
    page = await spans
      .where(sql<boolean>`(namespace, trace_id, id) > (${last.namespace}, ${last.trace_id}, ${last.id})`)
      .execute();
  }
}

function statements(...steps: (string | typeof markSessions)[]): Migration {
  return {
    async up(db: Kysely<Tables>) {
      for (const step of steps) await (typeof step === 'string' ? sql.raw(step).execute(db) : step(db));
    },
  };
}
