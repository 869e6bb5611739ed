import type { RowResult, ScoreResult } from '../runs/row-result';
import type { RunSummary } from '../steps/summary';
import { formatFigure } from '../text/figures';
import { formatCount } from '../text/text';

export type Costed = Pick<RunSummary, 'calls' | 'passCalls' | 'cost'>;

export const formatUsd = (usd: number | null | undefined): string => formatFigure(usd, { unit: 'usd' });

const partText = (name: string, usd: number | null): string => `${name} ${usd === null ? 'unknown' : formatUsd(usd)}`;

/** All that a run paid, if that is known. A run that reused every call paid nothing, whatever the prices. */
export function wholeCost({ calls, cost }: Costed): number | undefined {
  if (calls === undefined || cost === undefined || calls.made + calls.reused === 0) return undefined;
  return cost.unpricedCalls === 0 ? (cost.usd ?? 0) : undefined;
}

/** As in `$0.42`, `at least $0.42` or `unknown`. Gives nothing for a run with no calls. */
export function costText(summary: Costed): string | undefined {
  const { usd, unpricedCalls = 0 } = summary.cost ?? {};
  if (unpricedCalls + (summary.calls?.unanswered ?? 0) > 0) return usd ? `at least ${formatUsd(usd)}` : 'unknown';
  const whole = wholeCost(summary);
  return whole === undefined ? undefined : formatUsd(whole);
}

/** As in `task $0.30, helpful $0.12, tone unknown`. Gives nothing when only the task made calls, or nothing was paid. */
export function costPartsText({ cost }: Costed, showName = (name: string) => name): string | undefined {
  if (!cost?.usd) return undefined;
  const parts = Object.entries(cost.scorers);
  if (cost.user !== undefined) parts.unshift(['user', cost.user]);
  if (parts.length === 0) return undefined;
  if (cost.task !== null) parts.unshift(['task', cost.task]);
  return parts.map(([name, usd]) => partText(showName(name), usd)).join(', ');
}

type Calls = NonNullable<Costed['calls']>;

function countsText({ made, reused, unanswered = 0 }: Calls, unpriced = 0): string {
  const withoutPrice = unpriced > 0 ? ` (${formatCount(unpriced)} with no price)` : '';
  const lost = unanswered > 0 ? `, ${formatCount(unanswered)} unanswered` : '';
  return `${formatCount(made)} made${withoutPrice}, ${formatCount(reused)} reused${lost}`;
}

/** As in `30 made, 60 reused`. After a retry, it also gives the last pass's share. */
export function callsText({ calls, passCalls, cost }: Costed): string | undefined {
  if (calls === undefined || calls.made + calls.reused + (calls.unanswered ?? 0) === 0) return undefined;
  const [all, last] = [countsText(calls, cost?.unpricedCalls), countsText(passCalls ?? calls)];
  return last === countsText(calls) ? all : `${all} in all; ${last} in the last pass`;
}

/** What a row's task and scorers paid in its run, and which of them were reused. */
export function rowCostText(row: RowResult): string | undefined {
  const spenders: Pick<ScoreResult, 'name' | 'cost' | 'reused'>[] = [{ ...row, name: 'task' }, ...row.scores];
  const parts = spenders.flatMap(({ name, cost, reused }) => {
    if (reused) return `${name} reused`;
    return cost === undefined ? [] : partText(name, cost);
  });
  return parts.length === 0 ? undefined : parts.join(', ');
}
