import { presentAlerts } from '../../analysis/present-alerts';
import { alertName, alertText, failureText } from '../../publish/alert-wording';
import type { RunSummary } from '../../steps/summary';
import type { Store } from '../../store/store';
import { oneLine, paint } from '../terminal';

/** For a monitor's run or a scheduled one: the present alerts of its key, and the destinations that failed in this run. */
export async function publishingText({ key, runId, window }: RunSummary, store?: Store): Promise<string> {
  if (store === undefined || (window === undefined && !(await store.runs.find(runId))?.spec.isScheduled)) return '';
  const { active } = await presentAlerts(store, key);
  const alerts = (active ?? []).map(
    (alert) => `${alertName(alert)} since ${new Date(alert.since).toISOString()}: ${alertText(alert)}`,
  );
  const failures = Object.entries(await store.publishing.ofRun(runId)).flatMap(([id, { failure }]) =>
    failure === undefined
      ? []
      : paint('yellow', `${failureText(failure.name ?? id, failure)} The run is not affected.`),
  );
  return [
    ...(active === null
      ? []
      : [`Alerts of this ${window ? 'monitor' : 'schedule'} now${active.length === 0 ? ': none' : ''}`]),
    ...alerts.map((line) => `  ${oneLine(line, 1000)}`),
    ...failures,
  ].join('\n');
}
