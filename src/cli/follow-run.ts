import type { Catalog } from '../definitions/definition';
import type { BundleLocation } from '../bundle/write-bundle';
import type { ReportedRun } from '../report/verdict';
import type { StartedRun } from '../runtime/local-runner';
import type { RunInput } from '../runtime/run-input';
import type { RunSummary } from '../steps/summary';
import type { Store } from '../store/store';
import { EXIT, exitCodeOf, raiseExitCode } from './exit-codes';
import type { ExportOptions } from './exporter';
import { withProgress } from './progress';
import { onStopSignal } from './signals';
import { locationText, summaryText } from './summary-text';
import { note, oneLine, plain, print, printJson } from './terminal';

export interface OutputOptions extends ExportOptions {
  json?: boolean;
}

export interface PlannedRun {
  input: RunInput;
  id?: string;
}

/** Waits for a run that this command owns. Ctrl-C cancels it. */
export async function followOwnRun({ handle, key, ending }: StartedRun): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note('\nCancelling. Finished rows are kept. Press Ctrl-C again to quit at once.');
    handle.cancel().catch(() => undefined);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

/** Waits for a run on deployed workers. Ctrl-C only stops the waiting. */
export async function followDeployedRun({ handle, key, ending }: StartedRun): Promise<RunSummary> {
  const stopListening = onStopSignal(() => {
    note(`\nThe run goes on. To stop it: temporal-evals cancel ${oneLine(handle.runId, 200)}`);
    process.exit(EXIT.failed);
  });
  return withProgress(handle, key, ending).finally(stopListening);
}

export type Conclude = (summary: RunSummary, store: Store) => Promise<void>;

/**
 * Lends the function that concludes each planned run. What the options ask beyond printing is checked before `use`
 * starts a run, and written afterwards.
 *
 * @param catalog The runs' definitions, if this process has them.
 */
export async function withConclusion(
  options: OutputOptions,
  planned: PlannedRun[],
  catalog: Catalog | undefined,
  use: (conclude: Conclude) => Promise<void>,
): Promise<void> {
  if (!wantsExports(options)) return use((summary, store) => concludeRun({ summary }, store, options));
  const { concludeWithExports } = await import('./conclude-with-exports');
  return concludeWithExports(options, planned, catalog, use);
}

export const wantsExports = ({ report, baseline, alpha, minPaired, junit, markdown }: ExportOptions): boolean =>
  (report ?? baseline ?? alpha ?? minPaired ?? junit ?? markdown) !== undefined;

/** Prints how a run ended, and sets the exit code by it. */
export async function concludeRun(
  { summary, changes, report }: Pick<ReportedRun, 'summary' | 'changes'> & { report?: BundleLocation },
  store: Store,
  { json }: OutputOptions,
): Promise<void> {
  const { failure, notComparable } = summary;
  if (json) {
    if (failure !== undefined) note(`${failure.type}: ${plain(failure.message)}`);
    if (notComparable !== undefined) note(`error: ${plain(notComparable)}`);
    await printJson({ ...summary, report });
  } else {
    await print(`\n${await summaryText(summary, { store, changes })}${report ? `\n${locationText(report)}` : ''}`);
  }
  raiseExitCode(notComparable === undefined ? exitCodeOf(summary) : EXIT.refused);
}

export async function noteIfContinued(store: Store, id: string | undefined): Promise<void> {
  const run = id === undefined ? undefined : await store.runs.find(id);
  if (run === undefined) return;
  note(`Continuing run ${oneLine(run.id, 200)}: only its errors and pending rows are redone.`);
  const { limit } = run.spec;
  if (limit === run.total) note(`warning: it began with --limit ${limit}, and keeps those rows. More need a new id.`);
}
