import { evalsError, invalidInput, isFailure } from '../common/errors';
import { type BundleLocation, writeBundle } from '../bundle/write-bundle';
import { readChangedRows } from '../analysis/changed-rows';
import { checkFinished, checkScorers, pairRows } from '../analysis/comparable';
import { checkCompareOptions, type CompareOptions, compareSheets } from '../analysis/compare-sheets';
import { junit } from '../report/junit';
import { markdown, runSection } from '../report/markdown';
import { readScoreSheet, type ScoreSheet } from '../analysis/score-sheet';
import { gateOnBaseline, type ReportedRun } from '../report/verdict';
import type { ScorerConfig } from '../runs/config';
import { bundleFolders, checkOutputFiles, writeOutputFile } from './export-files';
import { type Candidate, isBundle, openBaselines } from './open-run';
import type { Session } from './session';
import { note } from './terminal';

export interface ExportOptions extends CompareOptions {
  report?: string;
  dashboard?: boolean;
  baseline?: string;
  junit?: string;
  markdown?: string;
}

/** A run that is about to start, with as much as is known of it. */
export interface ExpectedRun extends Candidate {
  scorers?: readonly ScorerConfig[];
  rowIds?: () => Promise<Set<string> | undefined>;
}

interface Baseline {
  sheet: ScoreSheet;
  /** What to call it in a command. */
  name: string;
}

/** Does for a command's runs what `--baseline`, `--report`, `--junit` and `--markdown` ask. */
export class Exporter {
  private readonly runs: ReportedRun[] = [];

  private constructor(
    private readonly options: ExportOptions,
    private readonly folders: Map<string, string>,
    private readonly baselines: Map<string, Baseline>,
  ) {}

  /** Refuses all that can be refused before the runs start. */
  static async prepare(session: Session, options: ExportOptions, expected: ExpectedRun[]): Promise<Exporter> {
    const { report, baseline, alpha, minPaired, junit, markdown } = options;
    if (baseline === undefined && (alpha ?? minPaired) !== undefined)
      throw invalidInput('--alpha and --min-paired need --baseline.');
    const keys = expected.map(({ key }) => key);
    const folders = report === undefined ? new Map<string, string>() : await bundleFolders(report, keys);
    await checkOutputFiles({ junit, markdown }, [...folders.values()]);
    const baselines =
      baseline === undefined ? new Map<string, Baseline>() : await checkBaselines(session, baseline, options, expected);
    return new Exporter(options, folders, baselines);
  }

  /** All of it for a run that is there already. A baseline that does not fit is refused before anything is written. */
  static async exportOne(
    session: Session,
    options: ExportOptions,
    run: ReportedRun,
  ): Promise<ReportedRun & { location?: BundleLocation }> {
    const { key, runId: id } = run.summary;
    const exporter = await Exporter.prepare(session, options, [{ key, id }]);
    const reported = await exporter.add(run);
    const { notComparable } = reported.summary;
    if (options.baseline !== undefined && notComparable !== undefined) throw evalsError('NotComparable', notComparable);
    const location = await exporter.writeBundle(reported);
    await exporter.finish();
    return { ...reported, location };
  }

  /** Compares a run with its baseline, and keeps it for {@link finish}. */
  async add(run: ReportedRun): Promise<ReportedRun> {
    const baseline = this.baselines.get(run.summary.key);
    const reported = baseline === undefined ? run : await this.compare(run, baseline);
    this.runs.push(reported);
    return reported;
  }

  async writeBundle(run: ReportedRun): Promise<BundleLocation | undefined> {
    const folder = this.folders.get(run.summary.key);
    return folder === undefined ? undefined : writeBundle(run, folder, this.options);
  }

  /** Writes the files that cover all runs. */
  async finish(): Promise<void> {
    const { runs, options } = this;
    if (runs.length === 0) return;
    if (options.junit !== undefined) await writeOutputFile(options.junit, junit(runs));
    if (options.markdown !== undefined)
      await writeOutputFile(options.markdown, [markdown(await Promise.all(runs.map(runSection)))]);
  }

  private async compare(run: ReportedRun, { sheet, name }: Baseline): Promise<ReportedRun> {
    // A run that broke off would only show as a regression, which is not what is wrong with it.
    if (run.summary.status !== 'completed') return { ...run, summary: gateOnBaseline(run, {}) };
    try {
      const { comparison, changes } = compareSheets(sheet, await readScoreSheet(run), settingsOf(this.options), name);
      const summary = gateOnBaseline(run, { comparison });
      return { ...run, summary, changes: await readChangedRows(changes, sheet.run, run) };
    } catch (error) {
      if (!isFailure(error, 'NotComparable')) throw error;
      return { ...run, summary: gateOnBaseline(run, { notComparable: error.message }) };
    }
  }
}

export const settingsOf = ({ alpha, minPaired }: CompareOptions) => checkCompareOptions({ alpha, minPaired });

export const nameOf = (run: ReportedRun): string => (isBundle(run) ? run.outputDir : run.summary.runId);

async function checkBaselines(
  session: Session,
  reference: string,
  options: CompareOptions,
  expected: ExpectedRun[],
): Promise<Map<string, Baseline>> {
  const { minPaired } = settingsOf(options);
  const runs = await openBaselines(session, reference, expected);
  const baselines = new Map<string, Baseline>();
  for (const { key, id, scorers, rowIds } of expected) {
    const base = runs.get(key);
    if (base === undefined) {
      note(`warning: the baseline has no run of "${key}", so its own gates apply.`);
      continue;
    }
    if (!isBundle(base) && base.summary.runId === id) throw invalidInput(`Run "${id}" cannot be its own baseline.`);
    const name = nameOf(base);
    if (scorers !== undefined) checkScorers(base, scorers, name);
    checkFinished(base, minPaired);
    const sheet = await readScoreSheet(base);
    const ids = await rowIds?.();
    if (ids !== undefined) pairRows(sheet.marks, ids, minPaired);
    baselines.set(key, { sheet, name });
  }
  return baselines;
}
