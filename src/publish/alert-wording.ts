import { formatDuration } from '../text/duration';
import { formatGate, formatShare } from '../text/figures';
import { formatCount, plural } from '../text/text';
import { type Alert, type Breach, isRunAlert, type PublishFailure } from './alert';

/** As in `breached (polite)`. */
export const alertName = (alert: Alert): string =>
  alert.type.replace('evals.', '') +
  ('scorer' in alert ? ` (${alert.scorer})` : 'isOfBaseline' in alert ? ' (baseline)' : '');

/** What is wrong, in a sentence or two. */
export function alertText(alert: Alert): string {
  if (isRunAlert(alert)) return alert.text;
  switch (alert.type) {
    case 'evals.breached':
      return passRateText(alert, 'under') + commonestText(alert);
    case 'evals.failing':
      return `Its windows are failing. ${alert.cause}`;
    case 'evals.silent':
      return `No ${alert.sessions ? 'session has ended' : 'trace has come'} for ${formatDuration(alert.quietMs)}.`;
  }
}

export function recoveryText(alert: Alert): string {
  if (isRunAlert(alert)) return alert.text;
  switch (alert.type) {
    case 'evals.breached':
      return passRateText(alert, 'meeting');
    case 'evals.failing':
      return 'Its windows no longer fail. Those that did need a backfill.';
    case 'evals.silent':
      return alert.sessions ? 'Sessions are ending again.' : 'Traces are coming again.';
  }
}

function passRateText(breach: Breach, side: 'under' | 'meeting'): string {
  const { scorer, passRate, ci95, traces, minPassRate, before } = breach;
  const share = (rate: number): string => formatShare(rate, minPassRate);
  const move =
    before === undefined ? 'is' : `${before.passRate > passRate ? 'fell' : 'rose'} from ${share(before.passRate)} to`;
  return (
    `The pass rate of ${scorer} ${move} ${share(passRate)}, ${side} its floor of ${formatGate(minPassRate)}. ` +
    `That is over the latest ${plural(traces, breach.sessions ? 'scored session' : 'scored trace')}, with a 95% interval of ${ci95.map(share).join(' to ')}.`
  );
}

const commonestText = ({ commonest }: Breach): string =>
  commonest === undefined
    ? ''
    : ` The commonest kind of failure is "${commonest.label}", in ${formatCount(commonest.count)} of them.`;

export const failureText = (destination: string, { cause }: PublishFailure): string =>
  `Publishing to ${destination} failed: ${cause}.`;
