import { randomBytes, randomUUID } from 'node:crypto';
import type { ScorerConfig } from '../runs/config';
import { wilson } from '../stats/interval';
import type { Alert, Breach, RunAlert } from './alert';
import { type Destination, takesAlerts } from './destination';

const SAMPLE = 'sample';
const TRACES = 40;

interface Sampled {
  kind: 'evaluation' | 'monitor';
  key: string;
  scorers: readonly ScorerConfig[];
}

/** Sends made-up figures in the shape of real ones, marked so that nobody takes them for an incident or a score. */
export function sendSample(destination: Destination, { kind, key, scorers }: Sampled): Promise<void> {
  if (!takesAlerts(destination)) {
    const ids = { traceId: randomBytes(16).toString('hex'), spanId: randomBytes(8).toString('hex') };
    const score = { scorer: SAMPLE, score: 1, passed: true, reason: 'This is a test.' };
    return destination.sendScores(key, [{ ...ids, ...score, timeMs: Date.now() }]);
  }
  const alert: Alert = kind === 'monitor' ? sampleBreach(scorers) : sampleRegression(scorers[0]?.name);
  const timestamp = new Date().toISOString();
  return destination.sendAlert({ id: `msg_${randomUUID()}`, change: 'sample', alert, key, runId: SAMPLE, timestamp });
}

function sampleBreach(scorers: readonly ScorerConfig[]): Breach {
  const { name: scorer = SAMPLE, minPassRate = 0.85 } = scorers.find((each) => each.minPassRate) ?? {};
  const rateOf = (passed: number) => ({ passRate: passed / TRACES, ci95: wilson(passed, TRACES), traces: TRACES });
  const figures = { ...rateOf(Math.floor((TRACES * minPassRate) / 2)), before: rateOf(TRACES) };
  return { type: 'evals.breached', scorer, minPassRate, ...figures };
}

const sampleRegression = (scorer = SAMPLE): RunAlert => ({
  type: 'evals.regressed',
  scorer,
  text: `${scorer} regressed: 8 rows worse and 0 better, mean -0.2, p = 0.00781.`,
  figures: {
    baseline: SAMPLE,
    baseMean: 0.9,
    candidateMean: 0.7,
    delta: -0.2,
    worse: 8,
    better: 0,
    adjustedP: 0.00781,
  },
});
