import { invalidInput } from '../errors/errors';
import type { RowChoice } from '../steps/inputs';
import { asText, hashJson, isRecord } from '../text/json';
import type { Annotation } from './annotation';
import type { RunConfig } from './config';
import type { Provenance } from './provenance';
import type { EvidenceFile } from './result';
import { headOfRow, type NamedHead } from './row-head';
import type { RowResult } from './row-result';
import type { GatedSummary } from './verdict';

/** A run to read, whether it lies in the store or in a bundle. */
export interface RunReader {
  readonly config: RunConfig;
  readonly summary: GatedSummary;
  /** In epoch milliseconds. */
  readonly startedAt: number;
  /** The definition's file. */
  readonly file?: string;
  /** Streams the rows in the dataset's order. */
  rows(): AsyncIterable<RowResult>;
  readEvidence(row: RowResult, file: EvidenceFile): Promise<Uint8Array>;
  /** @internal What to call it in a command: its id, or its bundle's folder. */
  readonly name: string;
  /** @internal */
  readonly provenance?: Provenance;
  /** @internal For a rescore, the id of the run or the folder of the bundle that its outputs came from. */
  readonly rescoreOf?: string;
  /** @internal Set when it took the dataset's first rows only. */
  readonly limit?: number;
  /** @internal Set when it took chosen rows only. */
  readonly choice?: RowChoice;
  /** @internal Names its outputs as a whole. A rescore has the id of the run that made them. */
  readonly outputsId: string;
  /** @internal People's annotations. Some may be of other runs' outputs, which an `AnnotationIndex` tells apart. */
  annotations(): Promise<Annotation[]>;
  /** @internal Streams each row's id and scores, and the metadata fields or variables with these names. */
  heads(fields?: readonly string[]): AsyncIterable<NamedHead>;
  /** @internal Is false only if no score has a label. A reader that would have to read every row to tell lacks it. */
  mayHaveLabels?(): Promise<boolean>;
  /** @internal Streams only these rows, in the dataset's order. */
  rowsAt(indexes: Iterable<number>): AsyncIterable<RowResult>;
}

/** Of a run that made its outputs itself. Two stores may have runs with the same id, but hardly from the same moment. */
export const outputsIdOf = (runId: string, startedAt: number): string => hashJson([runId, startedAt]).slice(0, 16);

/** What a user may pass for a run: a result of `evaluate`, or a loaded bundle. */
export type ComparableRun = Pick<RunReader, 'config' | 'summary' | 'rows'>;

/** Refuses what plain JavaScript may pass for a run, such as only its summary, or all results of a matrix. */
export function checkComparable(run: ComparableRun, role: string): ComparableRun {
  const given: unknown = run;
  if (isRecord(given) && isRecord(given.config) && isRecord(given.summary) && typeof given.rows === 'function')
    return run;
  throw invalidInput(`The ${role} must be one result of evaluate, a loaded bundle, or a string that names one.`);
}

/** Makes a reader of a run that may have nothing but a stream of whole rows. */
export function readerOf(run: ComparableRun & Partial<RunReader>): RunReader {
  const { config, summary, provenance, rescoreOf, file, name = summary.runId, startedAt = Date.now() } = run;
  const { limit, choice, outputsId = outputsIdOf(summary.runId, startedAt) } = run;
  const rows = () => run.rows();
  async function* heads(fields?: readonly string[]): AsyncIterable<NamedHead> {
    for await (const row of rows()) yield headOfRow(row, config.scorers, fields);
  }
  async function* rowsAt(indexes: Iterable<number>): AsyncIterable<RowResult> {
    const left = new Set(indexes);
    for await (const row of left.size === 0 ? [] : rows()) {
      if (left.delete(row.index)) yield row;
      if (left.size === 0) return;
    }
  }
  const noEvidence = () => Promise.reject(new Error(`The evidence of run "${summary.runId}" is not at hand.`));
  const methods = {
    heads: run.heads ?? heads,
    rowsAt: run.rowsAt ?? rowsAt,
    readEvidence: run.readEvidence ?? noEvidence,
    annotations: run.annotations ?? (() => Promise.resolve([])),
  };
  return { name, config, summary, provenance, rescoreOf, limit, choice, outputsId, file, startedAt, rows, ...methods };
}

/** The first rows that failed or ended as errors. */
export async function readFailingRows(run: RunReader, most: number): Promise<RowResult[]> {
  const { failed, error } = run.summary.rows;
  const wanted = Math.min(most, failed + error);
  const indexes: number[] = [];
  for await (const { index, status } of wanted === 0 ? [] : run.heads()) {
    if (status === 'failed' || status === 'error') indexes.push(index);
    if (indexes.length === wanted) break;
  }
  const rows: RowResult[] = [];
  for await (const row of run.rowsAt(indexes)) rows.push(row);
  return rows;
}

/** A row's output as text, or why it has none. */
export const outputText = ({ trace, output, error, status }: RowResult): string =>
  trace === undefined ? `(${status}) ${error ?? ''}`.trim() : asText(output);

/** A run that ended before it was recorded, or whose store is out of reach. */
export const withoutRows = (summary: GatedSummary): RunReader =>
  readerOf({
    summary,
    config: { key: summary.key, params: {}, generation: {}, scorers: [] },
    async *rows() {},
  });
