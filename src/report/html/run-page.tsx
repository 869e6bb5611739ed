import { raw } from 'hono/html';
import type { ChangedRow } from '../../analysis/changed-rows';
import { Classifications } from '../../analysis/classifications';
import type { RunReader } from '../../runs/reader';
import { headOfRow } from '../../runs/row-head';
import type { RowResult } from '../../runs/row-result';
import { BY_URGENCY, byRow, mostUrgent, type TrialsOf } from '../../runs/trials';
import type { RowCounts, RowStatus } from '../../steps/summary';
import { formatCount } from '../../text/text';
import { plural } from '../wording';
import { Changes } from './changes';
import { EmbeddedFiles } from './embedded-files';
import { embeddedRow } from './embedded-rows';
import { pageParts, toHtml } from './page';
import { Row } from './row';
import type { RowLinks } from './row-parts';
import { RowQuery } from './row-query';
import { RowSection, type ViewHref } from './row-section';
import { RowTags } from './row-tags';
import { isCut } from './row-texts';
import { readRunContent, type RunContent, RunSections } from './run-sections';

const MAX_ROWS = 10_000;
/** Characters of users' text, in the page and in one row. They bound the page's size and the export's memory. */
const PAGE_BUDGET = 12_000_000;
const ROW_BUDGET = 100_000;

const ALL_ROWS = new RowQuery(new URLSearchParams());

const viewHref: ViewHref = (view) => `#${String(new URLSearchParams(view))}`;

export interface RunPageOptions {
  /** The rows that differ from the baseline. */
  changes?: ChangedRow[];
}

/** How many rows of each status the page takes. If it cannot hold all, the most urgent get their places first. */
async function placesOf(run: RunReader): Promise<Map<RowStatus, number>> {
  const { rows, trials = 1 } = run.summary;
  if (rows.total <= MAX_ROWS) return new Map(BY_URGENCY.map((status) => [status, Infinity]));
  // The summary counts trials, and a row is kept with all of its own.
  const counts = trials === 1 ? rows : await countRows(run);
  let left = Math.floor(MAX_ROWS / trials);
  return new Map(
    BY_URGENCY.map((status) => {
      const places = Math.min(counts[status], left);
      left -= places;
      return [status, places];
    }),
  );
}

async function countRows(run: RunReader): Promise<Record<RowStatus, number>> {
  const counts = { passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 };
  for await (const row of byRow(run.heads())) counts[mostUrgent(row).status]++;
  return counts;
}

/** A run's report, as one file. It takes every row once, and keeps a bounded part of their text. */
export class RunPage {
  private readonly tags;
  private readonly classifications;
  private readonly budget;
  private readonly files = new EmbeddedFiles();
  private readonly links: RowLinks = {
    evidence: (row, file) => this.files.hrefOf(row, file),
    image: (_row, _position, url) => this.files.images.sourceOf(url),
  };
  private readonly firstRows: string[] = [];
  /** Each kept row as JSON, in buffers, which take half the room of text that is not all Latin. */
  private readonly entries: Buffer[] = [];
  private readonly kept: RowCounts = { total: 0, passed: 0, failed: 0, error: 0, skipped: 0, pending: 0 };
  private cutRows = 0;
  private openRow?: TrialsOf<RowResult>;

  static async of(run: RunReader, options: RunPageOptions = {}): Promise<RunPage> {
    return new RunPage(run, options, await readRunContent(run, options.changes), await placesOf(run));
  }

  private constructor(
    private readonly run: RunReader,
    private readonly options: RunPageOptions,
    private readonly content: RunContent,
    private readonly places: Map<RowStatus, number>,
  ) {
    this.tags = new RowTags(run.summary, content.slicings);
    this.classifications = new Classifications(run.config);
    this.budget = Math.min(ROW_BUDGET, Math.floor(PAGE_BUDGET / Math.min(run.summary.rows.total, MAX_ROWS)));
  }

  add(trial: RowResult): void {
    this.classifications.add(trial);
    if (this.openRow === undefined) this.openRow = { id: trial.id, trials: [trial] };
    else this.openRow.trials.push(trial);
    if (this.openRow.trials.length < (this.run.summary.trials ?? 1)) return;
    this.addRow(this.openRow);
    this.openRow = undefined;
  }

  private addRow(row: TrialsOf<RowResult>): void {
    const { config } = this.run;
    const heads = row.trials.map((trial) => headOfRow(trial, config.scorers, this.tags.fields));
    const { status } = mostUrgent(row);
    const places = this.places.get(status) ?? 0;
    if (places === 0) return;
    this.places.set(status, places - 1);
    for (const head of heads) this.kept[head.status]++;
    this.kept.total += heads.length;
    if (row.trials.some((trial) => isCut(trial, this.budget))) this.cutRows++;
    const html = toHtml(<Row row={row} config={config} budget={this.budget} links={this.links} query={ALL_ROWS} />);
    if (this.firstRows.length < ALL_ROWS.pageSize) this.firstRows.push(html);
    const entry = embeddedRow({ id: row.id, tags: this.tags.of(heads), html });
    this.entries.push(Buffer.from(`${this.entries.length > 0 ? ',\n' : ''}${entry}`));
  }

  async *render(): AsyncIterable<Buffer | string> {
    const { run, content, classifications, kept } = this;
    const { key, runId, comparison } = run.summary;
    const changes = comparison && <Changes comparison={comparison} changes={this.options.changes ?? []} />;
    const children = (
      <RunSections {...{ content, classifications, viewHref, changes }}>
        <RowSection
          content={content}
          counts={kept}
          query={ALL_ROWS}
          matches={{ count: this.entries.length, isWhole: true }}
          notes={this.notes()}
        >
          {raw(this.firstRows.join(''))}
        </RowSection>
      </RunSections>
    );
    const [start, ending] = pageParts({ title: `${key}: ${runId}`, children, scripts: ['embedded-rows'] });
    yield `${start}<script type="application/json" id="row-data">[`;
    yield* this.entries;
    yield ']</script>\n';
    yield* this.files.render(run);
    yield ending;
  }

  private notes() {
    const { rows, trials = 1 } = this.run.summary;
    const [kept, total] = [this.entries.length, rows.total / trials];
    return (
      <>
        {kept < total && (
          <p class="note">
            This page holds only {formatCount(kept)} of the {formatCount(total)} rows, with errors and failures chosen
            first. The figures above cover all rows, and rows.jsonl and the dashboard have them all.
          </p>
        )}
        {this.cutRows > 0 && (
          <p class="note">
            Long text is cut short in {plural(this.cutRows, 'row')}, and search covers only what is shown. The dashboard
            searches all of it.
          </p>
        )}
        <noscript>
          <p class="note">Filters, later pages and evidence need JavaScript.</p>
        </noscript>
      </>
    );
  }
}
