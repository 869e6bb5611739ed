import { existsSync, lstatSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { MANIFEST, REPORT, ROWS, SUMMARY } from '../bundle/format';
import { hasManifest, loadBundle } from '../bundle/load-bundle';
import { bundlePathsIn } from '../client/open-run';
import { emptySummary } from '../client/run-ending';
import { EvalsError, isFailure, messageOf } from '../errors/errors';
import { redact } from '../errors/secrets';
import { warn } from '../errors/warn';
import { withoutRows } from '../runs/reader';
import { isSlug } from '../runs/variants';
import { judged, verdictOf } from '../runs/verdict';
import type { RunFailure } from '../steps/summary';
import { INDEX, writeOutputFile } from './export-files';

export interface ReportPaths {
  junit?: string | undefined;
  markdown?: string | undefined;
  html?: string | undefined;
  report?: string | undefined;
  /** Of a folder of bundles, only these evaluations' are the command's. */
  keys?: string[];
}

/**
 * Does a command's work. If that throws, the reports that an earlier command left at its paths are made to tell the
 * cause, since a green one would be read as this command's result.
 */
export async function retractingReports<Result>(paths: ReportPaths, work: () => Promise<Result>): Promise<Result> {
  const earlier = [
    ...(['junit', 'markdown', 'html'] as const).flatMap((format) => {
      const file = paths[format];
      if (file === undefined || !isReportFile(file)) return [];
      return { file, retract: (failure: RunFailure) => writeRefusal(file, format, failure) };
    }),
    ...bundlesAt(paths).map((dir) => ({
      file: join(dir, SUMMARY),
      async retract(failure: RunFailure) {
        if (isSlug(basename(dir))) await rm(join(dirname(dir), INDEX), { force: true });
        await markRefused(dir, failure);
      },
    })),
  ].map((report) => ({ ...report, writtenAt: writtenAt(report.file) }));

  try {
    return await work();
  } catch (error) {
    const failure = { type: EvalsError.is(error) ? error.type : 'Error', message: redact(messageOf(error)) };
    for (const report of earlier) {
      const isRenewed = existsSync(report.file) && writtenAt(report.file) !== report.writtenAt;
      if (isRenewed) continue;
      await report.retract(failure).catch((cause: unknown) => {
        warn(`${report.file} is from an earlier command, and could not be replaced: ${messageOf(cause)}`);
      });
    }
    throw error;
  }
}

/** Before a command runs anything, so that it leaves no earlier result even if it is killed. */
export async function removeEarlierFiles(files: (string | undefined)[]): Promise<void> {
  for (const file of files) {
    // A link may lead to a stream. A file that cannot be removed is written over later.
    if (file !== undefined && existsSync(file) && lstatSync(file).isFile()) await rm(file).catch(() => undefined);
  }
}

/** Records in a bundle, if there is one, that a later pass was refused. Its rows stay, so it still serves as a baseline. */
export async function markRefused(dir: string, failure: RunFailure): Promise<void> {
  const bundle = await loadBundle(dir).catch((error: unknown) => {
    if (!isFailure(error, 'InvalidBundle')) throw error;
  });
  if (bundle?.summary.status !== 'completed') return;
  const run = { ...bundle, summary: judged({ ...bundle.summary, failure }) };
  await writeOutputFile(join(dir, SUMMARY), [`${JSON.stringify(run.summary, null, 2)}\n`]);
  if (!existsSync(join(dir, REPORT))) return;
  const { verdictsPage } = await import('../report/html/comparison');
  const page = verdictsPage([{ name: run.summary.key, verdict: verdictOf(run.summary), note: HOW_TO_SEE_ROWS }]);
  await writeOutputFile(join(dir, REPORT), [page]);
}

const HOW_TO_SEE_ROWS = 'This folder keeps the rows of the earlier pass. "temporal-evals report" makes a page of them.';

const writtenAt = (file: string): number | undefined => (existsSync(file) ? statSync(file).mtimeMs : undefined);

/** A path that was refused for naming a part of a bundle holds no report. */
const isReportFile = (file: string): boolean =>
  existsSync(file) &&
  statSync(file).isFile() &&
  !(hasManifest(dirname(file)) && [MANIFEST, ROWS, SUMMARY, REPORT].includes(basename(file)));

function bundlesAt({ report, keys }: ReportPaths): string[] {
  if (!report) return [];
  if (hasManifest(report)) return [resolve(report)];
  return bundlePathsIn(report).filter((dir) => keys?.includes(relative(report, dir).split(sep)[0] ?? '') ?? true);
}

async function writeRefusal(file: string, format: 'junit' | 'markdown' | 'html', failure: RunFailure): Promise<void> {
  const run = withoutRows(emptySummary('', 'temporal-evals', 'failed', failure));
  if (format === 'junit') return writeOutputFile(file, (await import('../report/junit')).junit([run]));
  if (format === 'html') {
    const { verdictsPage } = await import('../report/html/comparison');
    return writeOutputFile(file, [verdictsPage([{ name: run.summary.key, verdict: verdictOf(run.summary) }])]);
  }
  const { markdown, runSection } = await import('../report/markdown');
  return writeOutputFile(file, [markdown([await runSection(run)])]);
}
