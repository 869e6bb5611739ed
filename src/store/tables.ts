import type { Generated, GeneratedAlways } from 'kysely';

/**
 * The store's tables. Times are epoch milliseconds. Free text is kept inside JSON columns, whose escapes
 * let NUL characters and lone surrogates survive in both databases.
 *
 * Whatever is added here needs its place in `deleting/`, and in `docs/retention.md` if it holds text.
 */
export interface Tables {
  evaluations: {
    namespace: string;
    key: string;
    version: number;
    config_hash: string;
    config: string;
    updated_ms: number;
  };
  runs: {
    namespace: string;
    id: string;
    /** Keys the run's rows, results, deliveries and blobs, which are reached only through this record. */
    ref: string;
    key: string;
    status: string;
    pass: number;
    /** The Temporal run id that opened the pass. */
    execution: string | null;
    total: number;
    /** The backend's run. */
    target: string | null;
    evaluation_version: number | null;
    spec: string;
    /** In a monitor's run, the ISO time at which its window ends. */
    window_end: GeneratedAlways<string | null>;
    /** In a monitor's run, how each destination fared with it. */
    publishing: string | null;
    /** A monitor's `retention` finds nothing to erase in the run that is older than this trace time. */
    oldest_text_ms: Generated<number>;
    failure: string | null;
    summary: string | null;
    created_ms: number;
    updated_ms: number;
  };
  /** Refs whose rows are still being written or deleted, so that what an interruption leaves can be swept away. */
  drafts: { namespace: string; run_id: string; ref: string };
  run_rows: { ref: string; idx: number; data: string };
  results: {
    ref: string;
    idx: number;
    slot: string;
    state: string;
    score: number | null;
    cause: string | null;
    pass: number;
    faults: number;
    throttles: number;
    pass_tokens: number;
    input_tokens: number;
    output_tokens: number;
    usd: number | null;
    saved_usd: number;
    calls_made: number;
    calls_reused: number;
    calls_unpriced: number;
    calls_unanswered: number;
    write_id: string;
    payload: string;
  };
  /** How a run's latest pass stands, as a `Pass`. */
  passes: { ref: string; state: string };
  /** The rows that are being worked on. `is_single` is 1 for those that have an `evaluateRow`. */
  claims: {
    ref: string;
    idx: number;
    pass: number;
    holder: string;
    claimed_ms: number;
    expires_ms: number;
    deaths: number;
    is_single: number;
  };
  /** The rows of the latest pass that wait with no claim. */
  parked_rows: {
    ref: string;
    idx: number;
    due_ms: number;
    deaths: number;
    is_single: number;
    kind: string | null;
    /** What to show of the wait, and when that ends at the latest. */
    reason: string | null;
    until_ms: number | null;
    awaited: string | null;
  };
  /** Model calls that go through a provider's batch API, until their task or scorer has its result. */
  batch_requests: {
    ref: string;
    idx: number;
    id: string;
    slot: string;
    /** A `BatchLane`. */
    lane: string;
    pass: number;
    /** `used`: an attempt has had its outcome. */
    state: 'queued' | 'sent' | 'answered' | 'used';
    /** The key of the batch in which it is `sent`. */
    batch: string | null;
    /** The batches that have ended with it. */
    sends: number;
    bytes: number;
    /** Its limit on output tokens. */
    max_output: number | null;
    cache_key: string | null;
    /** The request, and once it is answered the outcome. Null for a row that has been forgotten. */
    data: string | null;
  };
  /** `data` is a `ProviderBatch`. */
  provider_batches: { ref: string; key: string; data: string };
  /** `key` is that of the evaluation that paid for it. */
  cached_replies: { namespace: string; hash: string; key: string; data: string; created_ms: number };
  deliveries: { ref: string; idx: number; target: string; revision: number; had_error: number };
  blobs: { ref: string; sha256: string; content: Uint8Array };
  /** What one process at a time may do, such as driving a run. */
  leases: { namespace: string; name: string; holder: string; expires_ms: number };
  /** Small values by name: a backend's state, a step's last error, segments and commands. */
  notes: { namespace: string; owner: string; name: string; value: string };
  annotations: {
    namespace: string;
    /** Of the evaluation or the monitor. */
    key: string;
    /** A hash of the scorer, the row, its input and output, and the author. */
    id: string;
    /** For a monitor, the trace's id. */
    row_id: string;
    /** As JSON. It may quote the row, so it lies apart, where it can be erased. */
    note: string | null;
    /** As JSON. It is erased with the note. */
    expected_output: string | null;
    /** Differs with each write, so that an undo can tell whether its own still stands. */
    write_id: string;
    /** The rest of the annotation, with none of the row's text. */
    data: string;
    updated_ms: number;
  };
  trace_scores: {
    namespace: string;
    monitor: string;
    trace_id: string;
    slot: string;
    run_id: string;
    score: number;
    payload: string;
    /** The destinations that have taken it, each in brackets. */
    sent_to: Generated<string>;
    created_ms: number;
  };
  forgotten_traces: {
    namespace: string;
    /** Of the trace's id. */
    hash: string;
    /** The monitor whose `retention` erased it. Empty after `forget`, which holds for all. */
    monitor: string;
    /** The id itself, until `forget` has erased every copy. */
    unerased_id: string | null;
    created_ms: number;
  };
  /** The traces, by a hash of the id, that an evaluation's cached replies may quote, though the run that had them is gone. */
  cached_traces: { namespace: string; hash: string; key: string };
  listed_traces: { namespace: string; monitor: string; hash: string; window_end_ms: number };
  expiring_copies: {
    namespace: string;
    run_id: string;
    /** The row's id. */
    trace_id: string;
    /** For a session, the last of its traces. */
    last_trace_id: string;
    monitor: string;
    expires_ms: number | null;
  };
  trace_records: {
    namespace: string;
    trace_id: string;
    id: string;
    start_ms: number | null;
    received_ms: number;
    /** A span's `SessionMark`. */
    session_id: string | null;
    session_rank: number | null;
    data: string;
  };
}
