import type { Result, Wait } from '../../runs/result';
import { PACED_ATTEMPTS } from '../../steps/contracts';
import { probeDelay, type RetryPolicy } from '../../steps/define-step';
import type { Fault } from '../allow-list';
import { retryDelay } from '../backoff';

/** From this long on, no other row waits for a row's Retry-After. */
const LONG_WAIT_MS = 5000;
/** A per-minute limit lets calls through again within this time of the last one. */
const LIMIT_WINDOW_MS = 65_000;

const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EADDRNOTAVAIL|E(HOST|NET)(UNREACH|DOWN))$/;

/** A failed attempt, and what is known around it. */
interface FailedAttempt {
  fault: Fault;
  /** The slot's previous attempt in this pass. */
  previous?: Pick<Result, 'faults' | 'throttles' | 'payload'>;
  policy: RetryPolicy;
  /** How long to wait for the service. It is 0 until the service has answered in this pass, as a wrong address never does. */
  patienceMs: number;
  /** When a call last succeeded on this worker, and when the present outage began. */
  service: { answeredAt: number; since?: number };
}

export interface RetryPlan extends Pick<Result, 'faults' | 'throttles'> {
  /** Absent when the slot becomes an error. */
  wait?: Wait;
}

/** Whether a fault is a network error, a 429 or a 5xx. A slow task or a rambling judge is no sign of an outage. */
export function isUnanswered({ retryable, status, cause, host }: Fault): boolean {
  const isRowTimeout = cause === 'timeout' && host === undefined;
  return retryable && status !== 404 && !isRowTimeout && !/^unreadable_(judge|user)_reply$/.test(cause);
}

/** Whether a call that failed so may have reached the service, and been billed. */
export const mayBeBilled = ({ retryable, status, cause }: Fault): boolean =>
  retryable && (status === undefined ? !NEVER_SENT.test(cause) : /^(unreadable|aborted)_reply$/.test(cause));

export const asksForLongWait = ({ retryAfterMs = 0 }: Fault): boolean => retryAfterMs >= LONG_WAIT_MS;

/** Decides what a failed attempt costs its row, and when the next one comes. */
export function planRetry({ fault, previous, policy, patienceMs, service }: FailedAttempt): RetryPlan {
  const now = Date.now();
  let { faults = 0, throttles = 0 } = previous ?? {};
  const waitFor = (kind: Wait['kind'], delayMs: number, since?: number): RetryPlan => ({
    faults,
    throttles,
    wait: { kind, retryAt: now + delayMs, since },
  });

  const isPatient = patienceMs > 0 && isUnanswered(fault);
  const outageMs = service.since === undefined ? undefined : now - service.since;
  const othersGetThrough = service.answeredAt > (previous?.payload.startedAt ?? 0);
  // A 429 that neither says when to come back nor lets any other call through is a closed door, and not a pace.
  const isPace = fault.rateLimited && (fault.retryAfterMs !== undefined || othersGetThrough);

  // A burst of paced 429s looks like an outage at first, and the pacer deals with it better.
  if (isPatient && outageMs !== undefined && outageMs < patienceMs && (!isPace || outageMs > LONG_WAIT_MS)) {
    const askedMs = fault.retryAfterMs === undefined ? 0 : retryDelay(policy, 1, fault.retryAfterMs);
    return waitFor('outage', Math.max(askedMs, probeDelay(outageMs)), service.since);
  }
  // The last few rows of a run are too few to show an outage, and they can meet a limit too.
  const quietSince = service.answeredAt || (previous?.payload.wait?.since ?? now);
  if (isPatient && fault.rateLimited && !isPace && now - quietSince < Math.min(LIMIT_WINDOW_MS, patienceMs)) {
    return waitFor('rateLimit', probeDelay(now - quietSince), quietSince);
  }

  if (isPace && throttles < PACED_ATTEMPTS) throttles++;
  else faults++;
  if (!fault.retryable || faults >= policy.maximumAttempts) return { faults, throttles };

  return waitFor(asksForLongWait(fault) ? 'retryAfter' : 'backoff', retryDelay(policy, faults, fault.retryAfterMs));
}
