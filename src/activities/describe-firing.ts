import type { Client } from '@temporalio/client';
import type { Firing } from '../runs/window';

/** A trigger's time is cut to the second, and a schedule needs a moment to start a workflow. */
const PROMPT_MS = 2000;
/** A busy server may be this late with a run that is due, or one interval if that is less. */
const MAX_DELAY_MS = 60_000;
/** Between two runs that wait in line, a schedule has none open for about this long. */
const HANDOVER_MS = 1000;

/**
 * Tells a backfill from a run that came due, whoever asked for it. Temporal starts both alike, so it goes by the
 * times: a run that is due starts at once, or as soon as the runs ahead of it have ended.
 */
export async function describeFiring(
  client: Client,
  schedule: { id: string; startedAt: string },
  scheduledAt: string,
): Promise<Firing> {
  const { workflowService, options } = client;
  const ofSchedule = { namespace: options.namespace, scheduleId: schedule.id };
  const due = Date.parse(scheduledAt);
  const delayMs = Date.parse(schedule.startedAt) - due;
  // The raw call decodes no payload, so it needs no data converter.
  const described = await workflowService.describeSchedule(ofSchedule);
  const scheduleBegan = millisOf(described.info?.createTime);
  const firing = (isBackfill: boolean): Firing => ({ isBackfill, scheduleBegan });

  if (due < scheduleBegan - HANDOVER_MS || delayMs < -PROMPT_MS) return firing(true);
  if (delayMs <= PROMPT_MS) return firing(false);

  const range = { startTime: timestampOf(due - 1000), endTime: timestampOf(due + MAX_DELAY_MS) };
  const { startTime } = await workflowService.listScheduleMatchingTimes({ ...ofSchedule, ...range });
  const times = startTime.map(millisOf);
  const isTrigger = !times.includes(due);
  if (isTrigger) return firing(false);
  if (described.schedule?.state?.paused === true) return firing(true);
  const nextDue = times.find((time) => time > due) ?? due + MAX_DELAY_MS;
  return firing(due + delayMs > nextDue && !(await wasBusy(client, schedule.id, due)));
}

async function wasBusy(client: Client, scheduleId: string, time: number): Promise<boolean> {
  const [before, after] = [time - HANDOVER_MS, time + HANDOVER_MS].map((bound) => new Date(bound).toISOString());
  const { count } = await client.workflow.count(
    `TemporalScheduledById = ${JSON.stringify(scheduleId)} AND StartTime <= "${after}" ` +
      `AND (CloseTime >= "${before}" OR ExecutionStatus = "Running")`,
  );
  return count > 0;
}

type Timestamp = Parameters<Client['workflowService']['listScheduleMatchingTimes']>[0]['startTime'];

export const millisOf = (time: Timestamp): number =>
  Number(time?.seconds ?? 0) * 1000 + Math.ceil((time?.nanos ?? 0) / 1e6);

/** Protobuf takes a plain number of seconds, though its types ask for a `Long`. */
export const timestampOf = (millis: number) =>
  ({ seconds: Math.floor(millis / 1000), nanos: (millis % 1000) * 1e6 }) as unknown as Timestamp;
