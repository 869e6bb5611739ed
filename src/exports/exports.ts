import { dirname, join } from 'node:path';
import { type Leaderboard, type Line, rankRuns } from '../analysis/leaderboard';
import { shortenAmong } from '../analysis/leaderboard/names';
import { type BaselineOptions, Baselines, type JudgedRun } from '../baselines/baselines';
import { REPORT } from '../bundle/format';
import { type BundleLocation, writeBundle } from '../bundle/write-bundle';
import { nameOfRun, type RunName, titleOf } from '../client/open-run';
import { emptySummary } from '../client/run-ending';
import type { Session } from '../client/session';
import { evalsError } from '../errors/errors';
import { junit } from '../report/junit';
import { leaderboardSection, markdown, runSection } from '../report/markdown';
import { type RunReader, withoutRows } from '../runs/reader';
import type { RunRecord } from '../runs/run';
import type { RunFailure, RunSummary } from '../steps/summary';
import { openStoredRun } from '../store/stored-run';
import { hashJson } from '../text/json';
import { markRefused, removeEarlierFiles } from './earlier-reports';
import { bundleFolders, checkOutputFiles, INDEX, writeOutputFile } from './export-files';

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
  const page = dashboard ? await (await import('../report/html/run-page')).RunPage.of(run, { changes }) : undefined;
  return writeBundle(run, dir, page);
}

export interface RankedVariants {
  board: Leaderboard;
  /** The page about them, if one was written. */
  indexPath?: string;
}

const NO_RESULT = { type: 'Interrupted', message: 'It has no result. The output of the command says why.' };

/** Does what `baseline`, `report`, `junit` and `markdown` ask: prepare, add and write each run, then finish. */
export class Exports {
  private readonly runs: JudgedRun[] = [];
  private readonly boards: Leaderboard[] = [];
  /** By folder: why it gets no new bundle. */
  private readonly unwritten = new Map<string, RunFailure>();

  private constructor(
    private readonly session: Session,
    private readonly options: ExportOptions,
    private readonly planned: RunName[],
    /** By run id. */
    private readonly folders: Map<string, string>,
    readonly baselines: Baselines,
  ) {}

  /** Refuses all that can be refused before the runs start. */
  static async prepare(session: Session, options: ExportOptions, runs: RunName[]): Promise<Exports> {
    const { report, junit, markdown } = options;
    const folders = report === undefined ? new Map<string, string>() : await bundleFolders(report, runs);
    await checkOutputFiles({ junit, markdown }, [...folders.values()]);
    const baselines = await Baselines.open(session, options, runs);
    await removeEarlierFiles([junit, markdown]);
    return new Exports(session, options, runs, folders, baselines);
  }

  /** All of it for a run that is there already. It stores nothing, and refuses a baseline that does not fit. */
  static async writeAll(
    session: Session,
    options: ExportOptions,
    run: RunReader,
  ): Promise<JudgedRun & { location?: BundleLocation }> {
    const exports = await Exports.prepare(session, options, [nameOfRun(run)]);
    const { outcome, ...judged } = await exports.baselines.judge(run);
    if (outcome?.notComparable !== undefined) throw evalsError('NotComparable', outcome.notComparable);
    exports.runs.push(judged);
    const location = await exports.writeBundle(judged);
    await exports.finish();
    return { ...judged, location };
  }

  /** Takes a run that has just ended. */
  async add(summary: RunSummary): Promise<JudgedRun> {
    const store = await this.session.store();
    const found = await store.runs.find(summary.runId);
    const record = found !== undefined && isRecordOf(summary, found) ? found : undefined;
    if (record === undefined && summary.rows.total > 0 && wantsExports(this.options)) throw otherStore(summary);

    const judged =
      record === undefined
        ? { run: withoutRows(summary), changes: [] }
        : await this.baselines.conclude(await openStoredRun(store, record, summary), record, store);
    this.runs.push(judged);
    return judged;
  }

  /** Takes a variant that was refused. It has no bundle, and is listed so that its absence is not missed. */
  addRefused(summary: RunSummary): JudgedRun {
    const judged = { run: withoutRows(summary), changes: [] };
    this.runs.push(judged);
    const folder = this.folders.get(summary.runId);
    if (folder !== undefined) this.unwritten.set(folder, summary.failure ?? NO_RESULT);
    this.folders.delete(summary.runId);
    return judged;
  }

