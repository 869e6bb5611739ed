import { invalidInput } from '../errors/errors';
import type { RunReader } from '../runs/reader';
import { Tally } from '../runs/tally';
import { byRow } from '../runs/trials';
import type { ScorerComparison } from '../steps/comparison';
import type { RunSummary, ScorerSummary } from '../steps/summary';
import type { Json } from '../text/json';
import { listIds } from '../text/text';
import { Column } from './column';
import { pairRows } from './pairing';
import { categoryFields, sampleFields } from './slice-fields';
import { SliceGroups } from './slice-groups';

/** The rows that share a value of a field. It is `null` for those that lack the field. */
export interface Slice extends Pick<RunSummary, 'rows' | 'scorers'> {
  value: Json;
}

/** How the paired rows of a slice changed. It has no verdict: among many slices, some differ by chance alone. */
export interface ComparedSlice {
  value: Json;
  paired: number;
  scorers: Omit<ScorerComparison, 'test' | 'p' | 'adjustedP' | 'verdict'>[];
}

export interface Slicing<Part = Slice> {
  /** A metadata field or a variable. */
  by: string;
  /** The weakest first: of a run those that pass least, and of a comparison those that fell most. */
  slices: Part[];
}

/**
 * Counts a run by the values of a field or, with none named, of each field that looks like a category.
 *
 * @throws EvalsError `InvalidInput` when no row has the field that was named.
 */
export async function sliceRun(run: RunReader, by?: string): Promise<Slicing[]> {
  const fields = await countValues(run, by, () => new Tally(run.config.scorers, run.summary.trials));
  if (fields.length === 0) return [];
  const { stoppedEarly } = run.summary;
  for await (const { trials } of byRow(run.heads(fields.map(({ name }) => name)))) {
    if (stoppedEarly && trials.some(({ status }) => status === 'pending')) continue;
    for (const head of trials)
      fields.forEach(({ groups }, position) => groups.groupOf(head.fields[position]).add(head));
  }

  return slicingsOf(fields, by, strengthOf, (tally) => {
    const { rows, scorers } = tally.totals();
    return {
      rows,
      scorers: scorers.map(withoutGates).map((scorer) => (stoppedEarly ? { ...scorer, ci95: null } : scorer)),
    };
  });
}

/**
 * The share of its rows that pass, and then its scores. An error counts as 0 in both, so that crashing cannot look
 * healthy. A slice in which no row was judged comes after all others.
 */
function strengthOf({ rows: { passed, failed, error }, scorers }: Omit<Slice, 'value'>): number[] {
  const judged = passed + failed + error;
  const means = scorers.map(({ kind, mean, scored, errors }) =>
    kind === 'metric' || mean === null ? 0 : (mean * scored) / (scored + errors),
  );
  return [judged === 0 ? 2 : passed / judged, -error / (judged || 1), sum(means)];
}

const gainOf = ({ scorers }: Omit<ComparedSlice, 'value'>): number[] => [
  sum(scorers.map(({ kind, delta }) => (kind === 'metric' ? 0 : delta))),
];

const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

/** Like {@link sliceRun}, for the rows that two runs share. A row has the value that it has in the candidate. */
export async function sliceComparison(
  base: RunReader,
  candidate: RunReader,
  by?: string,
): Promise<Slicing<ComparedSlice>[]> {
  const newGroup = () => ({ paired: 0, columns: Column.allOf(base.config.scorers, candidate.config.scorers) });
  const fields = await countValues(candidate, by, newGroup);
  if (fields.length === 0) return [];
  await pairRows(byRow(base.heads()), byRow(candidate.heads(fields.map(({ name }) => name))), 0, (was, is) => {
    for (const [position, { groups }] of fields.entries()) {
      const group = groups.groupOf(is.trials[0].fields[position]);
      group.paired++;
      for (const column of group.columns) column.add(was, is);
    }
  });

  return slicingsOf(fields, by, gainOf, ({ paired, columns }) => ({
    paired,
    scorers: columns.map((column) => column.test().figures).map(({ test, p, ...figures }) => figures),
  }));
}

interface Field<Group> {
  name: string;
  groups: SliceGroups<Group>;
}

async function countValues<Group>(
  run: RunReader,
  by: string | undefined,
  newGroup: () => Group,
): Promise<Field<Group>[]> {
  const names = by === undefined ? await categoryFields(run) : [by];
  const fields = names.map((name) => ({ name, groups: new SliceGroups(newGroup) }));
  for await (const head of names.length === 0 ? [] : run.heads(names))
    fields.forEach(({ groups }, position) => groups.count(head.fields[position]));
  if (by === undefined || fields.some(({ groups }) => groups.hasValues)) return fields;

  const known = listIds([...(await sampleFields(run)).keys()], 20, JSON.stringify);
  throw invalidInput(
    `No row of run "${run.summary.runId}" has a metadata field or a variable ${JSON.stringify(by)}. ` +
      `Its first rows have ${known || 'none'}.`,
  );
}

/**
 * A field that nobody asked for is left out when it does not divide the rows.
 *
 * @param rankOf Slices are sorted by the first of these numbers in which they differ.
 */
function slicingsOf<Group, Figures>(
  fields: Field<Group>[],
  by: string | undefined,
  rankOf: (figures: NoInfer<Figures>) => number[],
  figuresOf: (group: Group) => Figures,
): Slicing<Figures & { value: Json }>[] {
  const weakestFirst = (a: Figures, b: Figures): number => {
    const others = rankOf(b);
    return (
      rankOf(a)
        .map((rank, position) => rank - (others[position] ?? 0))
        .find((gap) => gap !== 0) ?? 0
    );
  };
  return fields
    .map(({ name, groups }) => ({
      by: name,
      slices: groups
        .all()
        .map(({ value, group }) => ({ value, ...figuresOf(group) }))
        .sort(weakestFirst),
    }))
    .filter(({ slices }) => by !== undefined || slices.length > 1);
}

const withoutGates = ({ maxMean, maxP95, ...scorer }: ScorerSummary): ScorerSummary => ({
  ...scorer,
  minPassRate: null,
});
