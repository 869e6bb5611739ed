import type { PresentAlerts } from '../../../analysis/present-alerts';
import { isRunAlert } from '../../../publish/alert';
import { alertName, alertText } from '../../../publish/alert-wording';
import { Badge } from '../../../report/html/page';
import { formatTime } from '../../../report/wording';
import { formatAge } from '../../../text/duration';
import { links } from '../links';

/** The open alerts, and the destinations that are not taking what they are sent. */
export function AlertList({ alerts: { active, failures }, now }: { alerts: PresentAlerts; now: number }) {
  if (!active?.length && failures.length === 0) return null;
  return (
    <ul class="alerts" aria-label="Alerts">
      {active?.map((alert) => (
        <li>
          <Badge tone="bad">{alertName(alert)}</Badge> Since {formatTime(alert.since)} UTC.{' '}
          {/* A monitor's card has the cause of failing windows already. */}
          {(alert.type !== 'evals.failing' || isRunAlert(alert)) && alertText(alert)}
        </li>
      ))}
      {failures.map(({ text, runId, at }) => (
        <li>
          <Badge tone="error">not sent</Badge> {text} <a href={links.run(runId)}>Last tried {formatAge(now - at)}</a>
        </li>
      ))}
    </ul>
  );
}
