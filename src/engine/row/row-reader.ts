import { evalsError } from '../../common/errors';
import type { Row } from '../../datasets/row';
import { renderedRow } from '../../datasets/template';
import type { Result, Slots } from '../../runs/result';
import type { Range } from '../../steps/contracts';
import { FRESH_MS, type RowScope, RowState } from './row-state';

/** Reads a range's rows in order with their results, one page ahead. */
export class RowReader {
  private readonly pages;
  private pageEnd = 0;
  private rows = new Map<number, Row>();
  private results = new Map<number, Slots>();
  private readAt = 0;

  constructor(
    private readonly scope: RowScope,
    range: Range,
  ) {
    this.pages = scope.store.rows.pages(scope.run.ref, range);
  }

  /** @param isStale Whether another attempt in this process has just worked on the row. */
  async read(index: number, isStale: boolean): Promise<RowState> {
    const { store, run } = this.scope;
    if (index >= this.pageEnd) await this.turnPage();
    const row = this.rows.get(index);
    if (row === undefined)
      throw evalsError('InvalidInput', `Run "${run.id}" has ${run.total} rows, and none at index ${index}.`);

    if (isStale || Date.now() - this.readAt > FRESH_MS) {
      this.readAt = Date.now();
      this.results = await store.results.read(run.ref, { from: index, to: this.pageEnd });
    }
    const slots = this.results.get(index) ?? new Map<string, Result>();
    return new RowState(this.scope, renderedRow(row, run.spec), slots, this.readAt);
  }

  private async turnPage(): Promise<void> {
    const { store, run } = this.scope;
    const { value: page } = await this.pages.next();
    if (page === undefined) return;
    this.rows = new Map((await store.rows.read(run.ref, page)).map((row) => [row.index, row]));
    this.pageEnd = page.to;
    this.readAt = 0;
  }
}
