import { sql } from 'kysely';
import { configHash, type RunConfig } from '../runs/config';
import type { Database } from './database';

export class EvaluationStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Gives the evaluation's version. It is one statement, so runs that race keep one evaluation. */
  async reconcile(config: RunConfig): Promise<number> {
    const latest = { config_hash: configHash(config), config: JSON.stringify(config), updated_ms: Date.now() };
    const { version } = await this.db
      .insertInto('evaluations')
      .values({ namespace: this.namespace, key: config.key, version: 1, ...latest })
      .onConflict((conflict) =>
        conflict.columns(['namespace', 'key']).doUpdateSet({
          ...latest,
          version: sql`evaluations.version + case when evaluations.config_hash = excluded.config_hash then 0 else 1 end`,
        }),
      )
      .returning('version')
      .executeTakeFirstOrThrow();
    return version;
  }
}
