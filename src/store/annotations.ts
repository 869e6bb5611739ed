import { randomUUID } from 'node:crypto';
import type { ExpressionBuilder, Insertable, Selectable } from 'kysely';
import { redactData } from '../errors/secrets';
import { type Annotation, type AnnotationKey, rowKey } from '../runs/annotation';
import { hashJson, type Json } from '../text/json';
import type { Database } from './database';
import { chunks } from './pages';
import type { Tables } from './tables';

const idOf = (key: AnnotationKey): string => hashJson([key.scorer, rowKey(key), key.contentHash, key.author]);

/** An annotation as one write left it. */
export interface Written {
  annotation: Annotation;
  writeId: string;
}

const toColumn = (value: Json | undefined): string | null =>
  value === undefined ? null : JSON.stringify(redactData(value));

const fromRow = ({ data, note, expected_output: answer }: Selectable<Tables['annotations']>): Annotation => ({
  ...(JSON.parse(data) as Annotation),
  ...(note !== null && { note: JSON.parse(note) as string }),
  ...(answer !== null && { expectedOutput: JSON.parse(answer) as Json }),
});

/** People's annotations, by the key of an evaluation or a monitor. They outlive its runs. */
export class AnnotationStore {
  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {}

  /** Of every scorer and row, unless `rowId` names one row. The latest come last. */
  async list(key: string, rowId?: string): Promise<Annotation[]> {
    const rows = await this.db
      .selectFrom('annotations')
      .selectAll()
      .where((row) => row.and({ namespace: this.namespace, key, row_id: rowId }))
      .orderBy('updated_ms')
      .orderBy('id')
      .execute();
    return rows.map(fromRow);
  }

  async find(key: string, annotation: AnnotationKey): Promise<Written | undefined> {
    const row = await this.db
      .selectFrom('annotations')
      .selectAll()
      .where((row) => row.and({ namespace: this.namespace, key, id: idOf(annotation) }))
      .executeTakeFirst();
    return row && { annotation: fromRow(row), writeId: row.write_id };
  }

  /** Stores all of them or none, and gives the id of the write. Each replaces its author's earlier one. */
  put(key: string, annotations: Annotation[]): Promise<string> {
    return this.write(key, annotations, 'excluded');
  }

  /** Like {@link put}, but what the store has already stands. */
  async adopt(key: string, annotations: Annotation[]): Promise<void> {
    await this.write(key, annotations, 'annotations');
  }

  /** Takes back one write, and restores what it replaced. Gives false, and changes nothing, after any later write. */
  async undo(key: string, annotation: AnnotationKey, writeId: string, replaced?: Written): Promise<boolean> {
    const own = { namespace: this.namespace, key, id: idOf(annotation), write_id: writeId };
    const change =
      replaced === undefined
        ? this.db
            .deleteFrom('annotations')
            .where((row) => row.and(own))
            .returning('id')
        : this.db
            .updateTable('annotations')
            .set(this.toRow(key, own.id, replaced))
            .where((row) => row.and(own))
            .returning('id');
    return (await change.execute()).length > 0;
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

  /** Corrected answers count as notes. The verdicts stay. Gives the number of annotations that had any. */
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
    const erased = { note: null, expected_output: null, write_id: randomUUID(), updated_ms: Date.now() };
    return this.db.updateTable('annotations').set(erased).where(this.hasNote(key));
  }

  private hasNote(key: string) {
    return (row: ExpressionBuilder<Tables, 'annotations'>) =>
      row
        .and({ namespace: this.namespace, key })
        .and(row('note', 'is not', null).or('expected_output', 'is not', null));
  }

  private async write(key: string, annotations: Annotation[], winner: 'excluded' | 'annotations'): Promise<string> {
    const writeId = randomUUID();
    // PostgreSQL refuses a statement that writes one row twice.
    const distinct = [...new Map(annotations.map((annotation) => [idOf(annotation), annotation]))];
    if (distinct.length === 0) return writeId;
    await this.db.transaction().execute(async (transaction) => {
      for (const page of chunks(distinct)) {
        await transaction
          .insertInto('annotations')
          .values(page.map(([id, annotation]) => this.toRow(key, id, { annotation, writeId })))
          .onConflict((conflict) =>
            conflict.columns(['namespace', 'key', 'id']).doUpdateSet((row) => ({
              note: row.ref(`${winner}.note`),
              expected_output: row.ref(`${winner}.expected_output`),
              write_id: row.ref(`${winner}.write_id`),
              data: row.ref(`${winner}.data`),
              updated_ms: row.ref(`${winner}.updated_ms`),
            })),
          )
          .execute();
      }
    });
    return writeId;
  }

  private toRow(key: string, id: string, { annotation, writeId }: Written): Insertable<Tables['annotations']> {
    const { note, expectedOutput, ...data } = annotation;
    return {
      namespace: this.namespace,
      key,
      id,
      row_id: data.id,
      note: toColumn(note),
      expected_output: toColumn(expectedOutput),
      write_id: writeId,
      data: JSON.stringify(data),
      updated_ms: Date.now(),
    };
  }
}
