import { sql, type UpdateObject } from 'kysely';
import { evalsError } from '../common/errors';
import type { RunRecord, RunSpec } from '../runs/run';
import type { RunFailure, RunStatus, RunSummary } from '../steps/summary';
import type { Database } from './database';
import type { Tables } from './tables';

const PAGE = 200;

export class RunStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Gives the run that stands: when two loads race, the first one's. */
  async create({ id, ref, total, spec }: Pick<RunRecord, 'id' | 'ref' | 'total' | 'spec'>): Promise<RunRecord> {
    const now = Date.now();
    await this.db
      .insertInto('runs')
      .values({
        namespace: this.namespace,
        id,
        ref,
        key: spec.config.key,
        status: 'running',
        pass: 0,
        total,
        spec: JSON.stringify(spec),
        created_ms: now,
        updated_ms: now,
      })
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    return this.get(id);
  }

  async find(id: string): Promise<RunRecord | undefined> {
    const row = await this.select().where('id', '=', id).executeTakeFirst();
    return row && toRecord(row);
  }

  async get(id: string): Promise<RunRecord> {
    const run = await this.find(id);
    if (run !== undefined) return run;
    throw evalsError('RunNotFound', `There is no run "${id}" in namespace "${this.namespace}" of this store.`);
  }

  /** Newest first. */
  async *list({ key }: { key?: string } = {}): AsyncIterable<RunRecord> {
    const all = key === undefined ? this.select() : this.select().where('key', '=', key);
    const ordered = all.orderBy('created_ms', 'desc').orderBy('id', 'desc').limit(PAGE);
    for (let query = ordered; ;) {
      const rows = await query.execute();
      yield* rows.map(toRecord);
      const last = rows[PAGE - 1];
      if (last === undefined) return;
      query = ordered.where(sql<boolean>`(created_ms, id) < (${last.created_ms}, ${last.id})`);
    }
  }

  /** Each key that has runs, the most recently run first. */
  async keys(): Promise<{ key: string; runs: number }[]> {
    return this.db
      .selectFrom('runs')
      .select((row) => ['key', row.fn.countAll<number>().as('runs')])
      .where('namespace', '=', this.namespace)
      .groupBy('key')
      .orderBy((row) => row.fn.max('created_ms'), 'desc')
      .execute();
  }

  async reopen(id: string, { spec, total }: Pick<RunRecord, 'spec' | 'total'>): Promise<void> {
    const previous = await this.get(id);
    const died = previous.pass > 0 && (previous.status === 'running' || previous.failure?.type === 'Interrupted');
    const dyingSincePass = died ? (previous.spec.dyingSincePass ?? previous.pass) : undefined;
    await this.update(id, {
      status: 'running',
      total,
      spec: JSON.stringify({ ...spec, dyingSincePass }),
      failure: null,
      summary: null,
    }).execute();
  }

  /** One Temporal execution opens one pass, however often it asks. */
  async openPass(id: string, execution: string): Promise<RunRecord> {
    await this.update(id, { pass: sql`pass + 1`, execution, status: 'running', failure: null })
      .where('execution', 'is distinct from', execution)
      .execute();
    return this.get(id);
  }

  async setEvaluationVersion(id: string, version: number): Promise<void> {
    await this.update(id, { evaluation_version: version }).execute();
  }

  async setTarget(id: string, target: string): Promise<void> {
    await this.update(id, { target }).execute();
  }

  async setSummary(id: string, summary: RunSummary): Promise<void> {
    await this.update(id, { summary: JSON.stringify(summary) }).execute();
  }

  /** @param ifUnchangedSince Leaves the run alone if anything has touched it after this `updatedAt`. */
  async close(id: string, status: RunStatus, failure?: RunFailure, ifUnchangedSince?: number): Promise<void> {
    const update = this.update(id, { status, failure: failure === undefined ? null : JSON.stringify(failure) });
    await (ifUnchangedSince === undefined ? update : update.where('updated_ms', '=', ifUnchangedSince)).execute();
  }

  private select() {
    return this.db.selectFrom('runs').selectAll().where('namespace', '=', this.namespace);
  }

  private update(id: string, values: UpdateObject<Tables, 'runs'>) {
    return this.db
      .updateTable('runs')
      .set({ ...values, updated_ms: Date.now() })
      .where('namespace', '=', this.namespace)
      .where('id', '=', id);
  }
}

function toRecord(row: Tables['runs']): RunRecord {
  return {
    id: row.id,
    ref: row.ref,
    key: row.key,
    status: row.status as RunStatus,
    pass: row.pass,
    total: row.total,
    target: row.target ?? undefined,
    evaluationVersion: row.evaluation_version ?? undefined,
    spec: JSON.parse(row.spec) as RunSpec,
    failure: row.failure === null ? undefined : (JSON.parse(row.failure) as RunFailure),
    summary: row.summary === null ? undefined : (JSON.parse(row.summary) as RunSummary),
    createdAt: row.created_ms,
    updatedAt: row.updated_ms,
  };
}
