import type { Range } from '../steps/contracts';
import type { Database } from './database';

export interface Delivery {
  index: number;
  /** The latest pass that had changed the row. */
  revision: number;
  hadError: boolean;
}

/** Marks which rows a backend's run, the `target`, has acknowledged. */
export class DeliveryStore {
  constructor(private readonly db: Database) {}

  /** The delivered revision, by row index. */
  async read(ref: string, target: string, { from, to }: Range): Promise<Map<number, number>> {
    const marks = await this.to(ref, target)
      .select(['idx', 'revision'])
      .where('idx', '>=', from)
      .where('idx', '<', to)
      .execute();
    return new Map(marks.map(({ idx, revision }) => [idx, revision]));
  }

  async anyError(ref: string, target: string): Promise<boolean> {
    return (await this.to(ref, target).select('idx').where('had_error', '=', 1).limit(1).execute()).length > 0;
  }

  async mark(ref: string, target: string, deliveries: Delivery[]): Promise<void> {
    if (deliveries.length === 0) return;
    await this.db
      .insertInto('deliveries')
      .values(
        deliveries.map(({ index, revision, hadError }) => ({
          ref,
          idx: index,
          target,
          revision,
          had_error: Number(hadError),
        })),
      )
      .onConflict((conflict) =>
        conflict.columns(['ref', 'idx']).doUpdateSet((row) => ({
          target: row.ref('excluded.target'),
          revision: row.ref('excluded.revision'),
          had_error: row.ref('excluded.had_error'),
        })),
      )
      .execute();
  }

  private to(ref: string, target: string) {
    return this.db.selectFrom('deliveries').where('ref', '=', ref).where('target', '=', target);
  }
}
