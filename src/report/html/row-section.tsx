import type { RowCounts, RunSummary } from '../../steps/summary';
import { STATUSES } from '../wording';
import { type Choices, RowList, type RowListProps, Select } from './row-list';
import { causeName, OTHER_CAUSES } from './row-tags';
import type { RunFigures } from './run-figures';
import { STATUS_NAMES } from './run-heading';

/** The link to a view of the rows on the same page. Mark it with `data-view`. */
export type ViewHref = (view: Record<string, string>) => string;

const COLUMNS = ['Status', 'Id', 'Input', 'Output', 'Scores'];

interface RowSectionProps extends Pick<RowListProps, 'query' | 'matches' | 'notes' | 'datasetPath' | 'children'> {
  summary: RunSummary;
  figures: RunFigures;
  /** Of the rows that the page can show. */
  counts: RowCounts;
}

/** A run's rows, with filters by status, scorer and cause. */
export function RowSection({
  summary: { scorers, errors, trials, flaky = 0 },
  figures,
  counts,
  ...list
}: RowSectionProps) {
  const { query } = list;
  const statuses: RowListProps['statuses'] = STATUSES.map((status) => [status, STATUS_NAMES[status], counts[status]]);
  statuses.unshift(['', trials === undefined ? 'All' : 'All trials', counts.total]);
  if (trials !== undefined) statuses.push(['flaky', 'Flaky rows', flaky]);

  const judging = scorers.filter(({ kind }) => kind !== 'metric');
  const missed: Choices = judging.map(({ name }) => [name, `Did not pass ${name}`]);
  const causeNames = [...errors.map(causeName), ...(figures.otherCauses().causes > 0 ? [OTHER_CAUSES] : [])];
  const causes: Choices = causeNames.map((name) => [name, name]);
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
        name="cause"
        label="Cause of error"
        choices={[['', 'Any cause'], ...causes]}
        query={query}
        isUseful={errors.length > 0}
      />
    </>
  );
  return <RowList title="Rows" columns={COLUMNS} statuses={statuses} selects={selects} {...list} />;
}
