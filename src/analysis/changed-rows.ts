import { asText } from '../common/json';
import { clip, plural } from '../common/text';
import { outputText, type RunReader } from '../runs/reader';
import type { NamedHead } from '../runs/row-head';
import type { Comparison } from '../steps/comparison';
import type { Column, Move } from './column';

const MAX_ROWS_EACH_WAY = 200;
const MAX_TEXT = 4000;

/** A row in which the value of a scorer moved. */
interface Change {
  id: string;
  baseIndex: number;
  candidateIndex: number;
  /** The size of its moves together. */
  size: number;
}

/** A row that differs between two runs, with its text. */
export interface ChangedRow extends Change {
  worse: boolean;
  moves: Move[];
  input: string;
  expected?: string;
  base: string;
  candidate: string;
  /** Why each scorer gave the candidate its score, by name. */
  reasons: Map<string, string>;
}

const largestFirst = (changes: Change[]): Change[] =>
  changes.sort((a, b) => b.size - a.size || a.candidateIndex - b.candidateIndex);

/** Collects every row that flipped, and of those that moved without crossing a threshold, the ones that moved most. */
export class Changes {
  private readonly flips = { worse: [] as Change[], better: [] as Change[] };
  private readonly drifts = { worse: [] as Change[], better: [] as Change[] };

  constructor(private readonly columns: Column[]) {}

  add(base: NamedHead, candidate: NamedHead): void {
    const moves = this.movesOf(base, candidate);
    if (moves.length === 0) return;
    const delta = moves.reduce((sum, move) => sum + move.delta, 0);
    const change = { id: base.id, baseIndex: base.index, candidateIndex: candidate.index, size: Math.abs(delta) };

    // A row that flipped both ways counts as worse.
    const flipped = (['worse', 'better'] as const).find((way) => moves.some((move) => move.flipped === way));
    if (flipped !== undefined) {
      this.flips[flipped].push(change);
      return;
    }
    const drifts = this.drifts[delta < 0 ? 'worse' : 'better'];
    if (drifts.push(change) > 2 * MAX_ROWS_EACH_WAY) largestFirst(drifts).splice(MAX_ROWS_EACH_WAY);
  }

  flipped(): Comparison['flipped'] {
    const idsOf = (changes: Change[]): string[] => largestFirst(changes).map(({ id }) => id);
    const { worse, better } = this.flips;
    return { worse: worse.length, better: better.length, worseIds: idsOf(worse), betterIds: idsOf(better) };
  }

  /** Reads the first rows that flipped each way or, where none did, those that moved most. */
  async read(base: RunReader, candidate: RunReader): Promise<ChangedRow[]> {
    const chosen = (['worse', 'better'] as const).flatMap((way) =>
      largestFirst(this.flips[way].length > 0 ? this.flips[way] : this.drifts[way])
        .slice(0, MAX_ROWS_EACH_WAY)
        .map((change) => ({ ...change, worse: way === 'worse' })),
    );
    const before = await readTexts(
      base,
      chosen.map(({ baseIndex }) => baseIndex),
    );
    const after = await readTexts(
      candidate,
      chosen.map(({ candidateIndex }) => candidateIndex),
    );
    return chosen.flatMap((change) => {
      const [was, is] = [before.get(change.id), after.get(change.id)];
      if (was === undefined || is === undefined) return [];
      const { input, expected, reasons } = is;
      return {
        ...change,
        moves: this.movesOf(was, is),
        input,
        expected,
        reasons,
        base: was.output,
        candidate: is.output,
      };
    });
  }

  private movesOf(...rows: Parameters<Column['moveOf']>): Move[] {
    return this.columns.flatMap((column) => column.moveOf(...rows) ?? []);
  }
}

/** By id. Each text is cut as it is read, so that large rows are not all held at once. */
async function readTexts(run: RunReader, indexes: number[]) {
  const cut = (text: string): string => clip(text, MAX_TEXT);
  const entries = [];
  for await (const row of run.rowsAt(indexes)) {
    const texts = {
      input: cut(asText(row.input)),
      output: cut(outputText(row)),
      expected: row.expectedOutput === undefined ? undefined : cut(asText(row.expectedOutput)),
      reasons: new Map(row.scores.map(({ name, error, reason }) => [name, cut(error ?? reason ?? '')])),
      scores: row.scores.map(({ status, score }) => ({ status, score })),
    };
    entries.push([row.id, texts] as const);
  }
  return new Map(entries);
}

export interface ChangeGroup {
  title: string;
  worse: boolean;
  rows: ChangedRow[];
  /** Of the rows that flipped beyond `rows`: as many ids as are known, and their number. */
  otherIds: string[];
  others: number;
}

/** The rows that got worse and those that got better, with at most `most` of each in detail. */
export function changeGroups({ flipped }: Comparison, changes: ChangedRow[], most = Infinity): ChangeGroup[] {
  return [true, false].flatMap((worse) => {
    const [count, ids] = worse ? [flipped.worse, flipped.worseIds] : [flipped.better, flipped.betterIds];
    const rows = changes.filter((change) => change.worse === worse).slice(0, most);
    if (count + rows.length === 0) return [];
    const title =
      count > 0
        ? `${plural(count, 'row')} flipped to ${worse ? 'failing' : 'passing'}`
        : `Largest ${worse ? 'falls' : 'rises'}, none across a threshold`;
    return [{ title, worse, rows, otherIds: ids.slice(rows.length), others: Math.max(0, count - rows.length) }];
  });
}
