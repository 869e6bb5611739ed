import type { Child } from 'hono/jsx';
import { gapWarning } from '../../../client/schedules';
import { Facts } from '../../../report/html/page';
import { clip } from '../../../report/wording';
import { boundsOf } from '../../../runs/window';
import { formatAge } from '../../../text/duration';
import { links } from '../links';
import { scheduleFacts } from '../schedule';
import type { Site } from '../site';
import { AlertList } from './alert-list';
import type { MonitorStatus } from './status';

export const SIGNS = { good: '✓', bad: '✕', error: '!', open: '…' };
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
          ...scheduleFacts(site, schedule, now),
        ]}
      />
    </section>
  );
}

/** One click selects all of it. */
export const Command = ({ children }: { children: Child }) => <code class="to-run">{children}</code>;
