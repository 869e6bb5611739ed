import { asText } from '../common/json';
import type { Comparison } from '../steps/comparison';
import type { RowChange } from './compare-sheets';
import type { ComparableRun } from './score-sheet';
import { clip, outputText, plural } from '../report/wording';

const MAX_ROWS_EACH_WAY = 200;
const MAX_TEXT = 4000;

/** A change with its row's text. */
export interface ChangedRow extends RowChange {
  input: string;
  expected?: string;
  base: string;
  candidate: string;
  /** Why each scorer gave the candidate its score, by name. */
  reasons: Map<string, string>;
}

/** Reads the rows that flipped. Scores can also drift without crossing a threshold: then it takes those that moved most. */
export async function readChangedRows(
  changes: RowChange[],
  base: ComparableRun,
  candidate: ComparableRun,
): Promise<ChangedRow[]> {
  const chosen = [true, false].flatMap((worse) => {
    const thatWay = changes.filter((change) => change.worse === worse);
    const flips = thatWay.filter(({ flipped }) => flipped);
    return (flips.length > 0 ? flips : thatWay).slice(0, MAX_ROWS_EACH_WAY);
  });
  const byId = new Map<string, ChangedRow>(
    chosen.map((change) => [change.id, { ...change, input: '', base: '', candidate: '', reasons: new Map() }]),
  );
  for (const [side, run] of [
    ['base', base],
    ['candidate', candidate],
  ] as const) {
    let left = byId.size;
    for await (const row of left === 0 ? [] : run.rows()) {
      const changed = byId.get(row.id);
      if (changed === undefined) continue;
      changed[side] = clip(outputText(row), MAX_TEXT);
      changed.input = clip(asText(row.input), MAX_TEXT);
      changed.expected = row.expectedOutput === undefined ? undefined : clip(asText(row.expectedOutput), MAX_TEXT);
      if (side === 'candidate')
        for (const { name, error, reason } of row.scores)
          changed.reasons.set(name, clip(error ?? reason ?? '', MAX_TEXT));
      if (--left === 0) break;
    }
  }
  return [...byId.values()];
}

export interface ChangeGroup {
  title: string;
  worse: boolean;
  rows: ChangedRow[];
  /** Of the rows that flipped beyond `rows`. */
  otherIds: string[];
}

/** The rows that got worse and those that got better, with at most `most` of each in detail. */
export function changeGroups({ flipped }: Comparison, changes: ChangedRow[], most = Infinity): ChangeGroup[] {
  return [true, false].flatMap((worse) => {
    const ids = worse ? flipped.worseIds : flipped.betterIds;
    const rows = changes.filter((change) => change.worse === worse).slice(0, most);
    if (ids.length + rows.length === 0) return [];
    const title =
      ids.length > 0
        ? `${plural(ids.length, 'row')} flipped to ${worse ? 'failing' : 'passing'}`
        : `Largest ${worse ? 'falls' : 'rises'}, none across a threshold`;
    return [{ title, worse, rows, otherIds: ids.slice(rows.length) }];
  });
}
