import type { Insertable } from 'kysely';
import { hashJson } from '../common/json';
import { redactOutput } from '../common/secrets';
import { type Annotation, type AnnotationKey, rowKey } from '../runs/annotation';
import type { Database } from './database';
import { pages } from './pages';
import type { Tables } from './tables';

/** Keeps a statement within both databases' limits on parameters. */
const WRITE_PAGE = 500;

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

  /** Changes whenever the key's annotations do. */
  async revision(key: string): Promise<string> {
    const { count, latest } = await this.db
      .selectFrom('annotations')
      .select((row) => [row.fn.countAll<number>().as('count'), row.fn.max<number | null>('updated_ms').as('latest')])
      .where((row) => row.and({ namespace: this.namespace, key }))
      .executeTakeFirstOrThrow();
    return `${count}-${latest ?? 0}`;
  }

  private async write(key: string, annotations: Annotation[], winner: 'excluded' | 'annotations'): Promise<void> {
    // PostgreSQL refuses a statement that writes one row twice.
    const distinct = [...new Map(annotations.map((annotation) => [idOf(annotation), annotation]))];
    if (distinct.length === 0) return;
    await this.db.transaction().execute(async (transaction) => {
      for (const { from, to } of pages({ from: 0, to: distinct.length }, WRITE_PAGE)) {
        await transaction
          .insertInto('annotations')
          .values(distinct.slice(from, to).map(([id, annotation]) => this.toRow(key, id, annotation)))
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
      note: note === undefined ? null : redactOutput(JSON.stringify(note)),
      data: JSON.stringify(data),
      updated_ms: Date.now(),
    };
  }
}
