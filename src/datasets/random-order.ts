import { createHash, randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Row } from './row';

const ROWS_PER_TURN = 1000;

/** Follows from the id alone, so that a row keeps its place among the others when the dataset is sorted or grows. */
const placeOf = (id: string): number => createHash('sha256').update(`order:${id}`).digest().readUIntBE(0, 6);

/**
 * Gives the first `count` rows of the fixed random order, numbered afresh. The rows wait in a file, since a dataset may
 * be larger than memory, and may be a stream that can be read only once.
 */
export async function* inRandomOrder(rows: AsyncIterable<Row>, count = Infinity): AsyncIterable<Row> {
  const path = join(tmpdir(), `temporal-evals-rows-${randomUUID()}`);
  const file = openSync(path, 'wx+', 0o600);
  try {
    // With no name, it goes with the process, however that ends.
    unlinkSync(path);
    const spooled: { place: number; start: number; size: number }[] = [];
    let end = 0;
    for await (const row of rows) {
      const bytes = Buffer.from(JSON.stringify(row));
      writeFileSync(file, bytes);
      spooled.push({ place: placeOf(row.id), start: end, size: bytes.length });
      end += bytes.length;
    }
    spooled.sort((a, b) => a.place - b.place);
    for (const [index, { start, size }] of spooled.slice(0, count).entries()) {
      const bytes = Buffer.allocUnsafe(size);
      readSync(file, bytes, 0, size, start);
      yield { ...(JSON.parse(bytes.toString()) as Row), index };
      if (index % ROWS_PER_TURN === 0) await setImmediate();
    }
  } finally {
    closeSync(file);
  }
}
