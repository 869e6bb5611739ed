import { evalsError } from '../../common/errors';
import type { Row } from '../../datasets/row';
import { renderRow } from '../../datasets/template';
import { configHash } from '../../runs/config';
import { needsWork, type Result, scoreSlot, type Slots, TASK_SLOT } from '../../runs/result';
import { rowJudge } from '../../runs/row-status';
import type { RowOutcome } from '../../steps/contracts';
import { DATA_PAGE } from '../../store/pages';
import { describeFault } from '../allow-list';
import { countRow } from '../metrics';
import { type RunScope, targetOf } from '../run-scope';
import { attempt, type Retry } from './attempt';
import { fetchTrace } from './fetch-trace';
import { RowState } from './row-state';
import { runScorer } from './run-scorer';
import { runTask } from './run-task';

/** Results that were read longer ago than this are read again, in case another worker has added to them. */
const FRESH_MS = 500;

export interface RowAttempt extends RowOutcome {
  retryInMs?: number;
  /** What failed and why, with none of the row's data. */
  trouble?: string;
}

/** Evaluates rows of one run, one after another, for `evaluateRow` and `evaluateSpan` alike. */
export class RowRunner {
  private readonly scope: RunScope;
  private readonly judge;
  private readonly configHash;
  private rows = new Map<number, Row>();
  private results = { byRow: new Map<number, Slots>(), to: 0, readAt: 0 };

  /** @param end Rows are read ahead up to this index. */
  constructor(
    scope: RunScope,
    private readonly end: number,
  ) {
    this.scope = { ...scope, signal: scope.worker.stalls.forgivingSignal() };
    targetOf(scope);
    this.judge = rowJudge(scope.run.spec.config.scorers);
    this.configHash = configHash(scope.run.spec.config);
  }

  evaluate(index: number): Promise<RowAttempt> {
    const { worker, run } = this.scope;
    return worker.rowLocks.hold(`${run.ref} ${index}`, async (waited) => {
      const state = await this.read(index, waited);
      const retries = await this.work(state);
      const outcome = this.outcomeOf(state, retries);
      if (retries.length > 0 && outcome.retryInMs === undefined) countRow(run.key, outcome.status);
      return outcome;
    });
  }

  private async read(index: number, waited: boolean): Promise<RowState> {
    const { store, run } = this.scope;
    const page = { from: index, to: Math.min(index + DATA_PAGE, this.end) };
    if (!this.rows.has(index))
      this.rows = new Map((await store.rows.read(run.ref, page)).map((row) => [row.index, row]));
    const row = this.rows.get(index);
    if (row === undefined)
      throw evalsError('InvalidInput', `Run "${run.id}" has ${run.total} rows, and none at index ${index}.`);

    if (waited || index >= this.results.to || Date.now() - this.results.readAt > FRESH_MS) {
      this.results = { byRow: await store.results.read(run.ref, page), to: page.to, readAt: Date.now() };
    }
    const slots = this.results.byRow.get(index) ?? new Map<string, Result>();
    return new RowState(this.scope, run.spec.rescore === undefined ? renderRow(row) : row, slots, this.configHash);
  }

  /** Gives an entry for each slot that it worked on: a retry, or nothing if none is due. */
  private async work(state: RowState): Promise<(Retry | undefined)[]> {
    const { store, run, definition } = this.scope;
    const attempts: (Retry | undefined)[] = [];
    if (run.spec.rescore === undefined && needsWork(state.slots.get(TASK_SLOT), run.pass)) {
      attempts.push(
        await (definition.kind === 'evaluation'
          ? runTask(state, definition)
          : attempt(state, TASK_SLOT, ({ signal }) => fetchTrace(state.row.id, definition, store, signal))),
      );
    }
    const task = state.slots.get(TASK_SLOT);
    if (task?.state !== 'done') return attempts;

    const due = definition.scorers.filter((scorer) => needsWork(state.slots.get(scoreSlot(scorer)), run.pass));
    const lanes = Array.from({ length: Math.min(definition.scorerConcurrency, due.length) }, async () => {
      for (let scorer; (scorer = due.shift());) attempts.push(await runScorer(state, scorer, task.payload));
    });
    // Only an abort or a lost store throws. The other scorers still get to checkpoint first.
    for (const lane of await Promise.allSettled(lanes)) if (lane.status === 'rejected') throw lane.reason;
    return attempts;
  }

  private outcomeOf({ slots }: RowState, attempts: (Retry | undefined)[]): RowAttempt {
    const { pass, spec } = this.scope.run;
    const ofThisPass = [...slots.values()].filter((result) => result.pass === pass);
    const outcome: RowAttempt = {
      status: this.judge(slots).status,
      tokens: ofThisPass.reduce((sum, { passTokens }) => sum + passTokens, 0),
      worked: ofThisPass.length > 0,
    };
    const nameOf = (slot: string): string => {
      const scorer = spec.config.scorers.find((candidate) => scoreSlot(candidate) === slot);
      return scorer === undefined ? 'its task' : `the ${scorer.kind} "${scorer.name}"`;
    };

    const retries = attempts.filter((retry) => retry !== undefined);
    if (retries.length > 0) {
      outcome.retryInMs = Math.max(...retries.map(({ delayMs }) => delayMs));
      outcome.trouble = retries.map(({ slot, fault }) => `${nameOf(slot)} got ${describeFault(fault)}`).join('; ');
    } else if (outcome.status === 'error') {
      const errors = [...slots.values()].filter(({ state }) => state === 'error');
      const causeOf = ({ cause, payload }: Result): string =>
        describeFault({ cause: cause ?? 'an error', host: payload.host });
      const shared = errors.find(({ payload }) => payload.shared === true);
      outcome.sharedCause = shared && causeOf(shared);
      outcome.trouble = errors.map((error) => `${nameOf(error.slot)} failed with ${causeOf(error)}`).join('; ');
    }
    return outcome;
  }
}
