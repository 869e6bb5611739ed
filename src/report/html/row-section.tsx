import type { RowCounts } from '../../steps/summary';
import { STATUSES } from '../wording';
import { type Choices, RowList, type RowListProps, Select } from './row-list';
import { OTHER_CAUSES, sliceFilter } from './row-tags';
import type { SlicingView } from '../views/slices';
import type { RunView } from '../views/run';

export const STATUS_NAMES = {
  passed: 'Passed',
  failed: 'Failed',
  error: 'Errors',
  skipped: 'Skipped',
  pending: 'Pending',
};

/** The link to a view of the rows on the same page. Mark it with `data-view`. */
export type ViewHref = (view: Record<string, string>) => string;

const COLUMNS = ['Status', 'Id', 'Input', 'Output', 'Scores'];

interface RowSectionProps extends Pick<RowListProps, 'query' | 'matches' | 'notes' | 'datasetPath' | 'children'> {
  content: { view: RunView; slicings: SlicingView<unknown>[] };
  /** Of the rows that the page can show. */
  counts: RowCounts;
}

/** A run's rows, with their filters. */
export function RowSection({ content: { view, slicings }, counts, ...list }: RowSectionProps) {
  const { scorers, trials, flaky = 0 } = view.run.summary;
  const { query } = list;
  const statuses: RowListProps['statuses'] = STATUSES.map((status) => [status, STATUS_NAMES[status], counts[status]]);
  statuses.unshift(['', trials === undefined ? 'All' : 'All trials', counts.total]);
  if (trials !== undefined) statuses.push(['flaky', 'Flaky rows', flaky]);

  const judging = scorers.filter(({ kind }) => kind !== 'metric');
  const missed: Choices = judging.map(({ name }) => [name, `Did not pass ${name}`]);
  const causeNames = [
    ...view.errors.causes.map(({ name }) => name),
    ...(view.errors.others.causes > 0 ? [OTHER_CAUSES] : []),
  ];
  const causes: Choices = causeNames.map((name) => [name, name]);
  const slices: Choices = slicings.flatMap(({ by, slices }) =>
    slices.map((slice): Choices[number] => [sliceFilter(by, slice), `${by}: ${slice.name}`]),
  );
  const labels: Choices = (view.kinds?.lines ?? []).flatMap(({ label }): Choices =>
    label === undefined ? [] : [[label, label]],
  );
  const selects = (
    <>
      <Select
        name="scorer"
        label="Scorer"
        choices={[['', 'Any scorer'], ...missed]}
        query={query}
        isUseful={judging.length > 1}
      />
      <Select
        name="label"
        label="Kind of failure"
        choices={[['', 'Any kind of failure'], ...labels]}
        query={query}
        isUseful={labels.length > 0}
      />
      <Select
        name="cause"
        label="Cause of error"
        choices={[['', 'Any cause'], ...causes]}
        query={query}
        isUseful={causes.length > 0}
      />
      <Select
        name="where"
        label="Slice"
        choices={[['', 'Any slice'], ...slices]}
        query={query}
        isUseful={slices.length > 0}
      />
    </>
  );
  return <RowList title="Rows" columns={COLUMNS} statuses={statuses} selects={selects} {...list} />;
}
