import { summarize } from '../../src/store/stored-run';
import { storedRun } from './stored-runs';

const iso = (time) => new Date(time).toISOString();

/** Writes a closed window of a monitor, under the id that its schedule would give it. Rows are as in `storedRun`. */
export async function storedWindow(store, key, [from, to], rows, { failure, scorers = [{ minPassRate: 0.7 }] } = {}) {
  const id = `${key}-${iso(to).slice(0, 19)}Z`;
  const traces = rows.map((row, index) => ({
    id: `${to}-${index}`,
    ...(typeof row === 'object' ? row : { scores: [row] }),
  }));
  await storedRun(traces, { id, key, store, scorers });
  const { spec, total } = await store.runs.get(id);
  const window = { from: iso(from), to: iso(to), seen: total, filtered: 0, sampled: total, alreadyScored: 0 };
  await store.runs.reopen(id, { total, spec: { ...spec, kind: 'monitor', window, scheduledAt: iso(to) } });
  const ending = { status: failure === undefined ? 'completed' : 'failed', failure };
  const summary = await summarize(store, { ...(await store.runs.get(id)), ...ending });
  await store.runs.close(id, { ...ending, summary });
  return id;
}
