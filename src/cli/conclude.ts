import type { BundleLocation } from '../bundle/write-bundle';
import { warn } from '../common/warn';
import { datasetRowsOf, isLoaded } from '../runs/run';
import { verdictOf } from '../runs/verdict';
import type { JudgedRun } from '../runtime/baselines';
import type { ExportOptions, Exports } from '../runtime/exports';
import type { Session } from '../runtime/session';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { estimateText } from './text/cost';
import { exitBy } from './exit-codes';
import { locationText, summaryText } from './text/summary';
import { note, oneLine, plain, print, printJson } from './terminal';

export interface OutputOptions extends ExportOptions {
  json?: boolean;
}

/**
 * Judges, exports and prints a run that has ended, and sets the exit code by its verdict.
 *
 * @param printText Prints it for people.
 */
export async function conclude(
  session: Session,
  exports: Exports,
  summary: RunSummary,
  options: OutputOptions,
  printText = printAsText,
): Promise<JudgedRun> {
  const judged = await exports.add(summary);
  exitBy(verdictOf(judged.run.summary));
  let report: BundleLocation | undefined;
  try {
    report = await exports.writeBundle(judged);
  } finally {
    // A full disk must not hide how the run went.
    await (options.json ? printAsJson : printText)(judged, report, await session.store());
  }
  return judged;
}

export async function printAsJson(
  { run: { summary } }: JudgedRun,
  report: BundleLocation | undefined,
  store: Store,
): Promise<void> {
  const { failure, notComparable } = summary;
  if (failure !== undefined) note(`${failure.type}: ${plain(failure.message)}`);
  if (notComparable !== undefined) note(`error: ${plain(notComparable)}`);
  const estimate = await estimateText(summary, store);
  if (estimate !== undefined) note(estimate);
  await printJson({ ...summary, report });
}

async function printAsText(judged: JudgedRun, report: BundleLocation | undefined, store: Store): Promise<void> {
  await print(`\n${await summaryText(judged, store)}${report ? `\n${locationText(report)}` : ''}`);
}

export async function noteIfContinued(store: Store, id: string): Promise<void> {
  const run = await store.runs.find(id);
  if (run === undefined || !isLoaded(run)) return;
  note(`Continuing run ${oneLine(run.id, 200)}: only its errors and pending rows are redone.`);
  const { limit, choice } = run.spec;
  if (choice !== undefined) warn('it began with a choice of rows, and keeps those rows. Others need a new id.');
  else if (limit === datasetRowsOf(run))
    warn(`it began with --limit ${limit}, and keeps those rows. More need a new id.`);
}
