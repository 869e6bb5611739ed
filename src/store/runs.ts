import { type Selectable, sql, type UpdateObject } from 'kysely';
import { evalsError } from '../errors/errors';
import { isLoaded, NO_ROWS, type RunRecord, type RunSpec } from '../runs/run';
import type { BaselineOutcome } from '../runs/verdict';
import { isWindowRun, type TimeRange, type WindowRun } from '../runs/window';
import { withFirstIds } from '../steps/comparison';
import type { RunFailure, RunStatus, RunSummary } from '../steps/summary';
import type { Database } from './database';
import { NOTE_OWNERS } from './notes';
import type { Tables } from './tables';

const PAGE = 200;
/** Of each list of row ids in a comparison. Listing runs reads them all. */
const MAX_STORED_IDS = 1000;

/** A baseline's outcome lies inside the summary, so that whatever replaces or clears the one does so to the other. */
type StoredSummary = RunSummary & { baseline?: BaselineOutcome };

export class RunStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Replaces a record that has no rows. Gives the run that stands: when two loads race, the first one's. */
  async create({ id, ref, total, spec }: Pick<RunRecord, 'id' | 'ref' | 'total' | 'spec'>): Promise<RunRecord> {
    const now = Date.now();
    const values = {
      ref,
      key: spec.config.key,
      status: 'running',
      total,
      spec: JSON.stringify(spec),
      failure: null,
      summary: null,
      oldest_text_ms: 0,
      updated_ms: now,
    };
    await this.db
      .insertInto('runs')
      .values({ namespace: this.namespace, id, pass: 0, created_ms: now, ...values })
      .onConflict((conflict) =>
        conflict.columns(['namespace', 'id']).doUpdateSet(values).where('runs.ref', '=', NO_ROWS),
      )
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

  /** A monitor's runs, by the end of their windows and the latest first. With a range, those that end in (from, to]. */
  async *windows(key: string, { from, to }: Partial<TimeRange> = {}): AsyncIterable<WindowRun> {
    let all = this.select().where('key', '=', key).where('window_end', 'is not', null);
    if (from !== undefined) all = all.where('window_end', '>', new Date(from).toISOString());
    if (to !== undefined) all = all.where('window_end', '<=', new Date(to).toISOString());
    const ordered = all.orderBy('window_end', 'desc').orderBy('id', 'desc').limit(PAGE);
    for (let query = ordered; ;) {
      const rows = await query.execute();
      yield* rows.map(toRecord).filter(isWindowRun);
      const last = rows[PAGE - 1];
      if (last === undefined) return;
      query = ordered.where(sql<boolean>`(window_end, id) < (${last.window_end}, ${last.id})`);
    }
  }

  /**
   * A monitor's runs whose windows end after `from`. Of those that a schedule started, which are many, it leaves out
   * the ones that end after `scheduledUntil`.
   */
  async windowsAfter(key: string, from: number, scheduledUntil: number): Promise<WindowRun[]> {
    const rows = await this.select()
      .where('key', '=', key)
      .where('window_end', '>', new Date(from).toISOString())
      .where((row) =>
        row('window_end', '<=', new Date(scheduledUntil).toISOString()).or('id', 'not like', '%-____-__-__T__:__:__Z'),
      )
      .orderBy('window_end')
      .execute();
    return rows.map(toRecord).filter(isWindowRun);
  }

  /** The runs under a monitor's key that are not its own, such as rescores. */
  async withoutWindow(key: string): Promise<RunRecord[]> {
    return (await this.select().where('key', '=', key).where('window_end', 'is', null).execute()).map(toRecord);
  }

  /** Whether the key is, or was, a monitor's. */
  async hasWindows(key: string): Promise<boolean> {
    return (
      (await this.select().where('key', '=', key).where('window_end', 'is not', null).limit(1).execute()).length > 0
    );
  }

  async running(): Promise<RunRecord[]> {
    return (await this.select().where('status', '=', 'running').execute()).map(toRecord);
  }

  /** The ids of a key's runs that may hold text from before that trace time, the earliest window first. */
  async withTextBefore(key: string, time: number): Promise<string[]> {
    const rows = await this.select()
      .clearSelect()
      .select('id')
      .where('key', '=', key)
      .where('oldest_text_ms', '<', time)
      .orderBy('window_end')
      .execute();
    return rows.map(({ id }) => id);
  }

  /** Does nothing if another pass has begun since `run` was read. The run does not count as changed by it. */
  async setOldestText({ id, updatedAt }: RunRecord, time: number): Promise<void> {
    await this.db
      .updateTable('runs')
      .set({ oldest_text_ms: time })
      .where((row) => row.and({ namespace: this.namespace, id, updated_ms: updatedAt }))
      .execute();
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
      oldest_text_ms: 0,
    }).execute();
  }

  /** One Temporal execution opens one pass, however often it asks. */
  async openPass(id: string, execution: string): Promise<RunRecord> {
    const { summary } = await this.get(id);
    const withoutBaseline = jsonOrNull(summary);
    await this.update(id, {
      pass: sql`pass + 1`,
      execution,
      status: 'running',
      failure: null,
      summary: withoutBaseline,
    })
      .where('execution', 'is distinct from', execution)
      .execute();
    return this.get(id);
  }

  async setEvaluationVersion(id: string, version: number): Promise<void> {
    await this.update(id, { evaluation_version: version }).execute();
  }

  async setSpec({ id, pass }: RunRecord, spec: RunSpec): Promise<void> {
    await this.update(id, { spec: JSON.stringify(spec) })
      .where('pass', '=', pass)
      .execute();
  }

  async setTarget(id: string, target: string): Promise<void> {
    await this.update(id, { target }).execute();
  }

  async setSummary(id: string, summary: RunSummary): Promise<void> {
    await this.update(id, { summary: JSON.stringify(summary) }).execute();
  }

  /** Adds to the verdict of a completed run, unless another pass has begun since `run` was read. */
  async setBaseline({ id, pass, summary }: RunRecord, baseline: BaselineOutcome): Promise<void> {
    await this.update(id, { summary: storedSummary({ summary, baseline }) })
      .where((row) => row.and({ pass, status: 'completed' }))
      .execute();
  }

  /** Records why a later pass could not begin. The run stays as it ended. */
  async setFailure(id: string, failure: RunFailure): Promise<void> {
    await this.update(id, { failure: JSON.stringify(failure) }).execute();
  }

  /**
   * A summary from before it closed is dropped, as it would be taken for the last.
   *
   * @param ifUnchangedSince Leaves the run alone if anything has touched it after this `updatedAt`.
   */
  async close(
    id: string,
    { status, failure, ...results }: Pick<RunRecord, 'status' | 'failure' | 'summary' | 'baseline'>,
    ifUnchangedSince?: number,
  ): Promise<void> {
    const update = this.update(id, { status, failure: jsonOrNull(failure), summary: storedSummary(results) });
    await (ifUnchangedSince === undefined ? update : update.where('updated_ms', '=', ifUnchangedSince)).execute();
  }

  /** Deletes the record with its notes, and leaves its rows as a draft. Gives false if it has changed since it was read. */
  delete(run: RunRecord): Promise<boolean> {
    const { namespace } = this;
    const { id, ref, spec, updatedAt } = run;
    return this.db.transaction().execute(async (transaction) => {
      const { numDeletedRows } = await transaction
        .deleteFrom('runs')
        .where((row) => row.and({ namespace, id, status: run.status, updated_ms: updatedAt }))
        .executeTakeFirstOrThrow();
      if (numDeletedRows === 0n) return false;

      const draft = transaction.insertInto('drafts').values({ namespace, run_id: id, ref });
      if (isLoaded(run)) await draft.onConflict((conflict) => conflict.doNothing()).execute();
      for (const notes of [
        { owner: NOTE_OWNERS.backend(id) },
        { owner: NOTE_OWNERS.baselineUses, name: id },
        { owner: NOTE_OWNERS.stepErrors, name: spec.workflowId },
      ]) {
        await transaction
          .deleteFrom('notes')
          .where((row) => row.and({ namespace, ...notes }))
          .execute();
      }
      return true;
    });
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

const jsonOrNull = (value: object | undefined): string | null => (value === undefined ? null : JSON.stringify(value));

function storedSummary({ summary, baseline }: Pick<RunRecord, 'summary' | 'baseline'>): string | null {
  const comparison = baseline?.comparison && withFirstIds(baseline.comparison, MAX_STORED_IDS);
  return jsonOrNull(summary && { ...summary, baseline: baseline && { ...baseline, comparison } });
}

function toRecord(row: Selectable<Tables['runs']>): RunRecord {
  const stored = row.summary === null ? undefined : (JSON.parse(row.summary) as StoredSummary);
  const baseline = stored?.baseline;
  delete stored?.baseline;
  const spec = JSON.parse(row.spec) as RunSpec;
  return {
    id: row.id,
    ref: row.ref,
    key: row.key,
    status: row.status as RunStatus,
    pass: row.pass,
    total: row.total,
    target: row.target ?? undefined,
    evaluationVersion: row.evaluation_version ?? undefined,
    spec,
    failure: row.failure === null ? undefined : (JSON.parse(row.failure) as RunFailure),
    summary: stored,
    baseline,
    execution: row.execution ?? undefined,
    createdAt: row.created_ms,
    updatedAt: row.updated_ms,
  };
}
