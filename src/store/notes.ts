import type { Json } from '../text/json';
import type { Database } from './database';

/** The owners of the notes that are deleted with a run. */
export const NOTE_OWNERS = {
  stepErrors: 'step-errors',
  baselineUses: 'baseline-uses',
  backend: (runId: string) => `backend:${runId}`,
};

/** Small named values that belong to one owner, such as a run or a monitor. */
export class Notes<Value = Json> {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
    private readonly owner: string,
  ) {}

  async get(name: string): Promise<Value | undefined> {
    const note = await this.db
      .selectFrom('notes')
      .select('value')
      .where((row) => row.and(this.key(name)))
      .executeTakeFirst();
    return note && (JSON.parse(note.value) as Value);
  }

  /** By name. */
  async all(): Promise<Map<string, Value>> {
    const notes = await this.db
      .selectFrom('notes')
      .select(['name', 'value'])
      .where((row) => row.and({ namespace: this.namespace, owner: this.owner }))
      .execute();
    return new Map(notes.map(({ name, value }) => [name, JSON.parse(value) as Value]));
  }

  async set(name: string, value: Value): Promise<void> {
    await this.put(name, value, 'excluded.value');
  }

  /** Keeps a value that is already there, and gives the one that stands. */
  claim(name: string, value: Value): Promise<Value> {
    return this.put(name, value, 'notes.value');
  }

  /** Changes a value with no write lost: `change` is called again if another writer came first. Gives the new value. */
  async update(name: string, change: (value: Value | undefined) => Value): Promise<Value> {
    for (;;) {
      const before = await this.get(name);
      const after = change(before);
      const [was, is] = [JSON.stringify(before ?? null), JSON.stringify(after)];
      if (is === was) return after;
      const written = await this.db
        .insertInto('notes')
        .values({ ...this.key(name), value: is })
        .onConflict((conflict) =>
          conflict.columns(['namespace', 'owner', 'name']).doUpdateSet({ value: is }).where('notes.value', '=', was),
        )
        .returning('name')
        .executeTakeFirst();
      if (written !== undefined) return after;
    }
  }

  async delete(name: string): Promise<void> {
    await this.db
      .deleteFrom('notes')
      .where((row) => row.and(this.key(name)))
      .execute();
  }

  private async put(name: string, value: Value, winner: 'excluded.value' | 'notes.value'): Promise<Value> {
    const note = await this.db
      .insertInto('notes')
      .values({ ...this.key(name), value: JSON.stringify(value) })
      .onConflict((conflict) =>
        conflict.columns(['namespace', 'owner', 'name']).doUpdateSet((row) => ({ value: row.ref(winner) })),
      )
      .returning('value')
      .executeTakeFirstOrThrow();
    return JSON.parse(note.value) as Value;
  }

  private key(name: string) {
    return { namespace: this.namespace, owner: this.owner, name };
  }
}
