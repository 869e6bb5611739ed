import type { Child } from 'hono/jsx';
import { formatAge, formatDuration } from '../../../common/duration';
import { type Fact, Facts } from '../../../report/html/page';
import { clip, formatTime } from '../../../report/wording';
import { boundsOf } from '../../../runs/window';
import { gapWarning, SCHEDULE_PREFIX } from '../../../runtime/monitor-schedule';
import { links } from '../links';
import type { Site } from '../site';
import { AlertList } from './alert-list';
import type { MonitorStatus } from './status';

const SIGNS = { good: '✓', bad: '✕', error: '!', open: '…' };
const MAX_REASON = 600;

/** Answers "is it healthy now?", whatever time range the rest of the page shows. */
export function HealthCard({ site, status }: { site: Site; status: MonitorStatus }) {
  const { health, alerts, schedule, latest, now } = status;
  const warning = typeof schedule === 'object' ? gapWarning(schedule) : undefined;
  return (
    <section class={`card padded verdict health ${health.tone}`} aria-label={`Health of ${status.key}`}>
      <p class="title">
        <span aria-hidden="true">{SIGNS[health.tone]} </span>
        {health.title}
      </p>
      <ul>
        {health.reasons.map((reason) => (
          <li>{clip(reason, MAX_REASON)}</li>
        ))}
        {warning && <li class="error toned">{warning}</li>}
      </ul>
      {health.command && <Command>{health.command}</Command>}
      <AlertList alerts={alerts} now={now} />
      <Facts
        facts={[
          ['Last window', latest && <a href={links.run(latest.id)}>ended {formatAge(now - boundsOf(latest).to)}</a>],
          ['Alerts', alerts.active && (alerts.active.length === 0 ? 'none' : `${alerts.active.length} open`)],
          ...scheduleFacts(site, status),
        ]}
      />
    </section>
  );
}

function scheduleFacts(site: Site, { key, schedule, now }: MonitorStatus): Fact[] {
  if (schedule === 'none') return [['Schedule', 'none']];
  if (schedule === 'unknown') return [['Schedule', 'unknown, as Temporal cannot be reached']];
  const { every, paused, nextRunAt } = schedule;
  const next = nextRunAt?.getTime();
  const url = site.temporalUrl('schedules', SCHEDULE_PREFIX + key);
  return [
    ['Schedule', `${paused ? 'paused' : 'active'}, every ${formatDuration(every)}`],
    ['Next run', next === undefined ? 'none' : `${formatTime(next)} UTC, ${formatAge(now - next)}`],
    ['Temporal', url && <a href={url}>Open the schedule</a>],
  ];
}

/** One click selects all of it. */
export const Command = ({ children }: { children: Child }) => <code class="to-run">{children}</code>;
