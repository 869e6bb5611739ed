import { randomUUID } from 'node:crypto';
import { defineMonitor, latency, scorer } from '../../src';
import { QUICK_RETRY } from './deployment';
import { collect } from './wait';

const MINUTE = 60_000;
const NOON = Date.parse('2025-03-01T12:00:00Z');
export const at = (minutes) => NOON + minutes * MINUTE;
export const newKey = () => `monitor-${randomUUID()}`;

/** A monitor whose scorer notes each trace that it is asked about. */
export function noting(options) {
  const judged = [];
  const scorers = [scorer('seen', ({ input }) => judged.push(input) > 0, options?.scorer), latency()];
  const { scorer: _, ...rest } = options ?? {};
  return { judged, monitor: defineMonitor({ key: newKey(), every: '1m', scorers, retry: QUICK_RETRY, ...rest }) };
}

export async function runWindow({ client, taskQueue, evals }, { key }, from, to) {
  const window = { from: new Date(at(from)).toISOString(), to: new Date(at(to)).toISOString() };
  const { workflowId } = await client.workflow.start('runMonitor', {
    workflowId: randomUUID(),
    taskQueue,
    args: [{ monitor: key, window }],
  });
  return evals.getHandle(workflowId).result();
}

export const closedRuns = async (store, pass = 1) =>
  (await collect(store.runs.list())).filter((run) => run.status !== 'running' && run.pass >= pass && run.summary);
