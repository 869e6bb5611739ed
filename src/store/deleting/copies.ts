import type { Row } from '../../datasets/row';
import { TASK_SLOT } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import { readTraceId } from '../../traces/ids';
import { HEAD_PAGE, pages } from '../pages';
import type { Store } from '../store';

/** Rows that may hold traces: a run's own, or those that it is still loading. */
export interface Snapshot {
  run: RunRecord;
  ref: string;
  total: number;
}

/** A row that holds a trace, or held it. */
export interface Copy {
  id: string;
  index: number;
  isErased: boolean;
}

/** It counts the rows, since a monitor adds to them before its record says so. */
export async function* allSnapshots(store: Store): AsyncIterable<Snapshot> {
  // Drafts come first, so that one which its run takes meanwhile is not missed.
  const drafts = await store.rows.drafts();
  for await (const run of store.runs.list()) {
    const refs = new Set([run.ref, ...drafts.filter(({ runId }) => runId === run.id).map(({ ref }) => ref)]);
    for (const ref of refs) yield { run, ref, total: await store.rows.count(ref) };
  }
}

/** Streams the rows whose ids `pick` takes from each page of them. */
export async function* findCopies(
  store: Store,
  { ref, total }: Pick<Snapshot, 'ref' | 'total'>,
  pick: (ids: string[]) => Promise<Set<string>> | Set<string>,
): AsyncIterable<Copy> {
  for (const page of pages({ from: 0, to: total }, HEAD_PAGE)) {
    const rows = await store.rowIds.readMarked(ref, page);
    const picked = await pick(rows.map(({ id }) => id));
    for (const [offset, { id, forgotten = false }] of rows.entries())
      if (picked.has(id)) yield { id, index: page.from + offset, isErased: forgotten };
  }
}

/** Streams the ids of a monitor's rows, each with what was read for it. */
export async function* readingsIn(store: Store, { ref, total }: Pick<Snapshot, 'ref' | 'total'>) {
  for await (const page of store.rows.pages(ref, { from: 0, to: total })) {
    const results = await store.results.read(ref, page);
    for (const [offset, id] of (await store.rowIds.read(ref, page)).entries()) {
      const { trace, ownAttributes } = results.get(page.from + offset)?.get(TASK_SLOT)?.payload ?? {};
      if (trace !== undefined) yield { id, trace, ownAttributes };
    }
  }
}

/**
 * Whether a row that has a trace's id holds that trace. A source of one's own may have ids such as `17`, which
 * a dataset may use for something else.
 */
export async function holdsTrace(store: Store, { run, ref }: Snapshot, { id, index }: Copy): Promise<boolean> {
  if (run.spec.kind === 'monitor' || isOtelId(id)) return true;
  const [row] = await store.rows.read(ref, { from: index, to: index + 1 });
  return (row !== undefined && isMarkedAsTrace(row)) || isRescoreOfMonitor(store, run);
}

/** The ids of an evaluation's rows that hold traces. */
export async function tracesIn(store: Store, run: RunRecord): Promise<Set<string>> {
  const hasOnlyTraces = await isRescoreOfMonitor(store, run);
  const ids = new Set<string>();
  for await (const row of store.rows.stream(run.ref, run.total))
    if (hasOnlyTraces || isOtelId(row.id) || isMarkedAsTrace(row)) ids.add(row.id);
  return ids;
}

const isOtelId = (id: string): boolean => readTraceId(id) === id.toLowerCase();
const isMarkedAsTrace = ({ id, forgotten, metadata }: Row): boolean =>
  forgotten === true || metadata.traceId === id || (metadata.sessionId === id && 'traceIds' in metadata);

/** It has the monitor's key. */
const isRescoreOfMonitor = async (store: Store, { key, spec }: RunRecord): Promise<boolean> =>
  spec.rescore !== undefined && (await store.runs.hasWindows(key));

/** Erases the rows of a run that took their text after, or while, their traces were forgotten. Gives how many had no mark yet. */
export async function eraseLateCopies(store: Store, run: RunRecord): Promise<number> {
  for await (const { id, trace } of run.spec.window?.sessions ? readingsIn(store, run) : []) {
    if ((await store.forgottenTraces.among(trace.traceIds ?? [])).size === 0) continue;
    await store.forgottenTraces.addSessions([id]);
    await store.traceScores.eraseReasons(run.key, [id]);
  }
  let erased = 0;
  for await (const { index, isErased } of findCopies(store, run, (ids) => store.forgottenTraces.among(ids, run.key))) {
    await store.rowEraser.erase(run.ref, index);
    if (!isErased) erased++;
  }
  return erased;
}
