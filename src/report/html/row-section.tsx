import type { Child } from 'hono/jsx';
import { formatCount, oneLine } from '../../common/text';
import type { RowCounts, RunSummary } from '../../steps/summary';
import { STATUSES } from '../wording';
import { RowColumns } from './row';
import type { RowQuery } from './row-query';
import { causeName, OTHER_CAUSES } from './row-tags';
import type { RunFigures } from './run-figures';
import { STATUS_NAMES } from './run-summary';

/** The link to a view of the rows on the same page. Mark it with `data-view`. */
export type ViewHref = (view: Record<string, string>) => string;

type Choices = [value: string, text: string][];

const SEARCH_SCOPES: Choices = [
  ['', 'In input, output, expected'],
  ['input', 'In input'],
  ['output', 'In output'],
  ['expected', 'In expected'],
  ['reason', 'In scorers’ reasons'],
  ['all', 'In everything'],
];

interface FiltersProps {
  summary: RunSummary;
  figures: RunFigures;
  /** Of the rows that the page can show. */
  counts: RowCounts;
  query: RowQuery;
}

interface RowSectionProps extends FiltersProps {
  /** How many rows match. If the counting stopped early, there may be more. */
  matches: { count: number; isWhole: boolean };
  notes?: Child;
  /** The first page of rows. */
  children: Child;
}

/** A run's rows under their filters. `row-browser.ts` brings it to life. */
export function RowSection({ matches: { count, isWhole }, notes, children, ...filters }: RowSectionProps) {
  const { query } = filters;
  const turn = (id: string, text: string, page: number, isPossible: boolean) => (
    <button
      id={id}
      form="filters"
      name="page"
      value={isPossible ? page : query.page}
      aria-disabled={String(!isPossible)}
      hidden={count <= query.pageSize}
    >
      {text}
    </button>
  );
  return (
    <section id="rows">
      <h2>Rows</h2>
      {notes}
      <RowFilters {...filters} found={query.matchText(count, isWhole)} />
      <div class="card">
        <RowColumns names={['Status', 'Id', 'Input', 'Output', 'Scores']} />
        <div id="row-list">{children}</div>
        <p class="row empty" id="no-rows">
          No row matches.
        </p>
      </div>
      <div class="controls pager">
        <p id="row-range" class="muted" role="status">
          {query.rangeText(count, isWhole)}
        </p>
        {turn('previous', 'Previous', query.page - 1, query.page > 1)}
        {turn('next', 'Next', query.page + 1, query.start + query.pageSize < count)}
      </div>
    </section>
  );
}

/** Every control is always there, hidden if it has no use, so that a live page keeps its shape as rows come in. */
function RowFilters({
  summary: { scorers, errors, trials, flaky = 0 },
  figures,
  counts,
  query: { params },
  found,
}: FiltersProps & { found: string }) {
  const chip = (value: string, text: string, count: number) => {
    const isChosen = value === (params.get('status') ?? '');
    return (
      <label class="chip" hidden={count === 0 && value !== '' && !isChosen}>
        <input type="radio" name="status" value={value} checked={isChosen} />
        {text} <span class="muted">{formatCount(count)}</span>
      </label>
    );
  };
  const select = (name: string, label: string, choices: Choices, isUseful = true) => (
    <select name={name} aria-label={label} hidden={!isUseful && !params.get(name)}>
      {choices.map(([value, text]) => (
        <option value={value} selected={value === params.get(name)}>
          {oneLine(text, 50)}
        </option>
      ))}
    </select>
  );
  const judging = scorers.filter(({ kind }) => kind !== 'metric');
  const missed: Choices = judging.map(({ name }) => [name, `Did not pass ${name}`]);
  const causeNames = [...errors.map(causeName), ...(figures.otherCauses().causes > 0 ? [OTHER_CAUSES] : [])];
  const causes: Choices = causeNames.map((name) => [name, name]);
  return (
    <form id="filters" role="search" autocomplete="off">
      {params.has('id') && <input type="hidden" name="id" value={params.get('id') ?? ''} />}
      <div class="controls">
        <fieldset>
          <legend class="unseen">Status</legend>
          {chip('', trials === undefined ? 'All' : 'All trials', counts.total)}
          {STATUSES.map((status) => chip(status, STATUS_NAMES[status], counts[status]))}
          {trials !== undefined && chip('flaky', 'Flaky rows', flaky)}
        </fieldset>
        {select('scorer', 'Scorer', [['', 'Any scorer'], ...missed], judging.length > 1)}
        {select('cause', 'Cause of error', [['', 'Any cause'], ...causes], errors.length > 0)}
        <span id="row-count" class="muted">
          {found}
        </span>
      </div>
      <div class="controls">
        <input
          type="search"
          name="q"
          value={params.get('q') ?? ''}
          aria-label="Search rows"
          placeholder={'Search for words, a "quoted phrase" or an id (press /)'}
        />
        {select('in', 'Where to search', SEARCH_SCOPES)}
      </div>
    </form>
  );
}
