import { applyWindow, type Floor, isBreach } from '../../analysis/alert-rules';
import { pooledRates } from '../../analysis/pooled-rates';
import type { MonitorWindow } from '../../analysis/window-result';
import { hashJson } from '../../common/json';
import type { Monitor } from '../../definitions/monitor';
import type { AlertEvent } from '../../publish/alert';
import { byName, takesAlerts } from '../../publish/destination';
import type { WindowRun } from '../../runs/window';
import { isLatestScheduledWindow } from '../../store/latest-window';
import type { Store } from '../../store/store';
import { summarizeQuickly } from '../../store/stored-run';

/** A destination that stays away keeps this many of the latest events. */
const MAX_WAITING = 100;

/** Takes a window into its monitor's state, and puts each change in the outbox of each destination, in one write. */
export async function raiseAlerts(store: Store, monitor: Monitor, run: WindowRun): Promise<void> {
  const hasEnded = run.status === 'completed' || run.status === 'failed';
  if (!hasEnded || !(await isLatestScheduledWindow(store, run))) return;

  const window = { record: run, summary: await summarizeQuickly(store, run) };
  const { minTraces, silentAfter } = monitor.alert;
  const findings = { window, floors: await readFloors(store, window, minTraces), silentAfter };
  const names = [...byName(monitor.publish)].flatMap(([name, destination]) => (takesAlerts(destination) ? [name] : []));

  await store.publishing.updateMonitor(run.key, ({ alerts, outbox, failures }) => {
    const { state, changes } = applyWindow(alerts, findings);
    const events = changes.map((change): AlertEvent => ({
      id: `msg_${hashJson([store.namespace, run.id, change]).slice(0, 32)}`,
      ...change,
      key: run.key,
      runId: run.id,
      timestamp: new Date().toISOString(),
    }));
    // What waited for a destination that the monitor no longer has goes with it.
    return {
      alerts: state,
      outbox: Object.fromEntries(names.map((name) => [name, [...(outbox[name] ?? []), ...events].slice(-MAX_WAITING)])),
      failures: Object.fromEntries(Object.entries(failures).filter(([name]) => byName(monitor.publish).has(name))),
    };
  });
}

async function readFloors(store: Store, { record, summary }: MonitorWindow, minTraces: number): Promise<Floor[]> {
  const floors: Floor[] = [];
  for (const scorer of record.spec.config.scorers) {
    const { name, minPassRate } = scorer;
    if (minPassRate === undefined) continue;
    const addsScores = summary.scorers.some((counted) => counted.name === name && counted.scored > 0);
    const rates = pooledRates(store, record, scorer, minTraces);
    const latest = addsScores ? (await rates.next()).value : undefined;
    const earlier = latest && isBreach(latest, minPassRate) ? (await rates.next()).value : undefined;
    floors.push({ scorer: name, minPassRate, latest, earlier });
  }
  return floors;
}
