import { type AlertChange, applyWindow, type Floor, isBreach } from '../../analysis/alert-rules';
import { pooledRates } from '../../analysis/pooled-rates';
import { hashJson } from '../../common/json';
import type { Monitor } from '../../definitions/monitor';
import type { AlertEvent } from '../../publish/alert';
import { nameDestinations, takesAlerts } from '../../publish/destination';
import type { WindowRun } from '../../runs/window';
import { isLatestScheduledWindow } from '../../store/latest-window';
import type { Store } from '../../store/store';
import { summarizeQuickly } from '../../store/stored-run';

/** A destination that stays away keeps this many of the latest events. */
const MAX_WAITING = 100;

/** Takes a window into its monitor's state, and puts each change in the outbox of each destination, in one write. */
export async function raiseAlerts(store: Store, monitor: Monitor, run: WindowRun): Promise<void> {
  if (run.status === 'cancelled' || !(await isLatestScheduledWindow(store, run))) return;

  const window = { record: run, summary: await summarizeQuickly(store, run) };
  const { minTraces, silentAfter } = monitor.alert;
  const findings = { window, floors: await readFloors(store, run, minTraces), silentAfter };
  const destinations = nameDestinations(monitor.publish);
  const alerted = destinations.filter(({ destination }) => takesAlerts(destination));
  const timestamp = new Date().toISOString();
  const eventOf = (change: AlertChange): AlertEvent => {
    const id = `msg_${hashJson([store.namespace, run.id, change]).slice(0, 32)}`;
    return { id, ...change, key: run.key, runId: run.id, timestamp };
  };

  await store.publishing.updateMonitor(run.key, (present) => {
    const { state, changes } = applyWindow(present.alerts, findings);
    if (state === present.alerts) return present;
    const dueTo = (id: string): AlertEvent[] => {
      const waiting = present.outbox[id];
      // A new destination hears of what is open already, or its first news would be a recovery.
      if (waiting === undefined) return state.active.map((alert) => eventOf({ change: 'raised', alert }));
      return [...waiting, ...changes.map(eventOf)].slice(-MAX_WAITING);
    };
    // What was kept for a destination that the monitor no longer has goes with it.
    return {
      ...present,
      alerts: state,
      outbox: Object.fromEntries(alerted.map(({ id }) => [id, dueTo(id)])),
      failures: Object.fromEntries(
        Object.entries(present.failures).filter(([failed]) => destinations.some(({ id }) => id === failed)),
      ),
    };
  });
}

async function readFloors(store: Store, record: WindowRun, minTraces: number): Promise<Floor[]> {
  const floors: Floor[] = [];
  for (const scorer of record.spec.config.scorers) {
    const { name, minPassRate } = scorer;
    if (minPassRate === undefined) continue;
    const rates = pooledRates(store, record, scorer, minTraces);
    const latest = (await rates.next()).value;
    const earlier = latest && isBreach(latest, minPassRate) ? (await rates.next()).value : undefined;
    floors.push({ scorer: name, minPassRate, latest, earlier });
  }
  return floors;
}
