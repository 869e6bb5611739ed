import { sql } from 'kysely';
import type { Row } from '../datasets/row';
import type { Range } from '../steps/contracts';
import type { Database } from './database';
import { HEAD_PAGE, pages } from './pages';

/** A stored row is JSON that begins with its id, and nearly every id ends within this many characters. */
const START_CHARS = 100;
const LEADING_ID = /^\{"id":("(?:[^"\\]|\\.)*")/;

/** Reads the ids of a snapshot's rows without their data, which can be large. */
export class RowIdStore {
  constructor(private readonly db: Database) {}

  async read(ref: string, { from, to }: Range): Promise<string[]> {
    const rows = this.db.selectFrom('run_rows').where('ref', '=', ref);
    const starts = await rows
      .select(['idx', sql<string>`substr(data, 1, ${sql.lit(START_CHARS)})`.as('start')])
      .where('idx', '>=', from)
      .where('idx', '<', to)
      .orderBy('idx')
      .execute();
    const readWhole = async (index: number): Promise<Row> =>
      JSON.parse((await rows.select('data').where('idx', '=', index).executeTakeFirstOrThrow()).data) as Row;

    const ids: string[] = [];
    for (const { idx, start } of starts) {
      const id = LEADING_ID.exec(start)?.[1];
      ids.push(id === undefined ? (await readWhole(idx)).id : (JSON.parse(id) as string));
    }
    return ids;
  }

  async *stream(ref: string, total: number): AsyncIterable<{ id: string }> {
    for (const page of pages({ from: 0, to: total }, HEAD_PAGE))
      yield* (await this.read(ref, page)).map((id) => ({ id }));
  }
}
