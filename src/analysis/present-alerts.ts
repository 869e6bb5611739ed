import type { AlertState } from '../publish/alert';
import { failureText } from '../publish/alert-wording';
import { isLive } from '../runs/window';
import type { Store } from '../store/store';
import { plural } from '../text/text';

export interface PresentAlerts {
  /** Null when nothing keeps them up to date: a monitor does not publish, or there has been no scheduled run yet. */
  active: AlertState['active'] | null;
  /** For each destination whose last attempt failed. */
  failures: { text: string; runId: string; at: number }[];
}

/** How the alerts and destinations of a monitor or an evaluation stand now. */
export async function presentAlerts(store: Store, key: string): Promise<PresentAlerts> {
  const { alerts, outbox, failures } = await store.publishing.ofKey(key);
  if (alerts.windowEnd !== undefined && (await isLeftBehind(store, key, alerts.windowEnd)))
    return { active: null, failures: [] };
  return {
    active: (alerts.windowEnd ?? alerts.lastRunAt) === undefined ? null : alerts.active,
    failures: Object.entries(failures).map(([id, failure]) => {
      const waiting = outbox[id]?.length ?? 0;
      const rest =
        waiting === 0 ? '' : ` The next run tries again, with the ${plural(waiting, 'alert')} that it has missed.`;
      return { text: failureText(failure.name ?? id, failure) + rest, runId: failure.runId, at: failure.at };
    }),
  };
}

/** One later window may be about to publish. A second one shows that the monitor no longer does. */
async function isLeftBehind(store: Store, key: string, windowEnd: number): Promise<boolean> {
  let later = 0;
  for await (const run of store.runs.windows(key, { from: windowEnd })) {
    if (isLive(run) && run.status !== 'running' && ++later === 2) return true;
  }
  return false;
}
