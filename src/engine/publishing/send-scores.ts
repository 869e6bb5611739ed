import type { ScoreDestination, ScoreEvent } from '../../publish/destination';
import { scoreSlot, TASK_SLOT } from '../../runs/result';
import { scoreStatus } from '../../runs/row-status';
import type { Range } from '../../steps/contracts';
import { pages } from '../../store/pages';
import type { UnsentScore } from '../../store/trace-scores';
import { hasTrace } from '../windows/kept-scores';
import type { Channel } from './channel';

const EVENTS_IN_REQUEST = 200;

/**
 * Sends the scores of a run's rows that the destination has not had from any run, and the scorers' errors in this
 * pass. It stops at the first request that fails.
 *
 * @param onProgress Hears the index below which every row has been sent.
 */
export async function sendScores(
  channel: Channel,
  destination: ScoreDestination,
  from: number,
  onProgress: (next: number) => Promise<void>,
): Promise<void> {
  const { id, store, run } = channel;
  const formerName = (await store.publishing.ofKey(run.key)).formerNames?.[id];
  const marks = formerName === undefined ? [id] : [id, formerName];
  const rowsInRequest = Math.ceil(EVENTS_IN_REQUEST / run.spec.config.scorers.length);
  for (const range of pages({ from, to: run.total }, rowsInRequest)) {
    await channel.withLease(async () => {
      const { events, scores } = await readDue(channel, marks, range);
      if (events.length === 0) return;
      await channel.send(events.length, () => destination.sendScores(run.key, events));
      // A collector that rejects some of them does not tell which, and must not get the others twice.
      if (channel.fault === undefined || channel.fault.status === 200)
        await store.traceScores.markSent(run.key, scores, id);
    });
    if (channel.fault !== undefined) return;
    await onProgress(range.to);
  }
}

async function readDue({ store, run }: Channel, marks: string[], range: Range) {
  const ids = await store.rowIds.read(run.ref, range);
  const unsent = await store.traceScores.unsent(run.key, ids, ...marks);
  const events: ScoreEvent[] = [];
  const scores: UnsentScore[] = [];
  for await (const page of store.rows.pages(run.ref, range)) {
    for (const [index, slots] of await store.results.read(run.ref, page)) {
      const [traceId, task] = [ids[index - range.from], slots.get(TASK_SLOT)];
      if (traceId === undefined || !hasTrace(task?.payload)) continue;
      const { trace, responseId } = task.payload;
      // A session's score goes on the span of its last answer.
      const judged = { traceId: trace.traceIds ? trace.traceId : traceId, spanId: trace.spanId, responseId };

      for (const scorer of run.spec.config.scorers) {
        const result = slots.get(scoreSlot(scorer));
        if (result === undefined) continue;
        const { slot, state, score, cause, pass, payload } = result;
        const event = { ...judged, scorer: scorer.name, timeMs: payload.startedAt + payload.latencyMs };
        if (state === 'error' && pass === run.pass) events.push({ ...event, errorCause: cause ?? 'unknown' });

        const kept = unsent.find(
          (each) => each.traceId === traceId && each.slot === slot && each.contentHash === payload.contentHash,
        );
        if (state !== 'done' || score === null || kept === undefined) continue;
        const passed = scorer.kind === 'metric' ? undefined : scoreStatus(scorer, task, result) === 'passed';
        events.push({ ...event, score, passed, reason: payload.reason });
        scores.push(kept);
      }
    }
  }
  return { events, scores };
}
