import type { Row } from '../../datasets/row';
import { renderedRow } from '../../datasets/template';
import type { Model } from '../../models/model';
import { payloadWithoutText } from '../../runs/forgotten';
import type { RowEnding } from '../../runs/pass';
import { needsWork, type Result, type ResultPayload, type Slots, TASK_SLOT } from '../../runs/result';
import type { rowJudge } from '../../runs/row-status';
import type { Scorer } from '../../scorers/types';
import { ResultWrite } from '../../store/result-writer';
import { toResult } from '../../store/results';
import type { RowMetrics } from '../metrics';
import type { RunScope } from '../run-scope';
import { type Claim, type Holder, patiently } from './holder';

/** A dataset, a monitor's window or a rescored run. */
export interface RowOrigin {
  /** Unless the definition sets it. */
  concurrency: number | 'auto';
  /** Makes one attempt at the row's output. Absent when the rows came with theirs. */
  getOutput?: (state: RowState) => Promise<void>;
  /** The model that gives the outputs, if that is known. */
  model?: Model | undefined;
  /** Whether the work for an output goes on when its worker dies, so that none of its calls is lost. */
  outlivesWorker?: boolean;
  /** How old a cached reply may be, in milliseconds. Absent when the cache is off. */
  cacheMaxAge?: number | undefined;
  /** Whether a judge keeps the score that came with the row, if it would ask the same. */
  keepsScores?: boolean;
  /** Present when a row's text may be erased at any moment, also while a judge reads it. */
  isForgotten?: (row: Row) => Promise<boolean>;
}

/** What all rows of one activity share. */
export interface RowScope extends RunScope {
  origin: RowOrigin;
  holder: Holder;
  scorers: Map<string, Scorer>;
  judge: ReturnType<typeof rowJudge>;
  metrics: RowMetrics;
}

/** A claimed row with its stored results, which `commit` keeps up to date. */
export class RowState {
  readonly row: Row;
  readonly slots: Slots;
  /** What its attempts have to tell the pass. */
  readonly notes: Pick<RowEnding, 'halt' | 'callMs' | 'wasThrottled'> = {};
  /** Whether a late reply from an earlier holder may still fill one of its slots. */
  private isContended;

  constructor(
    readonly scope: RowScope,
    readonly claim: Claim,
  ) {
    this.row = renderedRow(claim.row, scope.run.spec);
    this.slots = claim.slots;
    this.isContended = claim.deaths > 0;
  }

  get signal(): AbortSignal {
    return this.claim.controller.signal;
  }

  /** The slots that this pass can work on now: the task's, or once that is done, the scorers'. */
  dueSlots(): string[] {
    const { origin, scorers, run } = this.scope;
    const tasks = origin.getOutput === undefined ? [] : [TASK_SLOT];
    const slots = this.slots.get(TASK_SLOT)?.state === 'done' ? [...scorers.keys()] : tasks;
    return slots.filter((slot) => needsWork(this.slots.get(slot), run.pass));
  }

  /** Whether {@link mayPay} is true with no need to ask the store. */
  mayPayAtOnce(slot: string): boolean {
    const { holder, run } = this.scope;
    return !this.isContended && holder.isGood(this.claim) && needsWork(this.slots.get(slot), run.pass);
  }

  /** Comes before every paid call: a task, a checkpoint or a scorer. It tells whether the slot is this attempt's to do. */
  async mayPay(slot: string): Promise<boolean> {
    const { holder, run } = this.scope;
    if (this.isContended) await this.readSlots();
    return (await holder.makeGood(this.claim)) && needsWork(this.slots.get(slot), run.pass);
  }

  /** Checkpoints a result, and gives the one that stands: an earlier success wins. */
  async commit(result: Result): Promise<Result> {
    const { holder, metrics, run, store } = this.scope;
    const stored = this.mayBeForgotten ? { ...result, payload: await this.storable(result.payload) } : result;
    const write = new ResultWrite(run.ref, this.row.index, stored);
    await holder.commit(write);
    const standing = write.hasWon ? toResult(write.row) : await patiently(() => store.results.standing(write));
    this.slots.set(standing.slot, standing);
    this.isContended ||= !write.hasWon;
    metrics.countSpending(result);
    return standing;
  }

  /**
   * Checkpoints a score with no wait, so that the row's last scores share a commit with its release. The row makes no
   * further call until they are stored.
   */
  commitScore(result: Result): Promise<unknown> | undefined {
    if (this.isContended || this.mayBeForgotten) return this.commit(result);
    const { holder, metrics, run } = this.scope;
    this.claim.unsaved.add(holder.commit(new ResultWrite(run.ref, this.row.index, result)));
    this.slots.set(result.slot, result);
    metrics.countSpending(result);
    return undefined;
  }

  get mayBeForgotten(): boolean {
    return this.row.forgotten === true || this.scope.origin.isForgotten !== undefined;
  }

  async isForgotten(): Promise<boolean> {
    const { isForgotten } = this.scope.origin;
    return this.row.forgotten ?? (isForgotten !== undefined && this.patiently(() => isForgotten(this.row)));
  }

  /** The payload as the store may have it. */
  async storable<Payload extends Partial<ResultPayload>>(payload: Payload) {
    return (await this.isForgotten()) ? payloadWithoutText(payload) : payload;
  }

  patiently<Value>(query: () => Promise<Value>): Promise<Value> {
    return patiently(query, this.signal);
  }

  private async readSlots(): Promise<void> {
    const { store, run } = this.scope;
    const { index } = this.row;
    const stored = await this.patiently(() => store.results.read(run.ref, { from: index, to: index + 1 }));
    for (const result of stored.get(index)?.values() ?? [])
      if (needsWork(this.slots.get(result.slot), run.pass)) this.slots.set(result.slot, result);
  }
}
