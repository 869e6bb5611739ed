import { type BundleLocation, writeBundle } from '../bundle/write-bundle';
import { evalsError } from '../common/errors';
import { hashJson } from '../common/json';
import { junit } from '../report/junit';
import { markdown, runSection } from '../report/markdown';
import { readerOf, type RunReader } from '../runs/reader';
import type { RunRecord } from '../runs/run';
import type { RunSummary } from '../steps/summary';
import { openStoredRun } from '../store/stored-run';
import { type BaselineOptions, Baselines, type JudgedRun } from './baselines';
import { bundleFolders, checkOutputFiles, writeOutputFile } from './export-files';
import type { RunName } from './open-run';
import type { Session } from './session';

export interface PersistOptions {
  /** Whether to write `report.html`. Default: true. */
  dashboard?: boolean;
}

export interface ExportOptions extends BaselineOptions, PersistOptions {
  /** A folder to write the run's bundle in. */
  report?: string | undefined;
  /** A file to write JUnit XML to. */
  junit?: string | undefined;
  /** A file to write Markdown to. */
  markdown?: string | undefined;
}

export const wantsExports = ({ report, baseline, alpha, minPaired, junit, markdown }: ExportOptions): boolean =>
  (report ?? baseline ?? alpha ?? minPaired ?? junit ?? markdown) !== undefined;

/** Writes a run as a bundle, with its HTML report. */
export async function persist(
  { run, changes }: JudgedRun,
  dir: string,
  { dashboard = true }: PersistOptions = {},
): Promise<BundleLocation> {
  const page = dashboard ? new (await import('../report/html/run-page')).RunPage(run, { changes }) : undefined;
  return writeBundle(run, dir, page);
}

/** Does what `baseline`, `report`, `junit` and `markdown` ask: prepare, add and write each run, then finish. */
export class Exports {
  private readonly runs: JudgedRun[] = [];

  private constructor(
    private readonly session: Session,
    private readonly options: ExportOptions,
    private readonly folders: Map<string, string>,
    readonly baselines: Baselines,
  ) {}

  /** Refuses all that can be refused before the runs start. */
  static async prepare(session: Session, options: ExportOptions, runs: RunName[]): Promise<Exports> {
    const { report, junit, markdown } = options;
    const keys = runs.map(({ key }) => key);
    const folders = report === undefined ? new Map<string, string>() : await bundleFolders(report, keys);
    await checkOutputFiles({ junit, markdown }, [...folders.values()]);
    return new Exports(session, options, folders, await Baselines.open(session, options, runs));
  }

  /** All of it for a run that is there already. It stores nothing, and refuses a baseline that does not fit. */
  static async writeAll(
    session: Session,
    options: ExportOptions,
    run: RunReader,
  ): Promise<JudgedRun & { location?: BundleLocation }> {
    const exports = await Exports.prepare(session, options, [{ key: run.summary.key, id: run.summary.runId }]);
    const { outcome, ...judged } = await exports.baselines.judge(run);
    if (outcome?.notComparable !== undefined) throw evalsError('NotComparable', outcome.notComparable);
    exports.runs.push(judged);
    const location = await exports.writeBundle(judged);
    await exports.finish();
    return { ...judged, location };
  }

  /** Takes a run that has just ended. It is judged by its baseline, and that verdict is stored. */
  async add(summary: RunSummary): Promise<JudgedRun> {
    const store = await this.session.store();
    const found = await store.runs.find(summary.runId);
    const record = found !== undefined && isRecordOf(summary, found) ? found : undefined;
    if (record === undefined && summary.rows.total > 0 && wantsExports(this.options)) throw otherStore(summary);

    const run = record === undefined ? withoutRows(summary) : await openStoredRun(store, record, summary);
    const { outcome, ...judged } = await this.baselines.judge(run);
    if (record !== undefined && outcome !== undefined) await store.runs.setBaseline(record, outcome);
    this.runs.push(judged);
    return judged;
  }

  /** Takes a run that has its verdict and its bundle already. */
  async addConcluded(id: string): Promise<void> {
    const store = await this.session.store();
    this.runs.push({ run: await openStoredRun(store, await store.runs.get(id)), changes: [] });
  }

  async writeBundle(judged: JudgedRun): Promise<BundleLocation | undefined> {
    const folder = this.folders.get(judged.run.summary.key);
    return folder === undefined ? undefined : persist(judged, folder, this.options);
  }

  /** Writes the files that cover all runs. */
  async finish(): Promise<void> {
    const { runs, options } = this;
    if (runs.length === 0) return;
    if (options.junit !== undefined) await writeOutputFile(options.junit, junit(runs.map(({ run }) => run)));
    if (options.markdown !== undefined) {
      const sections = await Promise.all(runs.map(({ run, changes }) => runSection(run, changes)));
      await writeOutputFile(options.markdown, [markdown(sections)]);
    }
  }
}

/** Another store may well have a run with the same id, from another day. */
function isRecordOf({ status, key, rows, scorers, usage }: RunSummary, record: RunRecord): boolean {
  if (status !== 'completed') return record.key === key && record.total === rows.total;
  const stored = record.summary;
  return (
    hashJson([stored?.key, stored?.rows, stored?.scorers, stored?.usage]) === hashJson([key, rows, scorers, usage])
  );
}

const otherStore = ({ runId }: RunSummary): Error =>
  evalsError(
    'RunNotFound',
    `Run "${runId}" has ended, but its rows are not in this command's store, so it can be neither compared nor exported. ` +
      `Set EVALS_DATABASE_URL to the workers' store, and run "temporal-evals retry ${runId}" with the same options.`,
  );

/** A run that ended before it was recorded, or whose store is out of reach. */
const withoutRows = (summary: RunSummary): RunReader =>
  readerOf({
    summary,
    config: { key: summary.key, params: {}, generation: {}, scorers: [] },
    async *rows() {},
  });
