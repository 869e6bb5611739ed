import { createWriteStream } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { evalsError, invalidInput, messageOf } from '../errors/errors';
import { AnnotationIndex } from '../runs/annotation';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { isRecord } from '../text/json';
import { replaceBundle } from './bundle-folder';
import { type BundledFile, EVIDENCE, FORMAT, MANIFEST, REPORT, ROWS, SUMMARY, VERSION } from './format';

/** Renders `report.html`. It is given every row once, as the bundle holds it. */
export interface ReportPage {
  add(row: RowResult): void;
  render(): AsyncIterable<Buffer | string>;
}

/** Absolute paths. */
export interface BundleLocation {
  outputDir: string;
  /** The HTML report, if one was written. */
  dashboardPath?: string;
}

export async function writeBundle(run: RunReader, dir: string, page?: ReportPage): Promise<BundleLocation> {
  if (typeof dir !== 'string' || dir === '') throw invalidInput('A bundle needs the path of a folder.');
  const outputDir = resolve(dir);
  await replaceBundle(outputDir, (draft) => writeParts(run, draft, page)).catch((error: unknown) => {
    if (!isRecord(error) || !('syscall' in error && 'errno' in error)) throw error;
    // The system's message goes on to name the draft, which is gone.
    const cause = messageOf(error).split(', ')[0] ?? '';
    throw evalsError('CannotWrite', `Cannot write the bundle ${outputDir}: ${cause}`, { cause: error });
  });
  return page ? { outputDir, dashboardPath: join(outputDir, REPORT) } : { outputDir };
}

async function writeParts(run: RunReader, draft: string, page?: ReportPage): Promise<void> {
  const known = new AnnotationIndex(await run.annotations());
  async function* lines(): AsyncIterable<string> {
    for await (const stored of run.rows()) {
      const evidence = await copyEvidence(run, stored, draft);
      const annotations = known.of(stored).map(({ id, trial, ...annotation }) => annotation);
      const row = { ...stored, evidence, annotations: annotations.length > 0 ? annotations : undefined };
      page?.add(row);
      yield `${JSON.stringify(row)}\n`;
    }
  }
  await mkdir(join(draft, EVIDENCE));
  await pipeline(lines, createWriteStream(join(draft, ROWS)));
  if (page !== undefined) await pipeline(page.render(), createWriteStream(join(draft, REPORT)));

  const writeJson = (name: string, value: unknown) =>
    writeFile(join(draft, name), `${JSON.stringify(value, null, 2)}\n`);
  const { summary, config, startedAt, file, provenance, rescoreOf, limit, choice, outputsId } = run;
  await writeJson(SUMMARY, summary);
  await writeJson(MANIFEST, {
    format: FORMAT,
    version: VERSION,
    runId: summary.runId,
    startedAt: new Date(startedAt).toISOString(),
    config,
    provenance,
    rescoreOf,
    limit,
    choice,
    outputsId,
    file: file && { relative: relative('.', file).replaceAll(sep, '/'), absolute: file },
  });
}

async function copyEvidence(run: RunReader, row: RowResult, draft: string): Promise<BundledFile[] | undefined> {
  if (row.evidence === undefined) return undefined;
  const names = portableNames(row.evidence.map(({ path }) => path));
  const copies: BundledFile[] = [];
  for (const [position, file] of row.evidence.entries()) {
    const ref = `${EVIDENCE}/${row.index}/${names[position] ?? ''}`;
    await mkdir(dirname(join(draft, ref)), { recursive: true });
    await writeFile(join(draft, ref), await run.readEvidence(row, file));
    copies.push({ ...file, ref });
  }
  return copies;
}

const UNPORTABLE = /[^\w./ -]|(^|\/)[. ]|[. ](\/|$)|(^|\/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)/i;

/**
 * A bundle travels through CI artifacts and other systems, which drop hidden files, refuse some characters and fold
 * case. A row with such a name has its files numbered; `path` still tells their own names.
 */
function portableNames(paths: string[]): string[] {
  const distinct = new Set(paths.map((path) => path.toLowerCase())).size === paths.length;
  if (distinct && !paths.some((path) => UNPORTABLE.test(path))) return paths;
  return paths.map((path, position) => `${position}-${path.slice(-100).replace(/[^\w.-]|\.$/g, '_')}`);
}
