import { hash } from 'node:crypto';
import { NumberList } from '../stats/number-list';

/** 52 bits, which a number holds exactly. */
const fingerprintOf = (id: string): number => parseInt(hash('sha256', id).slice(0, 13), 16);

/** Finds a repeated id with 8 bytes a row, where a set of the ids would take ten times that. */
export class RepeatedIds {
  private readonly fingerprints = new NumberList();

  add(id: string): void {
    this.fingerprints.push(fingerprintOf(id));
  }

  /** @param rows Those that were added. They are read only if two fingerprints are equal, which chance may explain. */
  async findIn<Row extends { id: string }>(rows: AsyncIterable<Row>): Promise<Row | undefined> {
    const sorted = this.fingerprints.values.sort();
    const suspects = new Set<number>();
    for (const [position, fingerprint] of sorted.entries())
      if (fingerprint === sorted[position + 1]) suspects.add(fingerprint);
    if (suspects.size === 0) return undefined;

    const seen = new Set<string>();
    for await (const row of rows) {
      if (seen.has(row.id)) return row;
      if (suspects.has(fingerprintOf(row.id))) seen.add(row.id);
    }
    return undefined;
  }
}
