import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { failedResult, needsWork, type ResultHead, scoreSlot, type Slots, TASK_SLOT } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import { rowJudge } from '../../runs/row-status';
import type { Range } from '../../steps/contracts';
import type { Delivery } from '../../store/deliveries';
import { pages, rangesOf } from '../../store/pages';
import { readRowResults } from '../../store/stored-run';
import { backendContext, type RunScope } from '../run-scope';

const PAGE = 500;
/** A delivery is held in memory, so large rows make smaller ones. */
const MAX_DELIVERY_CHARS = 4 * 1024 * 1024;

/** Delivers the finished rows in these ranges that the target does not have as they are now. */
export async function deliverRows(
  scope: RunScope,
  target: string,
  ranges: Range[],
): Promise<{ created: number; skipped: number }> {
  const { store, run, signal } = scope;
  const judge = rowJudge(run.spec.config.scorers);
  const counts = { created: 0, skipped: 0 };
  let due: Delivery[] = [];
  const flush = async (): Promise<void> => {
    await deliver(scope, target, due);
    counts.created += due.length;
    due = [];
  };
  for (const { from, to } of ranges) {
    for (const page of pages({ from, to: Math.min(to, run.total) }, PAGE)) {
      signal.throwIfAborted();
      const delivered = await store.deliveries.read(run.ref, target, page);
      for (const [index, slots] of await store.results.readHeads(run.ref, page)) {
        const { status } = judge(slots);
        if (status === 'pending') continue;
        const revision = revisionOf(slots);
        if (delivered.get(index) === revision) counts.skipped++;
        else due.push({ index, revision, hadError: status === 'error' });
      }
      if (due.length >= PAGE) await flush();
      await yieldToEventLoop();
    }
  }
  await flush();
  return counts;
}

const revisionOf = (slots: Slots<ResultHead>): number =>
  [...slots.values()].reduce((latest, { pass }) => Math.max(latest, pass), 0);

async function deliver(scope: RunScope, target: string, due: Delivery[]): Promise<void> {
  const { store, run, definition } = scope;
  const { backend } = definition;
  if (backend === undefined) return store.deliveries.mark(run.ref, target, due);

  let rows: RowResult[] = [];
  let chars = 0;
  let sent = 0;
  for (const range of rangesOf(due.map(({ index }) => index))) {
    for await (const row of readRowResults(store, run, range)) {
      rows.push(row);
      chars += JSON.stringify(row).length;
      if (chars < MAX_DELIVERY_CHARS && sent + rows.length < due.length) continue;
      await backend.persistScores(backendContext(scope), rows);
      await store.deliveries.mark(run.ref, target, due.slice(sent, sent + rows.length));
      [sent, rows, chars] = [sent + rows.length, [], 0];
    }
  }
}

/** No attempt lived to say how the row ended, so whatever it left unfinished becomes an error. */
export async function recordLostRow({ store, run }: RunScope, index: number, cause: string): Promise<void> {
  const { ref, pass, spec } = run;
  const slots = (await store.results.readHeads(ref, { from: index, to: index + 1 })).get(index);
  const candidates = slots?.get(TASK_SLOT)?.state === 'done' ? spec.config.scorers.map(scoreSlot) : [TASK_SLOT];
  for (const slot of candidates.filter((candidate) => needsWork(slots?.get(candidate), pass))) {
    const result = failedResult(slot, pass, cause, `Every attempt ended with no result (${cause}).`);
    await store.results.checkpoint(ref, index, result);
  }
}