  /** Takes a run that has its verdict and its bundle already. */
  async addConcluded(name: RunName): Promise<void> {
    const store = await this.session.store();
    const record = await store.runs.find(name.id);
    if (record === undefined) return this.addMissing(name);
    this.runs.push({ run: await openStoredRun(store, record), changes: [] });
  }

  /** Takes a planned run that has no result, with the cause if the store knows one. */
  async addMissing({ id, key }: RunName): Promise<void> {
    const cause = await this.session
      .store()
      .then(async (store) => (await store.stepErrors.get(id)) ?? (await store.runs.find(id))?.failure)
      .catch(() => undefined);
    this.addRefused(emptySummary(id, key, 'failed', cause ?? NO_RESULT));
  }

  async writeBundle(judged: JudgedRun): Promise<BundleLocation | undefined> {
    const folder = this.folders.get(judged.run.summary.runId);
    return folder === undefined ? undefined : persist(judged, folder, this.options);
  }

  /** Ranks the variants of a key once they have all been added, and writes their page beside their bundles. */
  async rankVariants(key: string): Promise<RankedVariants> {
    const { alpha, minPaired, dashboard = true } = this.options;
    const runs = this.runs.map(({ run }) => run).filter(({ summary }) => summary.key === key);
    const variantOf = ({ summary }: RunReader) => this.planned.find(({ id }) => id === summary.runId)?.variant;
    const names = runs.map((run) => variantOf(run)?.name ?? run.name);
    const board = await rankRuns(runs, { alpha, minPaired }, names);

    const [folder] = runs.flatMap(({ summary }) => this.folders.get(summary.runId) ?? []);
    const indexPath = folder === undefined || !dashboard ? undefined : join(dirname(folder), INDEX);
    this.boards.push(board);
    if (indexPath !== undefined) {
      const { leaderboardPage } = await import('../report/html/leaderboard');
      const runHref = ({ run }: Line) =>
        this.folders.has(run.summary.runId) ? `./${variantOf(run)?.slug ?? ''}/${REPORT}` : undefined;
      await writeOutputFile(indexPath, [await leaderboardPage({ board, runHref })]);
    }
    return { board, indexPath };
  }

  /** Writes the files that cover all runs. One that the command never finished is in them too, as failed. */
  async finish(): Promise<void> {
    const { options } = this;
    if (this.runs.length === 0) return;
    const added = new Set(this.runs.map(({ run }) => run.summary.runId));
    for (const name of this.planned) if (!added.has(name.id)) await this.addMissing(name);
    for (const [folder, failure] of this.unwritten) await markRefused(folder, failure);
    const dropped = this.baselines.dropped.map((summary) => ({ run: withoutRows(summary), changes: [] }));
    const runs = [...dropped, ...this.runs];
    const names = new Map(this.planned.map((run) => [run.id, titleOf(run)]));
    if (options.junit !== undefined)
      await writeOutputFile(
        options.junit,
        junit(
          runs.map(({ run }) => run),
          [],
          names,
        ),
      );
    if (options.markdown !== undefined) {
      const titleFor = ({ summary }: RunReader): string =>
        shortenAmong(names.get(summary.runId) ?? summary.key, [...names.values()], 160);
      const tables = this.boards.map(leaderboardSection);
      const sections = await Promise.all(runs.map(({ run, changes }) => runSection(run, changes, titleFor(run))));
      await writeOutputFile(options.markdown, [markdown([...tables, ...sections])]);
    }
  }
}

/** Another store may well have a run with the same id, from another day. */
function isRecordOf({ status, key, rows, scorers, usage }: RunSummary, record: RunRecord): boolean {
  if (status !== 'completed') return record.key === key && record.total === rows.total;
  const stored = record.summary;
  // The scorers' gates are left out, since a baseline changes them.
  const meansOf = (all: RunSummary['scorers'] = []) => all.map(({ name, mean }) => [name, mean]);
  return (
    hashJson([stored?.key, stored?.rows, meansOf(stored?.scorers), stored?.usage]) ===
    hashJson([key, rows, meansOf(scorers), usage])
  );
}

const otherStore = ({ runId }: RunSummary): Error =>
  evalsError(
    'RunNotFound',
    `Run "${runId}" has ended, but its rows are not in this command's store, so it can be neither compared nor exported. ` +
      `Set EVALS_DATABASE_URL to the workers' store, and run "temporal-evals retry ${runId}" with the same options.`,
  );
