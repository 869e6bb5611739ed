import { sql } from 'kysely';
import { roundUsd } from '../runs/spending';
import type { Database } from './database';

/**
 * A run's dollars so far. Its results have the truth, but a budget is checked before each row, which cannot afford
 * their sum. So a run with a budget keeps a running total, which each pass begins by counting anew.
 */
export class SpendingStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Sums the results: what was paid, and what the reused calls once cost. */
  async sum(ref: string): Promise<{ usd: number; savedUsd: number }> {
    return this.db
      .selectFrom('results')
      .select([sql<number>`coalesce(sum(usd), 0)`.as('usd'), sql<number>`coalesce(sum(saved_usd), 0)`.as('savedUsd')])
      .where('ref', '=', ref)
      .executeTakeFirstOrThrow();
  }

  async recount({ id, ref }: { id: string; ref: string }): Promise<void> {
    const { usd } = await this.sum(ref);
    await this.update(id).set({ spent_usd: usd }).execute();
  }

  async add(runId: string, usd: number): Promise<void> {
    await this.update(runId)
      .set((run) => ({ spent_usd: run('spent_usd', '+', usd) }))
      .execute();
  }

  async runningTotal(runId: string): Promise<number> {
    const run = await this.db
      .selectFrom('runs')
      .select('spent_usd')
      .where((row) => row.and({ namespace: this.namespace, id: runId }))
      .executeTakeFirst();
    return roundUsd(run?.spent_usd ?? 0);
  }

  private update(runId: string) {
    return this.db.updateTable('runs').where((row) => row.and({ namespace: this.namespace, id: runId }));
  }
}
