import type { Child } from 'hono/jsx';
import { formatCount, oneLine } from '../../text/text';
import { RowColumns } from './row';
import type { RowQuery } from './row-query';

export type Choices = [value: string, text: string][];

const SEARCH_SCOPES: Choices = [
  ['', 'In input, output, expected'],
  ['input', 'In input'],
  ['output', 'In output'],
  ['expected', 'In expected'],
  ['reason', 'In scorers’ reasons'],
  ['all', 'In everything'],
];

export interface RowListProps {
  title: string;
  columns: string[];
  query: RowQuery;
  /** How many rows match. If the counting stopped early, there may be more. */
  matches: { count: number; isWhole: boolean };
  notes?: Child;
  /** Where a server gives the rows that the filters match, as a dataset. */
  datasetPath?: string;
  /** Each status to filter by, with its number of rows. */
  statuses: [value: string, text: string, count: number][];
  /** More filters. */
  selects: Child;
  /** The first page of rows. */
  children: Child;
}

/**
 * Rows under their filters. `browser/row-browser.ts` brings it to life. Every control is always there, hidden if it has no use,
 * so that a live page keeps its shape as rows come in.
 */
export function RowList({
  title,
  columns,
  query,
  matches,
  notes,
  datasetPath,
  statuses,
  selects,
  children,
}: RowListProps) {
  const { count, isWhole } = matches;
  const { params } = query;
  const chip = ([value, text, rows]: RowListProps['statuses'][number]) => {
    const isChosen = value === (params.get('status') ?? '');
    return (
      <label class="chip" hidden={rows === 0 && value !== '' && !isChosen}>
        <input type="radio" name="status" value={value} checked={isChosen} />
        {text} <span class="muted">{formatCount(rows)}</span>
      </label>
    );
  };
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
      <h2>{title}</h2>
      {notes}
      <form id="filters" role="search" autocomplete="off">
        {params.has('id') && <input type="hidden" name="id" value={params.get('id') ?? ''} />}
        <div class="controls">
          <fieldset>
            <legend class="unseen">Status</legend>
            {statuses.map(chip)}
          </fieldset>
          {selects}
          <span id="row-count" class="muted">
            {query.matchText(count, isWhole)}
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
          <Select name="in" label="Where to search" choices={SEARCH_SCOPES} query={query} />
        </div>
      </form>
      <div class="card">
        <RowColumns names={columns} />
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
        {datasetPath && (
          <button form="filters" formaction={datasetPath}>
            Download as a dataset
          </button>
        )}
      </div>
    </section>
  );
}

interface SelectProps {
  name: string;
  label: string;
  choices: Choices;
  query: RowQuery;
  isUseful?: boolean;
}

/** A filter that is on is always shown, even with a value that is none of the choices. */
export function Select({ name, label, choices, query: { params }, isUseful = true }: SelectProps) {
  const chosen = params.get(name) ?? '';
  const all: Choices = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]];
  return (
    <select name={name} aria-label={label} hidden={!isUseful && chosen === ''}>
      {all.map(([value, text]) => (
        <option value={value} selected={value === chosen}>
          {oneLine(text, 50)}
        </option>
      ))}
    </select>
  );
}
