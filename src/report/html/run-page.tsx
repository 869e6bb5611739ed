import { raw } from 'hono/html';
import type { Child } from 'hono/jsx';
import type { ChangedRow } from '../../analysis/changed-rows';
import { Classifications } from '../../analysis/classifications';
import { formatCount } from '../../common/text';
import type { RowResult } from '../../runs/row-result';
import type { RowStatus } from '../../steps/summary';
import type { RunReader } from '../../runs/reader';
import { clip, plural, STATUSES } from '../wording';
import { ComparisonBody } from './comparison';
import { Confusion } from './confusion';
import { pageParts, toHtml } from './page';
import { isCut, Row, RowColumns, type RowLinks } from './row';
import { PAGE_SIZE, ROW_BROWSER } from './row-browser';
import { Configuration, type ErrorCause, Errors, type Fact, RunHeading, Scorers, STATUS_NAMES } from './run-summary';

const MAX_ROWS = 10_000;
/** Characters of users' text, in the page and in one row. They bound the page's size and the export's memory. */
const PAGE_BUDGET = 12_000_000;
const ROW_BUDGET = 100_000;

/** Who gets a place first in a run that has more rows than a page holds. */
const PRIORITY: RowStatus[] = ['error', 'failed', 'passed', 'skipped', 'pending'];

export interface RunPageOptions {
  banner?: Child;
  facts?: Fact[];
  links?: RowLinks;
  /** The rows that differ from the baseline. */
  changes?: ChangedRow[];
}

/** A run's page. It takes every row once, and keeps a bounded part of their text. */
export class RunPage {
  private readonly values = new Map<string, number[]>();
  private readonly examples = new Map<ErrorCause, string>();
  private readonly classifications;
  private readonly places;
  private readonly budget;
  private readonly firstRows: string[] = [];
  /** Each kept row as JSON, in buffers, which take half the room of text that is not all Latin. */
  private readonly entries: Buffer[] = [];
  private readonly kept = new Map<RowStatus, number>();
  private cutRows = 0;

  constructor(
    private readonly run: RunReader,
    private readonly options: RunPageOptions = {},
  ) {
    const { rows, scorers } = run.summary;
    for (const { name } of scorers) this.values.set(name, []);
    this.classifications = new Classifications(run.config);
    this.budget = Math.min(ROW_BUDGET, Math.floor(PAGE_BUDGET / Math.min(rows.total, MAX_ROWS)));
    let left = MAX_ROWS;
    this.places = new Map(
      PRIORITY.map((status) => {
        const places = rows.total <= MAX_ROWS ? MAX_ROWS : Math.min(rows[status], left);
        left -= places;
        return [status, places];
      }),
    );
  }

  add(row: RowResult): void {
    const { status, scores } = row;
    this.classifications.add(row);
    for (const { name, score } of scores) if (score !== undefined) this.values.get(name)?.push(score);
    for (const cause of this.run.summary.errors) {
      if (cause.firstIndex !== row.index) continue;
      this.examples.set(cause, clip((scores.find(({ name }) => name === cause.scorer) ?? row).error ?? '', 400));
    }

    const kept = this.kept.get(status) ?? 0;
    if (kept === this.places.get(status)) return;
    this.kept.set(status, kept + 1);
    if (isCut(row, this.budget)) this.cutRows++;
    const html = toHtml(
      <Row row={row} config={this.run.config} budget={this.budget} links={this.options.links ?? {}} />,
    );
    const missed = scores.flatMap((score, position) => (['failed', 'error'].includes(score.status) ? position : []));
    // The HTML is escaped, so it cannot hold the `</script` or `<!--` that would end or upset its element.
    const entry = JSON.stringify({ status, missed, html });
    if (this.entries.push(Buffer.from(`${this.entries.length > 0 ? ',\n' : ''}${entry}`)) <= PAGE_SIZE)
      this.firstRows.push(html);
  }

  *render(): Iterable<Buffer> {
    const { run, options } = this;
    const { key, runId, comparison, errors } = run.summary;
    const children = (
      <>
        <RunHeading run={run} facts={options.facts ?? []} />
        <Scorers run={run} values={this.values} />
        <Confusion classifications={this.classifications} />
        {comparison && (
          <>
            <h2>
              Against the baseline <span class="muted">{comparison.base.runId}</span>
            </h2>
            <ComparisonBody comparison={comparison} changes={options.changes ?? []} />
          </>
        )}
        <Errors errors={errors} examples={this.examples} />
        {this.rowSection()}
        <Configuration config={run.config} />
      </>
    );
    const title = `${key}: ${runId}`;
    const [content, ending] = pageParts({ title, banner: options.banner, children, scripts: [ROW_BROWSER] });
    yield Buffer.from(`${content}<script type="application/json" id="row-data">[`);
    yield* this.entries;
    yield Buffer.from(`]</script>\n${ending}`);
  }

  private rowSection() {
    const { rows, scorers } = this.run.summary;
    const shown = this.entries.length;
    const whereElse = this.options.links?.whole ? '“temporal-evals show --rows --json” prints' : 'rows.jsonl has';
    const chip = (value: string, name: string, count: number) => (
      <label class="chip">
        <input type="radio" name="status" value={value} checked={value === ''} />
        {name} <span class="muted">{formatCount(count)}</span>
      </label>
    );
    return (
      <>
        <h2>Rows</h2>
        {shown < rows.total && (
          <p class="note">
            This page holds only {formatCount(shown)} of the {formatCount(rows.total)} rows, with errors and failures
            chosen first. The figures above cover all rows, and {whereElse} them all.
          </p>
        )}
        {this.cutRows > 0 && (
          <p class="note">
            Long text is cut short in {plural(this.cutRows, 'row')}, and search covers only what is shown; {whereElse}{' '}
            all of it.
          </p>
        )}
        <form id="filters" class="controls" role="search" autocomplete="off" hidden>
          <fieldset>
            <legend class="unseen">Status</legend>
            {chip('', 'All', shown)}
            {STATUSES.filter((status) => this.kept.has(status)).map((status) =>
              chip(status, STATUS_NAMES[status], this.kept.get(status) ?? 0),
            )}
          </fieldset>
          <select name="scorer" aria-label="Scorer" hidden={scorers.filter(({ kind }) => kind !== 'metric').length < 2}>
            <option value="">Any scorer</option>
            {scorers.map(
              ({ name, kind }, position) => kind !== 'metric' && <option value={position}>Did not pass {name}</option>,
            )}
          </select>
          <input type="search" name="search" aria-label="Search rows" placeholder="Search rows (press /)" />
        </form>
        <div class="card">
          <RowColumns names={['Status', 'Id', 'Input', 'Output', 'Scores']} />
          <div id="row-list">{raw(this.firstRows.join(''))}</div>
        </div>
        <div class="controls pager">
          <p id="row-range" class="muted" role="status">
            {shown > PAGE_SIZE && `Showing the first ${PAGE_SIZE} of ${formatCount(shown)}. The rest need JavaScript.`}
          </p>
          <button id="previous" hidden>
            Previous
          </button>
          <button id="next" hidden>
            Next
          </button>
        </div>
      </>
    );
  }
}
