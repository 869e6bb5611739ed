import { hash } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { z } from 'zod';
import type { Annotation } from '../runs/annotation';
import type { RunConfig } from '../runs/config';
import { readerOf, type RunReader } from '../runs/reader';
import type { EvidenceFile } from '../runs/result';
import type { RowResult } from '../runs/row-result';
import { NumberList } from '../stats/number-list';
import { gatedSummary } from '../steps/comparison';
import type { RunSummary } from '../steps/summary';
import * as format from './format';
import { invalidBundle, MANIFEST, ROWS, SUMMARY } from './format';
import { check, readBytes, readJson, readJsonLines, sizeInside } from './read-files';

/** 52 bits, which a number holds exactly. */
const fingerprintOf = (id: string): number => parseInt(hash('sha256', id).slice(0, 13), 16);

/** Finds a repeated id with 8 bytes a row, where a set of the ids would take ten times that. */
class RepeatedIds {
  private readonly fingerprints = new NumberList();

  add(id: string): void {
    this.fingerprints.push(fingerprintOf(id));
  }

  /** @param rows Those that were added. They are read only if two fingerprints are equal, which chance may explain. */
  async findIn<Row extends { id: string }>(rows: AsyncIterable<Row>): Promise<Row | undefined> {
    const sorted = this.fingerprints.values.sort();
    const suspects = new Set<number>();
    for (const [position, fingerprint] of sorted.entries())
      if (fingerprint === sorted[position + 1]) suspects.add(fingerprint);
    if (suspects.size === 0) return undefined;

    const seen = new Set<string>();
    for await (const row of rows) {
      if (seen.has(row.id)) return row;
      if (suspects.has(fingerprintOf(row.id))) seen.add(row.id);
    }
    return undefined;
  }
}

/** A row whose evidence has its `ref`: the file's place in the bundle, relative to its folder. */
export interface BundledRow extends RowResult {
  evidence?: format.BundledFile[];
  /** People's annotations of its output. */
  annotations?: format.BundledAnnotation[];
}

/** An exported run. It holds nothing that needs closing. */
export interface Bundle extends RunReader {
  /** Where it is now, as an absolute path. */
  readonly outputDir: string;
  rows(): AsyncIterable<BundledRow>;
}

export const isBundle = (run: RunReader): run is Bundle => 'outputDir' in run;

export const isFolder = (path: string): boolean => existsSync(path) && statSync(path).isDirectory();

export const hasManifest = (dir: string): boolean => existsSync(join(dir, MANIFEST));

/** The names of the bundles in a folder, which are keys when several evaluations were exported to it. */
export const bundlesIn = (dir: string): string[] =>
  isFolder(dir)
    ? readdirSync(dir)
        .filter((name) => hasManifest(join(dir, name)))
        .sort()
    : [];

/**
 * Opens a bundle that `persist`, `report` or `run --report` wrote, wherever it has been moved. It needs no store.
 * Every row is checked first, in flat memory, and an evidence file's content when it is read.
 *
 * @throws EvalsError `InvalidBundle` when it is damaged, is of a newer version, or refers to a file outside itself.
 */
export async function loadBundle(dir: string): Promise<Bundle> {
  const outputDir = resolve(dir);
  const { runId, config, startedAt, file, provenance, rescoreOf, limit, choice, outputsId } =
    await readManifest(outputDir);
  const summary = check(gatedSummary, await readJson(outputDir, SUMMARY), join(outputDir, SUMMARY));
  if (summary.runId !== runId)
    throw invalidBundle(`In ${outputDir}, ${SUMMARY} and ${MANIFEST} are of different runs.`);

  const rows = () => readRows(outputDir, summary.rows.total, format.bundledRow);
  const annotations = await checkRows(rows, summary, config.scorers, outputDir);
  // Every row has just been checked, and that is most of the cost of reading one.
  const checked = {
    config: config as RunConfig,
    summary,
    startedAt: Date.parse(startedAt),
    limit,
    choice,
    outputsId,
    annotations: () => Promise.resolve(annotations),
    rows: () => readRows(outputDir, summary.rows.total, hasIndex),
  };
  return {
    ...readerOf(checked),
    outputDir,
    name: outputDir,
    provenance,
    rescoreOf,
    // Another checkout has the file at the same relative place.
    file: file && (existsSync(file.relative) ? resolve(file.relative) : file.absolute),
    rows,
    readEvidence: (_row, evidence) => readEvidence(outputDir, evidence),
  };
}

