import type { ExpressionBuilder, Insertable } from 'kysely';
import { hashJson } from '../common/json';
import { redactData } from '../common/secrets';
import { type Annotation, type AnnotationKey, rowKey } from '../runs/annotation';
import type { Database } from './database';
import { chunks } from './pages';
import type { Tables } from './tables';

const idOf = (key: AnnotationKey): string => hashJson([key.scorer, rowKey(key), key.contentHash, key.author]);

/** People's annotations, by the key of an evaluation or a monitor. They outlive its runs. */
export class AnnotationStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Of every scorer and row, unless `rowId` names one row. */
  async list(key: string, rowId?: string): Promise<Annotation[]> {
    const rows = await this.db
      .selectFrom('annotations')
      .select(['data', 'note'])
      .where((row) => row.and({ namespace: this.namespace, key, row_id: rowId }))
      .orderBy('id')
      .execute();
    return rows.map(({ data, note }) => ({
      ...(JSON.parse(data) as Annotation),
      ...(note !== null && { note: JSON.parse(note) as string }),
    }));
  }

  /** Stores all of them or none. Each replaces its author's earlier one. */
  put(key: string, annotations: Annotation[]): Promise<void> {
    return this.write(key, annotations, 'excluded');
  }

  /** Like {@link put}, but what the store has already stands. */
  adopt(key: string, annotations: Annotation[]): Promise<void> {
    return this.write(key, annotations, 'annotations');
  }

  async delete(key: string, annotation: AnnotationKey): Promise<void> {
    await this.db
      .deleteFrom('annotations')
      .where((row) => row.and({ namespace: this.namespace, key, id: idOf(annotation) }))
      .execute();
  }

  async keys(): Promise<string[]> {
    const rows = await this.db
      .selectFrom('annotations')
      .select('key')
      .distinct()
      .where('namespace', '=', this.namespace)
      .execute();
    return rows.map(({ key }) => key);
  }

  async countNotes(key: string, rowIds: string[]): Promise<number> {
    let count = 0;
    for (const ids of chunks(rowIds)) {
      const notes = this.db.selectFrom('annotations').select('id').where(this.hasNote(key));
      count += (await notes.where('row_id', 'in', ids).execute()).length;
    }
    return count;
  }

  /** The verdicts stay. Gives the number of notes. */
  async eraseNotes(key: string, rowIds: string[]): Promise<number> {
    let count = 0;
    for (const ids of chunks(rowIds))
      count += Number((await this.eraser(key).where('row_id', 'in', ids).executeTakeFirstOrThrow()).numUpdatedRows);
    return count;
  }

  async eraseNotesBefore(key: string, time: number): Promise<void> {
    await this.eraser(key).where('updated_ms', '<', time).execute();
  }

  /** Changes whenever the key's annotations do. */
  async revision(key: string): Promise<string> {
    const { count, latest } = await this.db
      .selectFrom('annotations')
      .select((row) => [row.fn.countAll<number>().as('count'), row.fn.max<number | null>('updated_ms').as('latest')])
      .where((row) => row.and({ namespace: this.namespace, key }))
      .executeTakeFirstOrThrow();
    return `${count}-${latest ?? 0}`;
  }

  private eraser(key: string) {
    return this.db.updateTable('annotations').set({ note: null, updated_ms: Date.now() }).where(this.hasNote(key));
  }

  private hasNote(key: string) {
    return (row: ExpressionBuilder<Tables, 'annotations'>) =>
      row.and({ namespace: this.namespace, key }).and('note', 'is not', null);
  }

  private async write(key: string, annotations: Annotation[], winner: 'excluded' | 'annotations'): Promise<void> {
    // PostgreSQL refuses a statement that writes one row twice.
    const distinct = [...new Map(annotations.map((annotation) => [idOf(annotation), annotation]))];
    if (distinct.length === 0) return;
    await this.db.transaction().execute(async (transaction) => {
      for (const page of chunks(distinct)) {
        await transaction
          .insertInto('annotations')
          .values(page.map(([id, annotation]) => this.toRow(key, id, annotation)))
          .onConflict((conflict) =>
            conflict.columns(['namespace', 'key', 'id']).doUpdateSet((row) => ({
              note: row.ref(`${winner}.note`),
              data: row.ref(`${winner}.data`),
              updated_ms: row.ref(`${winner}.updated_ms`),
            })),
          )
          .execute();
      }
    });
  }

  private toRow(key: string, id: string, { note, ...data }: Annotation): Insertable<Tables['annotations']> {
    return {
      namespace: this.namespace,
      key,
      id,
      row_id: data.id,
      note: note === undefined ? null : JSON.stringify(redactData(note)),
      data: JSON.stringify(data),
      updated_ms: Date.now(),
    };
  }
}
