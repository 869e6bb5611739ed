import type { ScorerConfig } from '../runs/config';
import { outcomeOf } from '../runs/pairwise';
import { outputText, type RunReader } from '../runs/reader';
import type { NamedHead } from '../runs/row-head';
import type { RowResult } from '../runs/row-result';
import { readTrials, type TrialsOf } from '../runs/trials';
import { Images } from '../scorers/judge-images';
import { TIE } from '../scorers/types';
import type { Comparison } from '../steps/comparison';
import { asText, type Json } from '../text/json';
import { clip, plural } from '../text/text';
import type { Column, Move } from './column';
import { pairRows } from './pairing';
import { ImageRoom, type Picture } from './pictures';
import { clipAtDifference } from './text-difference';

const MAX_FLIPS_EACH_WAY = 1000;
const MAX_DRIFTS_EACH_WAY = 200;
/** In characters. The rows that are read share `all` for each kind of text, such as their inputs. */
const TEXT = { all: 2_000_000, most: 50_000 };

/** Which of the rows that flipped each way to read. */
export interface ChangeRange {
  most?: number;
  skip?: { worse: number; better: number };
}

/** A row in which the value of a scorer moved. */
interface Change {
  id: string;
  /** Of its first trial or, once its text has been read, of the trial that is shown. */
  baseIndex: number;
  candidateIndex: number;
  /** The size of its moves together. */
  size: number;
}

/** A row that differs between two runs, with its text. */
export interface ChangedRow extends Change {
  worse: boolean;
  /** The pairwise judge by which it won or lost, if it is listed for that. */
  judge?: string;
  moves: Move[];
  input: string;
  expected?: string;
  base: string;
  candidate: string;
  /** The images that those texts name. */
  pictures: Record<'input' | 'others', Picture[]>;
  /** Why each scorer gave the candidate its score, by name. */
  reasons: Map<string, string>;
}

const largestFirst = (changes: Change[]): Change[] =>
  changes.sort((a, b) => b.size - a.size || a.candidateIndex - b.candidateIndex);

/** Collects every row that flipped, and of those that moved without crossing a threshold, the ones that moved most. */
export class Changes {
  private readonly flips = { worse: [] as Change[], better: [] as Change[] };
  private readonly drifts = { worse: [] as Change[], better: [] as Change[] };

  /** For each pairwise judge that was against this baseline, the first rows that lost and that won. */
  private readonly judges;

  constructor(
    private readonly columns: Column[],
    scorers: ScorerConfig[],
    baselineId: string,
  ) {
    this.judges = scorers.flatMap((scorer, position) =>
      scorer.baselineId === baselineId
        ? { name: scorer.name, position, lost: [] as Change[], won: [] as Change[] }
        : [],
    );
  }

  add(base: TrialsOf<NamedHead>, candidate: TrialsOf<NamedHead>): void {
    this.addJudged(base, candidate);
    const moves = this.movesOf(base, candidate);
    const flipped = this.flipOf(base, candidate, moves);
    if (moves.length === 0 && flipped === undefined) return;
    const delta = moves.reduce((sum, move) => sum + move.delta, 0);
    const [baseIndex, candidateIndex] = [base.trials[0].index, candidate.trials[0].index];
    const change = { id: base.id, baseIndex, candidateIndex, size: Math.abs(delta) };

    if (flipped !== undefined) {
      this.flips[flipped].push(change);
      return;
    }
    const drifts = this.drifts[delta < 0 ? 'worse' : 'better'];
    if (drifts.push(change) > 2 * MAX_DRIFTS_EACH_WAY) largestFirst(drifts).splice(MAX_DRIFTS_EACH_WAY);
  }

  private addJudged(base: TrialsOf<NamedHead>, { id, trials }: TrialsOf<NamedHead>): void {
    for (const { position, lost, won } of this.judges) {
      const outcome = outcomeOf(trials.map(({ scores }) => scores[position])) ?? 0;
      const rows = outcome < 0 ? lost : won;
      if (outcome === 0 || rows.length >= MAX_DRIFTS_EACH_WAY) continue;
      const { index, trial = 0 } = trials.find(({ scores }) => outcomeOf([scores[position]]) === outcome) ?? trials[0];
      rows.push({
        id,
        baseIndex: base.trials[0].index + (trial % base.trials.length),
        candidateIndex: index,
        size: TIE,
      });
    }
  }

