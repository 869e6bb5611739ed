import { hash } from 'node:crypto';
import { invalidInput } from '../errors/errors';
import { type Annotation, AnnotationIndex, rowKey } from '../runs/annotation';
import type { RunConfig, ScorerConfig } from '../runs/config';
import type { RunReader } from '../runs/reader';
import type { Rated } from '../stats/agreement';
import type { JudgeCounts } from '../stats/corrected-rate';
import { listIds } from '../text/text';

/** A shorter start of the random order could be annotated by chance, by someone who picked rows by hand. */
export const MIN_SAMPLE = 20;

/** Rows that people can annotate: a run's, or a monitor's over several windows. */
export type Annotatable = Pick<RunReader, 'name' | 'config' | 'heads' | 'rowsAt' | 'annotations'> &
  Partial<Pick<RunReader, 'outputsId' | 'provenance'>>;

interface Ranked {
  index: number;
  /** Sorts rows into their one random order. */
  rank: string;
}

export interface AnnotatedRow extends Ranked, Rated {
  /** One for each author. */
  annotations: Annotation[];
}

/** Where annotating stands, for one scorer. Only rows that it scored take part, since no other has a verdict to check. */
export interface Survey extends JudgeCounts {
  scorer: ScorerConfig;
  /** Rows that it has yet to score. */
  pending: number;
  /** In the random order. */
  annotated: AnnotatedRow[];
  /** Annotated rows on which the scorer ended as an error, or has not run. */
  unscored: number;
  /** How many rows at the start of the random order are all annotated. */
  unbroken: number;
  /** Those of `annotated` that were drawn at random. */
  sample: AnnotatedRow[];
  /** The indexes of the first rows of the random order that have no annotation. */
  upcoming: number[];
}

const byRank = (a: Ranked, b: Ranked): number => (a.rank < b.rank ? -1 : 1);

/** Keeps the first few of a stream of rows, in the random order. */
class FirstRows {
  private rows: Ranked[] = [];

  constructor(private readonly most: number) {}

  add(row: Ranked): void {
    if (this.rows.push(row) > 2 * this.most) this.rows = this.list();
  }

  list(): Ranked[] {
    return this.rows.sort(byRank).slice(0, this.most);
  }
}

export const canBeAnnotated = ({ kind }: ScorerConfig): boolean => kind !== 'metric';

export function findScorer({ name: runName, config }: { name: string; config: RunConfig }, name: string): ScorerConfig {
  const scorer = config.scorers.find((other) => other.name === name);
  if (scorer !== undefined && canBeAnnotated(scorer)) return scorer;
  if (scorer !== undefined) throw invalidInput(`"${name}" is a metric, which neither passes nor fails a row.`);
  const names = config.scorers.filter(canBeAnnotated).map((other) => other.name);
  throw invalidInput(`"${runName}" has no scorer "${name}". It has: ${listIds(names, 20, String) || 'none'}.`);
}

/** Most of the authors must pass it. In a tie there is doubt, which is not a pass. */
const peoplePass = (annotations: Annotation[]): boolean =>
  2 * annotations.filter(({ value }) => value === 'pass').length > annotations.length;

/**
 * Reads every row's head, and whole only the rows that may be annotated.
 *
 * @param mostUpcoming At least 1.
 */
export async function surveyRows(run: Annotatable, scorerName: string, mostUpcoming = 1): Promise<Survey> {
  const scorer = findScorer(run, scorerName);
  const position = run.config.scorers.indexOf(scorer);
  const known = new AnnotationIndex((await run.annotations()).filter((other) => other.scorer === scorerName));
  const counts = { scored: 0, passed: 0, pending: 0, unscored: 0 };
  const open = new FirstRows(mostUpcoming);
  const candidates = new Map<number, Ranked & { score?: number }>();

  for await (const head of run.heads()) {
    const { status = 'pending', score } = head.scores[position] ?? {};
    if (status === 'skipped' || head.forgotten) continue;
    if (status === 'pending') counts.pending++;
    if (status === 'passed') counts.passed++;
    if (score !== undefined) counts.scored++;
    const row = { index: head.index, rank: hash('sha256', rowKey(head)), score };
    if (known.mayHave(head)) candidates.set(row.index, row);
    else if (score !== undefined) open.add(row);
  }

  const annotated: AnnotatedRow[] = [];
  for await (const whole of run.rowsAt(candidates.keys())) {
    const annotations = known.of(whole);
    const row = candidates.get(whole.index);
    if (row?.score === undefined) counts.unscored += Number(annotations.length > 0);
    else if (annotations.length === 0) open.add(row);
    else annotated.push({ ...row, score: row.score, peoplePass: peoplePass(annotations), annotations });
  }
  annotated.sort(byRank);

  const upcoming = open.list();
  const [gap] = upcoming;
  const start = annotated.filter(({ rank }) => gap === undefined || rank < gap.rank);
  const wasDrawn = ({ randomIn = [] }: Annotation) => randomIn.some((outputsId) => outputsId === run.outputsId);
  const sample = start.length >= MIN_SAMPLE ? start : annotated.filter(({ annotations }) => annotations.some(wasDrawn));
  return { scorer, ...counts, annotated, unbroken: start.length, sample, upcoming: upcoming.map(({ index }) => index) };
}
