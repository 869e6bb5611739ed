import { applyWindow, type Floor, isBreach } from '../../analysis/alert-rules';
import { pooledRates } from '../../analysis/pooled-rates';
import { applyRun } from '../../analysis/run-alerts';
import type { Definition } from '../../definitions/definition';
import type { Evaluation } from '../../definitions/evaluation';
import type { Monitor } from '../../definitions/monitor';
import type { AlertChange, AlertEvent, AlertState } from '../../publish/alert';
import { nameDestinations, takesAlerts } from '../../publish/destination';
import type { RunRecord } from '../../runs/run';
import { isWindowRun, type WindowRun } from '../../runs/window';
import { isLatestScheduledWindow } from '../../store/latest-window';
import type { Store } from '../../store/store';
import { summarizeQuickly } from '../../store/stored-run';
import { hashJson } from '../../text/json';

/** A destination that stays away keeps this many of the latest events. */
const MAX_WAITING = 100;

type Rule = (state: AlertState) => { state: AlertState; changes: AlertChange[] };

/** Takes a run into the state of its alerts, and puts each change in the outbox of each destination, in one write. */
export async function raiseAlerts(store: Store, definition: Definition, run: RunRecord): Promise<void> {
  if (run.status === 'cancelled') return;
  const rule = await (definition.kind === 'monitor'
    ? windowRule(store, definition, run)
    : runRule(store, definition, run));
  if (rule === undefined) return;

  const destinations = nameDestinations(definition.publish);
  const alerted = destinations.filter(({ destination }) => takesAlerts(destination));
  const timestamp = new Date().toISOString();
  const eventOf = (change: AlertChange): AlertEvent => {
    const id = `msg_${hashJson([store.namespace, run.id, run.pass, change]).slice(0, 32)}`;
    return { id, ...change, key: run.key, runId: run.id, timestamp };
  };

  await store.publishing.updateKey(run.key, (present) => {
    const { state, changes } = rule(present.alerts);
    if (state === present.alerts) return present;
    const dueTo = (id: string): AlertEvent[] => {
      const waiting = present.outbox[id];
      // A new destination hears of what is open already, or its first news would be a recovery.
      if (waiting === undefined) return state.active.map((alert) => eventOf({ change: 'raised', alert }));
      return [...waiting, ...changes.map(eventOf)].slice(-MAX_WAITING);
    };
    // What was kept for a destination that the definition no longer has goes with it.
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

async function runRule(store: Store, { schedule }: Evaluation, run: RunRecord): Promise<Rule> {
  const findings = {
    startedAt: run.createdAt,
    summary: await summarizeQuickly(store, run),
    ownSummary: await summarizeQuickly(store, { ...run, baseline: undefined }),
    movesBaseline: schedule?.baseline === undefined,
  };
  return (state) => {
    // A retry may have named another baseline, or the run may be the baseline itself by now.
    const hasOtherBaseline = run.spec.baseline?.reference !== (schedule?.baseline ?? state.baseline);
    return run.status === 'completed' && hasOtherBaseline ? { state, changes: [] } : applyRun(state, findings);
  };
}

async function windowRule(store: Store, monitor: Monitor, run: RunRecord): Promise<Rule | undefined> {
  if (!isWindowRun(run) || !(await isLatestScheduledWindow(store, run))) return undefined;
  const window = { record: run, summary: await summarizeQuickly(store, run) };
  const { minTraces, silentAfter } = monitor.alert;
  const findings = { window, floors: await readFloors(store, run, minTraces), silentAfter };
  return (state) => applyWindow(state, findings);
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
