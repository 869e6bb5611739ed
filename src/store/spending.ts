import { sql } from 'kysely';
import type { Charges } from '../runs/spending';
import type { Database } from './database';

const total = (column: string) => sql<number>`coalesce(sum(${sql.ref(column)}), 0)`;

/** The charges of all of a run's results. */
export function sumCharges(db: Database, ref: string): Promise<Charges> {
  return db
    .selectFrom('results')
    .select([
      sql<number | null>`sum(usd)`.as('usd'),
      total('saved_usd').as('savedUsd'),
      total('calls_made').as('made'),
      total('calls_reused').as('reused'),
      total('calls_unpriced').as('unpriced'),
      total('calls_unanswered').as('unanswered'),
    ])
    .where('ref', '=', ref)
    .executeTakeFirstOrThrow();
}