  flipped(): Comparison['flipped'] {
    const idsOf = (changes: Change[]): string[] => largestFirst(changes).map(({ id }) => id);
    const { worse, better } = this.flips;
    return { worse: worse.length, better: better.length, worseIds: idsOf(worse), betterIds: idsOf(better) };
  }

  async read(base: RunReader, candidate: RunReader, range: ChangeRange = {}): Promise<ChangedRow[]> {
    const room = new ImageRoom();
    const changes = await this.readMoved(base, candidate, range, room);
    for (const judge of this.judges) {
      for (const outcome of ['lost', 'won'] as const) {
        const move = {
          name: judge.name,
          base: TIE,
          candidate: Number(outcome === 'won'),
          delta: 0,
          threshold: TIE,
          outcome,
        };
        changes.push(...(await readJudged(base, candidate, judge[outcome].slice(0, range.most), move, room)));
      }
    }
    return changes;
  }

  /** Reads rows that flipped each way or, where none did, those that moved most. */
  private async readMoved(
    base: RunReader,
    candidate: RunReader,
    range: ChangeRange,
    room: ImageRoom,
  ): Promise<ChangedRow[]> {
    const chosen = this.choose(range);
    if (chosen.length === 0) return [];
    const length = Math.min(TEXT.most, Math.floor(TEXT.all / chosen.length));
    const baseRows = readTrials(
      base,
      chosen.map(({ baseIndex }) => baseIndex),
    );
    const candidateRows = readTrials(
      candidate,
      chosen.map(({ candidateIndex }) => candidateIndex),
    );
    const worseIds = new Set(chosen.filter(({ worse }) => worse).map(({ id }) => id));
    // Each pair is cut as it is read, so that large rows are not all held at once.
    const details = new Map<string, Omit<ChangedRow, 'id' | 'size' | 'worse'>>();
    await pairRows(baseRows, candidateRows, 0, (was, is) => {
      const isWorse = worseIds.has(is.id);
      const texts = textsOf(trialToShow(was, isWorse), trialToShow(is, !isWorse), length, room);
      details.set(is.id, { moves: this.movesOf(was, is), ...texts });
    });
    return chosen.flatMap((change) => {
      const detail = details.get(change.id);
      return detail === undefined ? [] : { ...change, ...detail };
    });
  }

  private choose({ most = MAX_FLIPS_EACH_WAY, skip = { worse: 0, better: 0 } }: ChangeRange) {
    return (['worse', 'better'] as const).flatMap((way) => {
      const changes =
        this.flips[way].length > 0
          ? largestFirst(this.flips[way]).slice(skip[way], skip[way] + most)
          : largestFirst(this.drifts[way]).slice(0, Math.min(most, MAX_DRIFTS_EACH_WAY));
      return changes.map((change) => ({ ...change, worse: way === 'worse' }));
    });
  }

  /** A row that flipped both ways counts as worse. With no scorer but metrics, a row passes by being no error. */
  private flipOf(base: TrialsOf<NamedHead>, candidate: TrialsOf<NamedHead>, moves: Move[]): Move['flipped'] {
    if (this.columns.some(({ isMetric }) => !isMetric))
      return (['worse', 'better'] as const).find((way) => moves.some((move) => move.flipped === way));
    const [was, is] = [base, candidate].map(({ trials }) => trials.some(({ status }) => status === 'error'));
    return was === is ? undefined : is ? 'worse' : 'better';
  }

  private movesOf(...rows: Parameters<Column['moveOf']>): Move[] {
    return this.columns.flatMap((column) => column.moveOf(...rows) ?? []);
  }
}

