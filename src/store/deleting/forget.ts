import { isLoaded } from '../../runs/run';
import { type Conditions, meetsConditions } from '../../traces/conditions';
import { canonicalTraceId } from '../../traces/ids';
import { tracesBySession } from '../../traces/sessions';
import type { Store } from '../store';
import { allSnapshots, findCopies, holdsTrace, readingsIn } from './copies';
import { discardDeadDrafts } from './delete-runs';

/** What was erased or, in a dry run, what would be. */
export interface Forgotten {
  /** With those that an interrupted `forget` had left. */
  traceIds: string[];
  /** Spans and log records. */
  records: number;
  rows: number;
  runs: number;
  reasons: number;
  notes: number;
  cachedReplies: number;
  stepErrors: number;
  /** Running evaluations that hold a copy. They may write its text again, so the next `forget` goes back to it. */
  unfinishedRuns: string[];
}

/** The traces whose spans meet the conditions, or whose copy in a monitor's run does. */
export async function findTraces(store: Store, conditions: Conditions): Promise<Set<string>> {
  const traceIds = new Set<string>();
  for await (const traceId of store.spans.where(conditions)) traceIds.add(traceId);
  for await (const snapshot of allSnapshots(store)) {
    if (snapshot.run.spec.kind !== 'monitor') continue;
    for await (const { id, trace, ownAttributes = { [id]: {} } } of readingsIn(store, snapshot)) {
      for (const [traceId, own] of Object.entries(ownAttributes))
        if (meetsConditions([{ ...trace.attributes, ...own }], conditions)) traceIds.add(traceId);
    }
  }
  return traceIds;
}

/** The traces that the ids name, which for a session's id are all of its own, and the sessions that hold any of them. */
async function withSessions(store: Store, ids: string[]) {
  const named = new Set(ids.map(canonicalTraceId));
  const [asked, given, sessionIds] = [new Set(ids), new Set(ids), new Set<string>()];
  const take = (sessionId: string, traceIds: string[]): void => {
    if (asked.has(sessionId)) for (const traceId of traceIds) given.add(traceId);
    if (traceIds.some((id) => given.has(id) || named.has(canonicalTraceId(id)))) sessionIds.add(sessionId);
  };
  for (const [id, traces] of await tracesBySession(store.spans, ids, new AbortController().signal))
    take(
      id,
      traces.map(({ traceId }) => traceId),
    );
  for (const { sessionId } of await store.spans.findSessions([...ids, ...named]))
    if (sessionId !== null) sessionIds.add(sessionId);
  for await (const snapshot of ids.length === 0 ? [] : allSnapshots(store)) {
    if (snapshot.run.spec.window?.sessions !== true) continue;
    for await (const { id, trace } of readingsIn(store, snapshot)) take(id, trace.traceIds ?? []);
  }
  return { given: [...given], sessionIds };
}

/**
 * Erases the traces' spans and every copy of their text. Scores, counts and ids stay. The copy of a session goes whole,
 * since its later turns repeat the earlier ones.
 */
