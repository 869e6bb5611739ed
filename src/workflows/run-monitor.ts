import { workflowInfo } from '@temporalio/workflow';
import { type MonitorInput, monitorInput } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import { parseInput, runSegment, scheduleId } from './segment';
import { steps } from './steps';

const SCHEDULED_TIME = { name: 'TemporalScheduledStartTime', type: 'DATETIME' } as const;

/** Scores one window of a monitor's traces. The scheduled time places it, so a backfill or a reset sees the same one. */
export function runMonitor(input: MonitorInput): Promise<RunSummary>;
export async function runMonitor(given: unknown, carried?: unknown): Promise<RunSummary> {
  const input = parseInput(monitorInput, given, '{"monitor":"my-key"}');
  const { typedSearchAttributes, startTime } = workflowInfo();
  const scheduledAt = (typedSearchAttributes.get(SCHEDULED_TIME) ?? startTime).toISOString();
  const id = scheduleId();
  const schedule = id === undefined ? undefined : { id, startedAt: startTime.toISOString() };
  const key = input.monitor;
  const load = (execution: string) =>
    steps.sampleTraces({ ...input, scheduledAt, schedule, execution }, { summary: key });
  return runSegment({ key, load }, { again: input, next: input }, carried);
}