/** Gives the rows' annotations, which spares reading them all again. */
async function checkRows(
  rows: () => AsyncIterable<BundledRow>,
  summary: RunSummary,
  scorers: { name: string }[],
  dir: string,
): Promise<Annotation[]> {
  const { trials = 1 } = summary;
  if (summary.rows.total % trials !== 0)
    throw invalidBundle(`${join(dir, SUMMARY)} counts ${summary.rows.total} rows, which is no multiple of its trials.`);
  const rowAt = (index: number): string => `${join(dir, ROWS)}: the row at index ${index}`;
  const ids = new RepeatedIds();
  const found: Annotation[] = [];
  let previousId: string | undefined;
  for await (const { id, index, trial = 0, scores, evidence = [], annotations = [] } of rows()) {
    if (trial !== index % trials || (trial > 0 && id !== previousId))
      throw invalidBundle(`${rowAt(index)} is not in its place among the trials of its row.`);
    // A comparison would count a score that it cannot find as 0.
    if (scorers.some(({ name }, position) => scores[position]?.name !== name))
      throw invalidBundle(`${rowAt(index)} does not have the scorers that ${MANIFEST} lists.`);
    if (trial === 0) ids.add(id);
    previousId = id;
    for (const { ref } of evidence) await sizeInside(dir, ref);
    for (const annotation of annotations) found.push({ ...annotation, id, trial });
  }
  const repeat = await ids.findIn(firstTrials(rows()));
  if (repeat !== undefined) throw invalidBundle(`${rowAt(repeat.index)} repeats an earlier id.`);
  return found;
}

async function* firstTrials(rows: AsyncIterable<BundledRow>): AsyncIterable<BundledRow> {
  for await (const row of rows) if ((row.trial ?? 0) === 0) yield row;
}

async function readManifest(dir: string) {
  if (!hasManifest(dir)) throw invalidBundle(whyNoBundle(dir));
  const path = join(dir, MANIFEST);
  const value = await readJson(dir, MANIFEST);
  const version = format.manifestHead.safeParse(value).data?.version;
  if (version === undefined)
    throw invalidBundle(`${dir} is not a bundle: temporal-evals did not write its ${MANIFEST}.`);
  if (version > format.VERSION) {
    throw invalidBundle(
      `${dir} is a bundle of version ${version}, and this temporal-evals reads up to version ${format.VERSION}. Upgrade temporal-evals.`,
    );
  }
  return check(format.manifest, value, path);
}

function whyNoBundle(dir: string): string {
  if (!existsSync(dir)) return `There is no bundle at ${dir}: there is no such folder.`;
  if (!isFolder(dir)) return `${dir} is a file. Name the bundle's folder.`;
  const inner = bundlesIn(dir);
  if (inner.length > 0) return `${dir} is a folder of bundles. Name one of them: ${inner.slice(0, 20).join(', ')}.`;
  return `${dir} is not a bundle, or its export did not finish: it has no ${MANIFEST}.`;
}

const hasIndex = format.bundledRow.pick({ index: true });

async function* readRows(dir: string, total: number, schema: z.ZodType<{ index: number }>): AsyncIterable<BundledRow> {
  let index = 0;
  for await (const { value, place } of readJsonLines(dir, ROWS)) {
    const found = check(schema, value, place).index;
    if (found !== index++) throw invalidBundle(`${place} has index ${found}, where ${index - 1} belongs.`);
    // The value as it was written, since the schema's copy lacks the fields that need no check.
    yield value as BundledRow;
  }
  if (index !== total) throw invalidBundle(`${join(dir, ROWS)} has ${index} rows, and the run has ${total}.`);
}

async function readEvidence(dir: string, { ref, bytes, sha256 }: EvidenceFile & { ref?: string }): Promise<Uint8Array> {
  if (ref === undefined) throw invalidBundle(`That evidence is not from the bundle ${dir}.`);
  const content = await readBytes(dir, ref, bytes);
  if (content !== undefined && hash('sha256', content) === sha256) return content;
  throw invalidBundle(
    `${join(dir, ref)} has changed since it was exported: its SHA-256 differs. ` +
      'If git changed its line ends, mark the bundle as -text in .gitattributes.',
  );
}
