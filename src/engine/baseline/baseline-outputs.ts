import { isBundle } from '../../bundle/load-bundle';
import type { Row } from '../../datasets/row';
import { evalsError } from '../../errors/errors';
import type { RunReader } from '../../runs/reader';
import type { RowResult } from '../../runs/row-result';
import type { Side } from '../../scorers/ask-judge';
import { turnsOf } from '../../scorers/pairwise';
import { skip } from '../../scorers/scorer';
import type { Skip } from '../../scorers/types';
import type { RunScope } from '../run-scope';
import { openBaseline } from './baseline';

type Found = Side | Skip;
type Lookup = (row: Row) => Promise<Found>;

/** A baseline stays open for this long after a row last asked for it. */
const IDLE_MS = 60_000;
const open = new Map<string, { lookup: Promise<Lookup>; timer: NodeJS.Timeout }>();

/** The output that the run's pinned baseline has for the row with this id, in the same trial. */
export async function baselineOutputOf({ store, run, definition }: RunScope, row: Row): Promise<Found> {
  const key = `${run.ref} ${run.pass}`;
  const entry = open.get(key) ?? {
    lookup: openBaseline(store, run, definition.kind === 'evaluation' ? definition : undefined).then(lookupIn),
    timer: setTimeout(() => open.delete(key), IDLE_MS).unref(),
  };
  open.set(key, entry);
  entry.timer.refresh();
  const lookup = await entry.lookup.catch((error: unknown) => {
    open.delete(key);
    throw error;
  });
  return lookup(row);
}

async function lookupIn(base: RunReader | undefined): Promise<Lookup> {
  if (base === undefined) throw evalsError('NotComparable', 'The run has no baseline.');
  const { runId, trials = 1 } = base.summary;
  const firstIndexes = new Map<string, number>();
  // A bundle can be read only from its start, so its outputs are held.
  const held: Found[] = [];
  for await (const row of isBundle(base) ? base.rows() : base.heads()) {
    if (!firstIndexes.has(row.id)) firstIndexes.set(row.id, row.index);
    if ('output' in row) held[row.index] = outputOf(row);
  }
  return async ({ id, trial = 0 }) => {
    const first = firstIndexes.get(id);
    if (first === undefined) return skip('The baseline has no row with this id.');
    const index = first + (trial % trials);
    if (held[index] !== undefined) return held[index];
    for await (const row of base.rowsAt([index])) return outputOf(row);
    throw evalsError('NotComparable', `The baseline, run "${runId}", has been deleted.`);
  };
}

const outputOf = ({ trace, forgotten, output }: RowResult): Found =>
  trace === undefined || forgotten
    ? skip('The baseline has no output for this row.')
    : { output, turns: turnsOf(trace) };
