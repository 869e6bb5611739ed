import { sql } from 'kysely';
import type { Row } from '../datasets/row';
import type { Range } from '../steps/contracts';
import type { Database } from './database';
import { HEAD_PAGE, pages } from './pages';

/** A stored row is JSON that begins with its id, and nearly every id ends well within this many characters. */
const START_CHARS = 120;
/** With the name of the next field, which in an erased row is its mark. */
const LEADING_ID = /^\{"id":("(?:[^"\\]|\\.)*"),"(\w+)"/;

type MarkedId = Pick<Row, 'id' | 'forgotten'>;

/** Reads the ids of a snapshot's rows without their data, which can be large. */
export class RowIdStore {
  constructor(private readonly db: Database) {}

  async read(ref: string, range: Range): Promise<string[]> {
    return (await this.readMarked(ref, range)).map(({ id }) => id);
  }

  /** With whether each row's text has been erased. */
  async readMarked(ref: string, { from, to }: Range): Promise<MarkedId[]> {
    const rows = this.db.selectFrom('run_rows').where('ref', '=', ref);
    const starts = await rows
      .select(['idx', sql<string>`substr(data, 1, ${sql.lit(START_CHARS)})`.as('start')])
      .where('idx', '>=', from)
      .where('idx', '<', to)
      .orderBy('idx')
      .execute();
    const readWhole = async (index: number): Promise<Row> =>
      JSON.parse((await rows.select('data').where('idx', '=', index).executeTakeFirstOrThrow()).data) as Row;

    const ids: MarkedId[] = [];
    for (const { idx, start } of starts) {
      const [, json, nextField] = LEADING_ID.exec(start) ?? [];
      const { id, forgotten } =
        json === undefined
          ? await readWhole(idx)
          : { id: JSON.parse(json) as string, forgotten: nextField === 'forgotten' || undefined };
      ids.push({ id, forgotten });
    }
    return ids;
  }

  async *stream(ref: string, total: number): AsyncIterable<MarkedId> {
    for (const page of pages({ from: 0, to: total }, HEAD_PAGE)) yield* await this.readMarked(ref, page);
  }
}
