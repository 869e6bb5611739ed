import type { AlertChange, AlertState, Breach, Failing, PassRate, Silence, WindowAlert } from '../publish/alert';
import { isLoaded } from '../runs/run';
import { boundsOf } from '../runs/window';
import { failingScorers, isUnderFloor, newScoresOf } from '../runs/window-gates';
import { clip } from '../text/text';
import { errorCauses, type MonitorWindow, resultOf } from './window-result';

const MAX_CAUSE = 600;
/** Failing ends only well below the share of errors at which it begins, so that a flaky judge raises one alert. */
const MAX_ERROR_SHARE = 0.1;

/** What a window that has just ended tells of its monitor. */
export interface Findings {
  window: MonitorWindow;
  /** For each scorer whose `minPassRate` the user set. */
  floors: Floor[];
  silentAfter?: number;
}

export interface Floor {
  scorer: string;
  minPassRate: number;
  /** Absent when the window adds no score, or there are too few. */
  latest?: PassRate;
  /** Over the traces before those. */
  earlier?: PassRate;
}

/** How one alert stands after a window. Nothing means that it is neither active nor has just ended. */
type Standing = { alert: WindowAlert; isActive: boolean } | undefined;

/**
 * The state after a window, and what changed. A window that is no later than the last changes nothing. An alert
 * whose rule the monitor no longer has is dropped with no change, since nothing has shown it to have recovered.
 */
export function applyWindow(state: AlertState, findings: Findings): { state: AlertState; changes: AlertChange[] } {
  const windowEnd = boundsOf(findings.window.record).to;
  if (windowEnd <= (state.windowEnd ?? -Infinity)) return { state, changes: [] };

  const quietMs = quietTime(state, findings.window);
  const next: AlertState = { windowEnd, quietMs, active: [] };
  const changes: AlertChange[] = [];
  function take(open: { since: number } | undefined, standing: Standing): void {
    if (standing === undefined) return;
    const { alert, isActive } = standing;
    if (isActive) next.active.push({ ...alert, since: open?.since ?? windowEnd });
    if (isActive !== (open !== undefined)) changes.push({ change: isActive ? 'raised' : 'recovered', alert });
  }

  // The key may have been an evaluation's.
  const active = state.active.flatMap((alert) => ('text' in alert ? [] : alert));
  const failing = active.find((alert) => alert.type === 'evals.failing');
  take(failing, failingAfter(failing, findings.window));
  const silence = active.find((alert) => alert.type === 'evals.silent');
  take(silence, silenceAfter(silence, quietMs, findings));
  const breaches = active.filter((alert) => alert.type === 'evals.breached');
  for (const floor of findings.floors) {
    const breach = breaches.find(({ scorer }) => scorer === floor.scorer);
    take(breach, breachAfter(breach, floor));
  }
  return { state: next, changes };
}

export const isBreach = ({ passRate, traces }: PassRate, minPassRate: number): boolean =>
  isUnderFloor(passRate, traces, minPassRate);

/** A breach ends only at the floor itself, so a rate that hovers around the point of breach raises one alert. */
function breachAfter(open: Breach | undefined, { scorer, minPassRate, latest, earlier }: Floor): Standing {
  if (latest === undefined) return open && { alert: open, isActive: true };
  const alert: Breach = { type: 'evals.breached', scorer, minPassRate, ...latest };
  const above = (rate?: PassRate) => (rate !== undefined && rate.passRate > latest.passRate ? rate : undefined);
  if (open === undefined)
    return { alert: { ...alert, before: above(earlier) }, isActive: isBreach(latest, minPassRate) };

  const { passRate, ci95, traces } = open;
  const lowest =
    open.lowest !== undefined && open.lowest.passRate < passRate ? open.lowest : { passRate, ci95, traces };
  return latest.passRate < minPassRate
    ? { alert: { ...alert, before: above(open.before), lowest }, isActive: true }
    : { alert: { ...alert, before: lowest.passRate < latest.passRate ? lowest : undefined }, isActive: false };
}

function failingAfter(open: Failing | undefined, { summary }: MonitorWindow): Standing {
  const { rows, scorers, errors, failure } = summary;
  if (['failed', 'errors'].includes(resultOf(summary).outcome)) {
    const cause = errors.length > 0 ? `${errorCauses(summary).join('. ')}.` : (failure?.message ?? '');
    const broken = failingScorers(summary).map(({ name }) => name);
    const unproven = rows.total === 0 ? open?.unproven : broken;
    return { alert: { type: 'evals.failing', cause: clip(cause, MAX_CAUSE), unproven }, isActive: true };
  }
  if (open?.unproven === undefined) return open && { alert: open, isActive: false };
  const { unproven } = open;
  const isInDoubt = scorers.some((scorer) => {
    const attempts = newScoresOf(scorer, summary) + scorer.errors;
    return attempts === 0 ? unproven.includes(scorer.name) : scorer.errors / attempts > MAX_ERROR_SHARE;
  });
  return { alert: open, isActive: rows.persisted === 0 || isInDoubt };
}

function silenceAfter(open: Silence | undefined, quietMs: number, { silentAfter, window }: Findings): Standing {
  if (silentAfter === undefined) return undefined;
  const alert: Silence = { type: 'evals.silent', quietMs, sessions: window.record.spec.window.sessions };
  // Only a trace ends a silence, and not a longer `silentAfter`.
  return { alert, isActive: open ? quietMs > 0 : quietMs >= silentAfter };
}

/** Only time that a window found empty counts, so neither a pause nor a dead source makes a monitor silent. */
function quietTime({ quietMs, windowEnd = -Infinity }: AlertState, { record }: MonitorWindow): number {
  if (!isLoaded(record)) return quietMs;
  const { seen, filtered, sampled } = record.spec.window;
  // When the sample rate leaves out every trace, no filter has said that they are another service's.
  if (sampled > 0 || (seen > 0 && filtered === 0)) return 0;
  const { from, to } = boundsOf(record);
  return quietMs === 0 ? to - from : quietMs + to - Math.max(from, windowEnd);
}
