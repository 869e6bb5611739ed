import { randomBytes, randomUUID } from 'node:crypto';
import type { ScorerConfig } from '../runs/config';
import { wilson } from '../stats/interval';
import type { Breach } from './alert';
import { type Destination, takesAlerts } from './destination';

const SAMPLE = 'sample';
const TRACES = 40;

/** Sends made-up figures in the shape of real ones, marked so that nobody takes them for an incident or a score. */
export function sendSample(destination: Destination, key: string, scorers: readonly ScorerConfig[]): Promise<void> {
  if (!takesAlerts(destination)) {
    const ids = { traceId: randomBytes(16).toString('hex'), spanId: randomBytes(8).toString('hex') };
    const score = { scorer: SAMPLE, score: 1, passed: true, reason: 'This is a test.' };
    return destination.sendScores(key, [{ ...ids, ...score, timeMs: Date.now() }]);
  }
  const { name: scorer = SAMPLE, minPassRate = 0.85 } = scorers.find((each) => each.minPassRate) ?? {};
  const rateOf = (passed: number) => ({ passRate: passed / TRACES, ci95: wilson(passed, TRACES), traces: TRACES });
  const figures = { ...rateOf(Math.floor((TRACES * minPassRate) / 2)), before: rateOf(TRACES) };
  const alert: Breach = { type: 'evals.breached', scorer, minPassRate, ...figures };
  const timestamp = new Date().toISOString();
  return destination.sendAlert({ id: `msg_${randomUUID()}`, change: 'sample', alert, key, runId: SAMPLE, timestamp });
}
