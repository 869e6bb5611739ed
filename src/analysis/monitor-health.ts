import { verdictOf } from '../runs/verdict';
import { boundsOf } from '../runs/window';
import { unitOf } from '../runs/window-gates';
import { formatAge } from '../text/duration';
import { formatCount, plural } from '../text/text';
import { errorCauses, isProblem, type MonitorWindow, resultOf } from './window-result';

/** A window is given its own interval to finish, within these bounds. */
const MIN_GRACE_MS = 30_000;
const MAX_GRACE_MS = 10 * 60_000;
/** A good window right after bad ones is no clean record, so this many are looked at. */
const RECENT_WINDOWS = 10;

export interface MonitorFacts {
  key: string;
  /** `unknown` when Temporal could not be asked. */
  schedule: ScheduleFacts | 'none' | 'unknown';
  /** The latest windows, the latest first. */
  windows: MonitorWindow[];
  /** The full text of the latest closed window's failure, if its record has only the cause. */
  failureText?: string;
  /** Whether an alert is open. It goes by more traces than the latest window has. */
  isAlerting?: boolean;
  now: number;
}

interface ScheduleFacts {
  every: number;
  lag: number;
  paused: boolean;
  taskQueue: string;
  hasWorker: boolean;
  lastRunId?: string;
}

export interface Health {
  /** `error` means that nobody can tell: the monitor has nothing current to go by. */
  tone: 'good' | 'bad' | 'error' | 'open';
  title: string;
  reasons: string[];
  /** What to run to mend it. */
  command?: string;
}

/** Answers "is it healthy now?". Only a recent window that scored traces and met its gates makes that a yes. */
export function healthOf(facts: MonitorFacts): Health {
  const closed = facts.windows.filter(({ record }) => record.status !== 'running');
  const [latest] = closed;
  const standstill = whyStopped(facts) ?? (latest && whyOverdue(latest, facts));
  if (latest === undefined) return standstill ?? beforeFirstWindow(facts);

  const health = healthOfWindows(latest, closed, facts);
  if (standstill === undefined) return health;
  const result = resultOf(latest.summary).title.toLowerCase();
  const lastKnown = `Its last window ended ${formatAge(facts.now - boundsOf(latest.record).to)}, with the result “${result}”.`;
  return { ...standstill, reasons: [...standstill.reasons, lastKnown, ...(isProblem(latest) ? health.reasons : [])] };
}

function whyStopped({ key, schedule, windows }: MonitorFacts): Health | undefined {
  const unit = unitOf(windows[0]?.summary ?? {});
  if (schedule === 'unknown') return undefined;
  if (schedule === 'none') {
    const reasons = [`It has no schedule, so new ${unit}s are not scored.`];
    return { tone: 'error', title: 'Not scheduled', reasons, command: 'temporal-evals monitor apply FILE' };
  }
  if (schedule.paused) {
    const reasons = [`New ${unit}s are not scored, and the windows that pass will need a backfill.`];
    return { tone: 'error', title: 'Paused', reasons, command: `temporal-evals monitor resume ${key}` };
  }
  if (schedule.hasWorker) return undefined;
  const reasons = [`No worker polls the task queue "${schedule.taskQueue}", so its windows wait.`];
  return { tone: 'bad', title: 'No worker', reasons };
}

function whyOverdue({ record }: MonitorWindow, { schedule, windows, now }: MonitorFacts): Health | undefined {
  const { from, to } = boundsOf(record);
  // With no word from Temporal, the window itself tells its lag, and its length stands in for the interval.
  const ownTiming = { every: to - from, lag: Date.parse(record.spec.scheduledAt ?? record.spec.window.to) - to };
  const { every, lag } = typeof schedule === 'object' ? schedule : ownTiming;
  const grace = Math.min(Math.max(every, MIN_GRACE_MS), MAX_GRACE_MS);
  if (now <= to + lag + every + grace) return undefined;
  const reason =
    windows[0]?.record.status === 'running'
      ? 'A later window is still running, and may be waiting for the source or a judge.'
      : 'A later window should have ended by now. A pause, a long backfill or a worker that lacks this monitor can cause that.';
  return { tone: 'error', title: 'No recent window', reasons: [reason] };
}

function beforeFirstWindow({ schedule, windows }: MonitorFacts): Health {
  const started = typeof schedule === 'object' && windows.length === 0 ? schedule.lastRunId : undefined;
  const reason =
    started === undefined
      ? 'No window has ended yet.'
      : `The schedule has started ${started}, but this store has no window yet. If that lasts, open the schedule to see why.`;
  return { tone: 'open', title: 'Waiting for its first window', reasons: [reason] };
}

function healthOfWindows(latest: MonitorWindow, closed: MonitorWindow[], facts: MonitorFacts): Health {
  const { summary, record } = latest;
  const { outcome } = resultOf(summary);
  const differs = closed.findIndex((window) => resultOf(window.summary).outcome !== outcome);
  const streak = differs === -1 ? closed.length : differs;
  const theLast = streak === 1 ? 'The last window' : `The last ${formatCount(streak)} windows`;
  const errors = errorCauses(summary).map((cause) => `${cause}.`);

  switch (outcome) {
    case 'failed': {
      const cause = facts.failureText ?? summary.failure?.message ?? '';
      return { tone: 'bad', title: 'Failing', reasons: [`${theLast} failed.`, cause] };
    }
    case 'errors':
      return {
        tone: 'bad',
        title: 'Failing',
        reasons: [`${theLast} had a scorer that failed on half of its new ${unitOf(summary)}s or more.`, ...errors],
      };
    case 'missed':
      return {
        tone: 'bad',
        title: 'Missing a gate',
        reasons: [`${theLast} missed a gate.`, ...verdictOf(summary).reasons.map((reason) => `${reason}.`), ...errors],
      };
    case 'inconclusive': {
      const { title, reasons } = verdictOf(summary);
      const all = [...reasons.map((reason) => `${reason}.`), ...errors];
      if (facts.isAlerting) return { tone: 'bad', title: 'Not yet recovered', reasons: all };
      return { tone: 'open', title, reasons: all };
    }
    case 'empty': {
      const { seen } = record.spec.window;
      const leftOut = `The filter and the sample rate left out the ${plural(seen, unitOf(summary))} of the last one.`;
      const reasons = [`${theLast} had no ${unitOf(summary)}s to score.`, ...(seen > 0 ? [leftOut] : [])];
      return { tone: 'error', title: `No ${unitOf(summary)}s`, reasons };
    }
    case 'passed': {
      const met = `The last window met every gate, over ${plural(summary.rows.persisted, `scored ${unitOf(summary)}`)}.`;
      if (facts.isAlerting) return { tone: 'bad', title: 'Not yet recovered', reasons: [met, ...errors] };
      return { tone: 'good', title: 'Healthy', reasons: [met, ...errors, ...caveats(latest, closed)] };
    }
    default:
      return { tone: 'error', title: 'Cancelled', reasons: ['The last window was cancelled.'] };
  }
}

function caveats({ summary }: MonitorWindow, closed: MonitorWindow[]): string[] {
  const idle = summary.scorers.filter(({ kind, scored }) => kind !== 'metric' && scored === 0);
  const recent = closed.slice(0, RECENT_WINDOWS);
  const problems = recent.filter(isProblem).length;
  return [
    ...idle.map(({ name }) => `${name} skipped every ${unitOf(summary)}, so its gate was not tested.`),
    ...(problems > 0 ? [`${problems} of the last ${recent.length} windows failed or missed a gate.`] : []),
  ];
}
