import { FailureKinds, labelsOf } from '../runs/failure-kinds';
import { TASK_SLOT } from '../runs/result';
import { headsOfSlots, type RowHead } from '../runs/row-head';
import type { RowResult } from '../runs/row-result';
import { reachOf, timeOfTrace, type TimeRange, type WindowRun } from '../runs/window';
import type { RowStatus } from '../steps/summary';
import { type Conditions, meetsConditions } from '../traces/conditions';
import type { Store } from './store';
import { readRowResults } from './stored-run';

export interface MonitorTrace {
  /** The latest window that holds the trace. */
  run: WindowRun;
  row: RowResult;
  /** See {@link timeOfTrace}. */
  time: number;
}

export interface TraceQuery extends Partial<TimeRange> {
  /** Default: every status. */
  statuses?: readonly RowStatus[];
  /** Takes only those that failed with this label. */
  label?: string;
  /** Tested on the attributes that the monitor read. */
  where?: Conditions;
  /** Passes over this many of the latest that match. */
  skip?: number;
}

type Place = Omit<MonitorTrace, 'row'> & { head: RowHead };

/**
 * Streams a monitor's traces across its windows, the latest first, with times in [from, to). A trace that is in several
 * windows comes once, as the latest of them has it.
 */
export async function* readMonitorTraces(
  store: Store,
  key: string,
  query: TraceQuery = {},
): AsyncIterable<MonitorTrace> {
  let skip = query.skip ?? 0;
  for await (const {
    run,
    head: { index },
    time,
  } of placesByTime(store, key, query)) {
    if (skip-- > 0) continue;
    for await (const row of readRowResults(store, run, { from: index, to: index + 1 })) yield { run, row, time };
  }
}

/** Counts the traces that {@link readMonitorTraces} gives for each label. */
export async function countFailureKinds(store: Store, key: string, range: Partial<TimeRange>): Promise<FailureKinds> {
  const kinds = new FailureKinds();
  for await (const { head } of placesByTime(store, key, { ...range, statuses: ['failed', 'error'] }))
    kinds.add(head.scores);
  return kinds;
}

async function* placesByTime(store: Store, key: string, query: TraceQuery): AsyncIterable<Place> {
  const { from = -Infinity, to = Infinity } = query;
  const seen = new Set<string>();
  let waiting: Place[] = [];
  for await (const run of store.runs.windows(key, { from: query.from })) {
    const bounds = reachOf(run);
    if (bounds.from >= to) continue;
    // Windows may overlap, so a trace must wait until no window that is still to come can hold a later one.
    yield* waiting.filter(({ time }) => time >= bounds.to);
    const found = await findPlaces(store, run, seen, query);
    waiting = [...waiting.filter(({ time }) => time < bounds.to), ...found]
      .filter(({ time }) => time >= from && time < to)
      .sort((a, b) => b.time - a.time);
  }
  yield* waiting;
}

/** The run's rows that fit the query and whose traces are not in `seen`. It adds all its traces to that. */
async function findPlaces(
  store: Store,
  run: WindowRun,
  seen: Set<string>,
  { statuses, label, where = {} }: TraceQuery,
): Promise<Place[]> {
  const fresh = new Set<number>();
  let index = 0;
  for await (const { id } of store.rowIds.stream(run.ref, run.total)) {
    if (!seen.has(id)) fresh.add(index);
    seen.add(id);
    index++;
  }
  const counts = run.status === 'running' ? undefined : run.summary?.rows;
  if (fresh.size === 0 || statuses?.every((status) => counts?.[status] === 0)) return [];

  const headOf = headsOfSlots(run.spec.config.scorers);
  const places: Place[] = [];
  for await (const page of store.rows.pages(run.ref, { from: 0, to: run.total })) {
    const heads = Array.from(await store.results.readHeads(run.ref, page), ([index, slots]) => headOf(index, slots))
      .filter(({ index, status }) => fresh.has(index) && statuses?.includes(status) !== false)
      .filter(({ scores }) => label === undefined || labelsOf(scores).includes(label));
    const results = heads.length === 0 ? undefined : await store.results.read(run.ref, page);
    for (const head of heads) {
      const task = results?.get(head.index)?.get(TASK_SLOT);
      if (meetsConditions([task?.payload.trace?.attributes ?? {}], where))
        places.push({ run, head, time: timeOfTrace(run, task) });
    }
  }
  return places;
}
