import { TASK_SLOT } from '../runs/result';
import { headsOfSlots } from '../runs/row-head';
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
  /** Tested on the attributes that the monitor read. */
  where?: Conditions;
  /** Passes over this many of the latest that match. */
  skip?: number;
}

type Place = Omit<MonitorTrace, 'row'> & { index: number };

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
  for await (const { run, index, time } of placesByTime(store, key, query)) {
    if (skip-- > 0) continue;
    for await (const row of readRowResults(store, run, { from: index, to: index + 1 })) yield { run, row, time };
  }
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
  { statuses, where = {} }: TraceQuery,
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
    for (const [index, slots] of await store.results.read(run.ref, page)) {
      if (!fresh.has(index) || statuses?.includes(headOf(index, slots).status) === false) continue;
      const task = slots.get(TASK_SLOT);
      if (meetsConditions([task?.payload.trace?.attributes ?? {}], where))
        places.push({ run, index, time: timeOfTrace(run, task) });
    }
  }
  return places;
}
