import { configHash } from '../../runs/config';
import { FORGOTTEN } from '../../runs/forgotten';
import { failedResult, scoreSlot, TASK_SLOT } from '../../runs/result';
import { rowJudge } from '../../runs/row-status';
import type { Range } from '../../steps/contracts';
import { budgetHalt } from '../cost-budget';
import { countRow } from '../metrics';
import { type RunScope, targetOf } from '../run-scope';
import { attempt, type Retry } from './attempt';
import { watchForDeath } from './deaths';
import { fetchTrace } from './fetch-trace';
import { longestWait, outcomeOf, type RowAttempt, spentOn } from './row-outcome';
import { RowReader } from './row-reader';
import type { RowScope, RowState } from './row-state';
import { runScorer } from './run-scorer';
import { runTask } from './run-task';

/** Evaluates a range of a run's rows in order, for `evaluateRow` and `evaluateSpan` alike. */
export class RowRunner {
  private readonly scope: RowScope;
  private readonly reader;
  private readonly judge;
  private hasWorked = false;
  /** Whether another attempt was at work on one of its rows. */
  hasMetRival = false;

  /** @param afterDeath Whether a worker may have died while it had the first unfinished row. */
  constructor(
    scope: RunScope,
    range: Range,
    private readonly afterDeath = false,
  ) {
    targetOf(scope);
    scope.worker.stalls.heartbeatIfStalled();
    this.scope = {
      ...scope,
      signal: scope.worker.stalls.forgivingSignal(),
      configHash: configHash(scope.run.spec.config),
      isReplaced: () => scope.signal.aborted,
    };
    this.reader = new RowReader(this.scope, range);
    this.judge = rowJudge(scope.run.spec.config.scorers);
  }

  evaluate(index: number): Promise<RowAttempt> {
    const { worker, run } = this.scope;
    return worker.rowLocks.hold(`${run.ref} ${index}`, async (waited) => {
      const state = await this.reader.read(index, waited);
      const isDue = state.dueSlots().length > 0 && (longestWait(state)?.retryAt ?? 0) <= Date.now();
      const halt = isDue ? await this.haltBefore(state) : undefined;
      if (halt !== undefined) return { status: 'pending', ...spentOn(state), worked: false, halt };

      const retries: Retry[] = [];
      if (isDue) await watchForDeath(state, this.suspectedDeaths(state), () => this.work(state, retries));

      this.hasMetRival ||= state.hasRival;
      const outcome = outcomeOf(state, this.judge(state.slots).status, retries);
      if (isDue && retries.length === 0) countRow(run.key, outcome.status);
      return outcome;
    });
  }

  /** A row that lacks only metrics is let finish, since it would not show as pending. */
  private async haltBefore(state: RowState): Promise<string | undefined> {
    if (this.scope.definition.costBudget === undefined) return undefined;
    const { status } = this.judge(state.slots);
    return status === 'pending' || status === 'error' ? state.patiently(() => budgetHalt(this.scope)) : undefined;
  }

  /** No row is watched before a first death, so that death is put down to the rows that may have been in progress. */
  private suspectedDeaths({ slots }: RowState): number | undefined {
    const { worker, run, definition } = this.scope;
    const isFirst = !this.hasWorked;
    this.hasWorked = true;
    const followsDeadPass = run.spec.dyingSincePass !== undefined;
    if (!followsDeadPass && !(isFirst && this.afterDeath)) return undefined;

    // A row that recorded a failure was not in progress at a death: its later attempts are watched.
    if (!isFirst || [...slots.values()].some(({ state }) => state === 'retrying')) return 0;
    // A pass goes through the rows in order, so it comes first to those that the dead one was working on.
    return this.afterDeath || worker.countResumedRow(run) <= definition.concurrency ? 1 : 0;
  }

  /** Makes one attempt at each slot that is due, and adds to `retries` those that need another. */
  private async work(state: RowState, retries: Retry[]): Promise<void> {
    const { store, definition, run } = this.scope;
    if (await state.isForgotten()) {
      // An error and not a skip, or forgetting a trace could make a run pass.
      for (const slot of state.dueSlots()) await state.commit(failedResult(slot, run.pass, 'forgotten', FORGOTTEN));
      return;
    }
    if (state.dueSlots().includes(TASK_SLOT)) {
      const retry = await (definition.kind === 'evaluation'
        ? runTask(state, definition)
        : attempt(state, TASK_SLOT, ({ signal }) => fetchTrace(state.row.id, definition, store, signal)));
      if (retry !== undefined) retries.push(retry);
    }
    const task = state.slots.get(TASK_SLOT);
    if (task?.state !== 'done') return;

    const dueSlots = state.dueSlots();
    const due = definition.scorers.filter((scorer) => dueSlots.includes(scoreSlot(scorer)));
    const queue = due.values();
    const takers = Array.from({ length: Math.min(definition.scorerConcurrency, due.length) }, async () => {
      for (const scorer of queue) {
        const retry = await runScorer(state, scorer, task.payload);
        if (retry !== undefined) retries.push(retry);
      }
    });
    // Only an abort or a lost store throws. The other scorers still get to checkpoint first.
    for (const taker of await Promise.allSettled(takers)) if (taker.status === 'rejected') throw taker.reason;
  }
}