export async function forget(store: Store, named: Iterable<string>, { dryRun = false } = {}): Promise<Forgotten> {
  const { given, sessionIds } = await withSessions(store, [...(await store.forgottenTraces.unerased()), ...named]);
  const traceIds = [...new Map(given.map((id) => [canonicalTraceId(id), id])).values()];
  // From here on no intake, import or monitor takes them in, so what is erased below stays so.
  if (!dryRun) await store.forgottenTraces.add(traceIds);
  if (!dryRun) await store.forgottenTraces.addSessions(sessionIds);
  if (!dryRun) await discardDeadDrafts(store);

  const ofTraces = given.flatMap((id) => [id, canonicalTraceId(id)]);
  const spellings = new Set([...ofTraces, ...sessionIds]);
  const { holders, ...rows } = await eraseRows(store, spellings, dryRun);
  const forgotten = { traceIds, ...rows, records: 0, reasons: 0, notes: 0, cachedReplies: 0, stepErrors: 0 };
  if (traceIds.length === 0) return forgotten;

  forgotten.records = await (dryRun ? store.spans.count(new Set(ofTraces)) : store.spans.delete(ofTraces));
  for (const monitor of await store.traceScores.monitors()) {
    forgotten.reasons += await (dryRun
      ? store.traceScores.countReasons(monitor, spellings)
      : store.traceScores.eraseReasons(monitor, spellings));
  }
  for (const key of await store.annotations.keys()) {
    const rowIds = [...spellings].filter((id) => isTraceIn(key, id, holders));
    forgotten.notes += await (dryRun
      ? store.annotations.countNotes(key, rowIds)
      : store.annotations.eraseNotes(key, rowIds));
  }
  // A cached reply does not tell which row it was for.
  for (const key of new Set([
    ...holders.evaluations,
    ...(await store.cachedTraces.keysWith([...traceIds, ...sessionIds])),
  ])) {
    forgotten.cachedReplies += await (dryRun ? store.cache.count({ key }) : store.cache.delete({ key }));
    if (!dryRun) await store.cachedTraces.clear(key);
  }
  for (const [workflowId, { message }] of await store.stepErrors.all()) {
    if (!holders.workflows.has(workflowId) && !traceIds.some((id) => message.includes(id))) continue;
    if (!dryRun) await store.stepErrors.delete(workflowId);
    forgotten.stepErrors++;
  }

  if (!dryRun && forgotten.unfinishedRuns.length === 0) await store.forgottenTraces.markErased(traceIds);
  return forgotten;
}

/** Where the traces' text may have gone from their rows. */
interface Holders {
  /** The keys of the evaluations that have a copy. */
  evaluations: Set<string>;
  /** By key, the ids of rows that only share a trace's id. */
  namesakes: Map<string, Set<string>>;
  /** Of the runs that have a copy, and of all windows: one that failed may have read a trace and kept no row of it. */
  workflows: Set<string>;
}

const isTraceIn = (key: string, id: string, { namesakes }: Holders): boolean => namesakes.get(key)?.has(id) !== true;

/** @param spellings The traces' ids. It adds the forms in which rows have them. */
async function eraseRows(store: Store, spellings: Set<string>, dryRun: boolean) {
  const holders: Holders = { evaluations: new Set(), namesakes: new Map(), workflows: new Set() };
  const [keys, runs, unfinishedRuns] = [new Set<string>(), new Set<string>(), new Set<string>()];
  const pick = (ids: string[]) => new Set(ids.filter((id) => spellings.has(id) || spellings.has(canonicalTraceId(id))));
  let rows = 0;
  for await (const snapshot of spellings.size === 0 ? [] : allSnapshots(store)) {
    const { id, key, status, spec } = snapshot.run;
    if (spec.kind === 'monitor') holders.workflows.add(spec.workflowId);
    for await (const copy of findCopies(store, snapshot, pick)) {
      if (!(await holdsTrace(store, snapshot, copy))) {
        holders.namesakes.set(key, (holders.namesakes.get(key) ?? new Set<string>()).add(copy.id));
        continue;
      }
      spellings.add(copy.id);
      keys.add(key);
      holders.workflows.add(spec.workflowId);
      if (spec.kind === 'evaluation') holders.evaluations.add(key);
      if (spec.kind === 'evaluation' && status === 'running') unfinishedRuns.add(id);
      // Also one that is marked as erased, since a running step may have added to it.
      if (!dryRun) await store.rowEraser.erase(snapshot.ref, copy.index);
      if (copy.isErased) continue;
      rows++;
      runs.add(id);
    }
  }
  // A rescore stores outputs ahead of their rows, where they cannot be found yet.
  for (const run of await store.runs.running())
    if (!isLoaded(run) && run.spec.rescore !== undefined && keys.has(run.key)) unfinishedRuns.add(run.id);
  return { holders, rows, runs: runs.size, unfinishedRuns: [...unfinishedRuns] };
}
