import { evalsError } from '../errors/errors';
import { sumUsage } from '../steps/usage';
import { hashJson, type JsonObject } from '../text/json';
import { formatCount } from '../text/text';
import type { TraceInSession, TraceSource } from './source';
import { joinToolCalls, splitToolCalls, type Trace } from './trace';
import { Transcript } from './transcript';

export type SessionSource = Required<Pick<TraceSource, 'findSessions' | 'listBySession'>>;

export const listsBySession = (source: TraceSource): source is TraceSource & SessionSource =>
  typeof source.findSessions === 'function' && typeof source.listBySession === 'function';

/** How long a session may go on before it is scored as it stands. */
const LONGEST_WAIT_MS = 86_400_000;
const MAX_TRACES = 1000;
const MAX_MEBIBYTES = 8;
/** The most ids that a source is asked about at once. */
export const IDS_AT_ONCE = 500;

/** By session, its traces in order of time. A trace that has no session is one by itself, under its own id. */
export async function tracesBySession(
  source: SessionSource,
  sessionIds: string[],
  signal: AbortSignal,
): Promise<Map<string, TraceInSession[]>> {
  const sessions = new Map(sessionIds.map((id): [string, TraceInSession[]] => [id, []]));
  const listed = new Set<string>();
  if (sessionIds.length > 0) for await (const id of source.listBySession(sessionIds, { signal })) listed.add(id);
  const traceIds = [...listed];
  for (let from = 0; from < traceIds.length; from += IDS_AT_ONCE) {
    for (const trace of await source.findSessions(traceIds.slice(from, from + IDS_AT_ONCE), { signal }))
      if (trace.sessionId !== null) sessions.get(trace.sessionId)?.push(trace);
  }
  for (const traces of sessions.values())
    traces.sort((a, b) => a.lastStartMs - b.lastStartMs || a.traceId.localeCompare(b.traceId));
  return sessions;
}

/**
 * The times at which a session is to be scored: that of each trace which `idle` of silence has followed, and of one
 * trace a day while there is none. They follow from the traces alone, so a backfill finds what a live window did.
 *
 * @param traces In order of time.
 */
export function endsOf(traces: TraceInSession[], idle: number, now: number): number[] {
  const ends: number[] = [];
  let since: number | undefined;
  for (const [at, { sessionId, lastStartMs: time }] of traces.entries()) {
    since ??= time;
    const isIdle = sessionId === null || (traces[at + 1]?.lastStartMs ?? now) - time >= idle;
    if (!isIdle && time - since < LONGEST_WAIT_MS) continue;
    ends.push(time);
    since = isIdle ? undefined : time;
  }
  return ends;
}

export function refuseLongSession(traces: number): void {
  if (traces > MAX_TRACES) throw tooLarge(`${formatCount(traces)} traces, and the limit is ${formatCount(MAX_TRACES)}`);
}

const tooLarge = (what: string): Error =>
  evalsError(
    'SessionTooLarge',
    `The session has ${what}. Check that the application gives each conversation a session id of its own.`,
  );

/** Makes one trace of a session's, which it takes in order. It holds what they have in common only once. */
export class SessionMerger {
  private readonly transcript = new Transcript();
  private readonly parts: Omit<Trace, 'messages' | 'toolCalls'>[] = [];
  private partBytes = 0;

  add({ messages, toolCalls, toolLatenciesMs, ...part }: Trace): void {
    this.transcript.add({ ...part, messages, toolCalls: joinToolCalls({ toolCalls, toolLatenciesMs }) });
    this.parts.push(part);
    this.partBytes += bytesOf(part) + bytesOf(toolCalls);
    refuseBytes(this.partBytes);
  }

  /** Gives nothing if it was given no trace. */
  finish(sessionId: string | null, traceIds: string[]) {
    const { parts } = this;
    const { messages, toolCalls } = this.transcript;
    // A last request that failed must not leave the whole session unscored.
    const judged = parts.findLast(({ input, output }) => input !== null && output !== null) ?? parts.at(-1);
    if (judged === undefined) return undefined;
    // A browser's page loads carry the session's id too.
    const turns = parts.filter((part) => part.spanId !== null || part === judged);
    const retrievals = turns.filter(({ documents, documentIds }) => documents.length > 0 || documentIds !== undefined);
    const calling = turns.filter(({ usage, cost }) => usage !== null || cost !== undefined);
    const attributes = Object.fromEntries(
      [...parts.toReversed(), judged].flatMap((part) => Object.entries(part.attributes)),
    );
    const trace: Trace = {
      ...judged,
      traceIds,
      sessionId,
      userId: judged.userId ?? parts.find(({ userId }) => userId)?.userId ?? null,
      messages,
      ...splitToolCalls(toolCalls),
      documents: retrievals.flatMap(({ documents }) => documents),
      documentIds: ofAll(retrievals.map(({ documentIds }) => documentIds))?.flat(),
      usage: calling.some(({ usage }) => usage) ? sumUsage(calling.map(({ usage }) => usage ?? undefined)) : null,
      cost: sum(ofAll(calling.map(({ cost }) => cost))),
      latencyMs: sum(turns.map(({ latencyMs }) => latencyMs)) ?? 0,
      attributes,
    };
    refuseBytes(bytesOf(trace));
    const ownAttributes = parts.map((part) => [part.traceId, differing(part.attributes, attributes)] as const);
    return { trace, ownAttributes: Object.fromEntries(ownAttributes) };
  }
}

const bytesOf = (value: object): number => Buffer.byteLength(JSON.stringify(value));

function refuseBytes(bytes: number): void {
  if (bytes > MAX_MEBIBYTES * 2 ** 20) throw tooLarge(`more than ${MAX_MEBIBYTES} MiB of text, which is the limit`);
}

/** The values, if there are some and none is unknown. */
const ofAll = <Value>(values: (Value | undefined)[]): Value[] | undefined =>
  values.length > 0 && values.every((value) => value !== undefined) ? values : undefined;

const sum = (values?: number[]): number | undefined =>
  values && Number(values.reduce((total, value) => total + value, 0).toPrecision(12));

const differing = (own: JsonObject, common: JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(own).filter(
      ([name, value]) =>
        value !== common[name] && (typeof value !== 'object' || hashJson(value) !== hashJson(common[name] ?? null)),
    ),
  );
