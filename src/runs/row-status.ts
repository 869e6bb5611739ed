import type { RowStatus } from '../steps/summary';
import type { ScorerConfig } from './config';
import { type ResultHead, scoreSlot, type Slots, TASK_SLOT } from './result';

/** How one scorer stands on one row. A task's error or skip is every scorer's. */
export function scoreStatus(
  scorer: ScorerConfig,
  task: ResultHead | undefined,
  result: ResultHead | undefined,
): RowStatus {
  const deciding = task?.state === 'done' ? result : task;
  switch (deciding?.state) {
    case 'done':
      return scorer.kind === 'metric' || (deciding.score ?? 0) >= scorer.threshold ? 'passed' : 'failed';
    case 'error':
    case 'skipped':
      return deciding.state;
    default:
      return 'pending';
  }
}

/** Makes the one function that decides a row's status. Metrics have no say in it. */
export function rowJudge(scorers: ScorerConfig[]): (slots: Slots<ResultHead>) => { status: RowStatus } {
  const gating = scorers.filter(({ kind }) => kind !== 'metric').map((scorer) => ({ scorer, slot: scoreSlot(scorer) }));
  return (slots) => {
    const task = slots.get(TASK_SLOT);
    if (task === undefined || task.state === 'retrying') return { status: 'pending' };
    if (task.state !== 'done') return { status: task.state };
    if (gating.length === 0) return { status: 'passed' };

    const statuses = gating.map(({ scorer, slot }) => scoreStatus(scorer, task, slots.get(slot)));
    return {
      status:
        (['pending', 'error', 'failed', 'passed'] as const).find((status) => statuses.includes(status)) ?? 'skipped',
    };
  };
}
