import { type PresentAlerts, presentAlerts } from '../../analysis/present-alerts';
import type { EvaluationSchedule } from '../../client/schedules';
import { Facts } from '../../report/html/page';
import type { RunRecord } from '../../runs/run';
import { formatAge } from '../../text/duration';
import { plural } from '../../text/text';
import { links } from './links';
import { AlertList } from './monitor/alert-list';
import { SIGNS } from './monitor/health-card';
import { readSchedule, scheduleFacts, type ScheduleStatus } from './schedule';
import type { Site } from './site';

/** How an evaluation's schedule stands now. */
export interface EvaluationStatus {
  key: string;
  schedule: ScheduleStatus<EvaluationSchedule>;
  alerts: PresentAlerts;
  /** The latest scheduled run. */
  latest?: RunRecord;
  /** The id of the run that scheduled runs are compared with. */
  baseline?: string;
  now: number;
}

/** @param records The evaluation's runs, newest first. */
export async function readEvaluationStatus(site: Site, key: string, records: RunRecord[]): Promise<EvaluationStatus> {
  const scheduled = records.filter(({ spec }) => spec.isScheduled);
  const { alerts: state } = await site.store.publishing.ofKey(key);
  const lastPinned = scheduled.find(({ spec }) => spec.baseline?.pinned)?.spec.baseline?.pinned?.runId;
  return {
    key,
    schedule: await readSchedule(site, 'evaluation', key),
    alerts: await presentAlerts(site.store, key),
    latest: scheduled[0] && (await site.settle(scheduled[0])),
    baseline: state.baseline ?? lastPinned,
    now: Date.now(),
  };
}

function headlineOf({ schedule, alerts: { active }, latest }: EvaluationStatus): [keyof typeof SIGNS, string] {
  const has = (type: string): boolean => active?.some((alert) => alert.type === type) === true;
  if (has('evals.regressed')) return ['bad', 'Regressed'];
  if (has('evals.breached')) return ['bad', 'Misses a gate'];
  if (has('evals.failing') || latest?.status === 'failed') return ['error', 'Failing'];
  if (schedule === 'none') return ['open', 'No longer scheduled'];
  if (schedule !== 'unknown' && schedule.paused) return ['open', 'Paused'];
  if (schedule !== 'unknown' && !schedule.hasWorker) return ['error', `No worker polls "${schedule.taskQueue}"`];
  return active === null ? ['open', 'No scheduled run has ended yet'] : ['good', 'No open alert'];
}

export function ScheduleCard({ site, status }: { site: Site; status: EvaluationStatus }) {
  const { key, schedule, alerts, latest, baseline, now } = status;
  const [tone, title] = headlineOf(status);
  const skipped = typeof schedule === 'object' ? schedule.skippedRuns : 0;
  const lastRun = latest && (
    <a href={links.run(latest.id)}>
      began {formatAge(now - latest.createdAt)}, {latest.status}
    </a>
  );
  return (
    <section class={`card padded verdict health ${tone}`} aria-label={`Schedule of ${key}`}>
      <p class="title">
        <span aria-hidden="true">{SIGNS[tone]} </span>
        {title}
      </p>
      <AlertList alerts={alerts} now={now} />
      <Facts
        facts={[
          ['Last run', lastRun],
          [
            'Baseline',
            baseline === undefined ? 'none, until a run passes' : <a href={links.run(baseline)}>{baseline}</a>,
          ],
          ['Left out', skipped > 0 ? `${plural(skipped, 'run')}, as the one before was still open` : undefined],
          ...scheduleFacts(site, schedule, now),
        ]}
      />
    </section>
  );
}