/** Reads the very trials that a pairwise judge was shown. */
async function readJudged(
  base: RunReader,
  candidate: RunReader,
  chosen: Change[],
  move: Move,
  room: ImageRoom,
): Promise<ChangedRow[]> {
  if (chosen.length === 0) return [];
  const length = Math.min(TEXT.most, Math.floor(TEXT.all / chosen.length));
  const common = { size: TIE, worse: move.outcome === 'lost', judge: move.name, moves: [move] };
  const baseRows = base.rowsAt(chosen.map(({ baseIndex }) => baseIndex));
  const candidateRows = candidate.rowsAt(chosen.map(({ candidateIndex }) => candidateIndex));
  const rows: ChangedRow[] = [];
  await pairRows(baseRows, candidateRows, 0, (was, is) =>
    rows.push({ id: is.id, ...common, ...textsOf(was, is, length, room) }),
  );
  return rows;
}

/** A trial that shows the change: one that passed in the better run, and one that did not in the worse. */
const trialToShow = ({ trials }: TrialsOf<RowResult>, isBetterRun: boolean): RowResult =>
  trials.find(({ status }) => (status === 'passed') === isBetterRun) ?? trials[0];

function textsOf(was: RowResult, is: RowResult, length: number, room: ImageRoom) {
  const cut = (text: string): string => clip(text, length);
  const images = new Images();
  const outputOf = (row: RowResult): string => outputText({ ...row, output: images.takeFrom(row.output) as Json });
  const input = cut(asText(images.takeFrom(is.input)));
  const [base, candidate] = clipAtDifference(outputOf(was), outputOf(is), length);
  const expected = is.expectedOutput === undefined ? undefined : cut(asText(images.takeFrom(is.expectedOutput)));
  return {
    baseIndex: was.index,
    candidateIndex: is.index,
    base,
    candidate,
    input,
    expected,
    pictures: {
      input: room.picturesIn([input], images.urls),
      others: room.picturesIn([base, candidate, expected], images.urls),
    },
    reasons: new Map(is.scores.map(({ name, error, reason }) => [name, cut(error ?? reason ?? '')])),
  };
}

export interface ChangeGroup {
  title: string;
  worse: boolean;
  /** Set when its rows are those that won or lost by this pairwise judge. */
  judge?: string;
  rows: ChangedRow[];
  /** Of the rows that flipped beyond `rows`: as many ids as are known, and their number. */
  otherIds: string[];
  others: number;
}

/** The rows that got worse and those that got better, with at most `most` of each in detail. */
export function changeGroups(comparison: Comparison, changes: ChangedRow[], most = Infinity): ChangeGroup[] {
  const { flipped } = comparison;
  const moved = [true, false].flatMap((worse) => {
    const [count, ids] = worse ? [flipped.worse, flipped.worseIds] : [flipped.better, flipped.betterIds];
    const rows = changes.filter((change) => change.worse === worse && change.judge === undefined).slice(0, most);
    if (count + rows.length === 0) return [];
    const title =
      count > 0
        ? `${plural(count, 'row')} flipped to ${worse ? 'failing' : 'passing'}`
        : `Largest ${worse ? 'falls' : 'rises'}, none across a threshold`;
    return [{ title, worse, rows, otherIds: ids.slice(rows.length), others: Math.max(0, count - rows.length) }];
  });
  return [...moved, ...judgedGroups(comparison, changes, most)];
}

function judgedGroups({ pairwise: judges = [] }: Comparison, changes: ChangedRow[], most: number): ChangeGroup[] {
  return judges.flatMap(({ name: judge, pairwise }) =>
    [true, false].flatMap((worse) => {
      const count = (worse ? pairwise?.losses : pairwise?.wins) ?? 0;
      const rows = changes.filter((change) => change.judge === judge && change.worse === worse).slice(0, most);
      // Each row names its judge, so that a title holds none of the user's text.
      const title = `${plural(count, 'row')} ${worse ? 'lost to' : 'won against'} the baseline${rows.length < count ? `: the first ${rows.length}` : ''}`;
      return rows.length === 0 ? [] : { title, worse, judge, rows, otherIds: [], others: 0 };
    }),
  );
}
