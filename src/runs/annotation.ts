import { findJsonProblem, hashJson, type Json, parseJson } from '../text/json';
import type { RowResult } from './row-result';

/** A person's pass or fail of one output, for one scorer. It holds in every run in which that row has that output. */
export interface Annotation {
  scorer: string;
  /** The row's id, which for a monitor is the trace's. */
  id: string;
  trial?: number;
  /** See {@link contentHashOf}. */
  contentHash: string;
  value: 'pass' | 'fail';
  note?: string;
  /** The corrected answer. */
  expectedOutput?: Json;
  author?: string;
  /** The sets of outputs from which an import said that the row was drawn at random. See `RunReader.outputsId`. */
  randomIn?: string[];
}

/** What an annotation is about. */
export type Subject = Pick<Annotation, 'id' | 'trial' | 'contentHash'>;

/** An author has one annotation of a subject for each scorer. */
export type AnnotationKey = Subject & Pick<Annotation, 'scorer' | 'author'>;

export const MAX_NOTE_LENGTH = 10_000;
export const MAX_AUTHOR_LENGTH = 200;
export const MAX_ANSWER_LENGTH = 100_000;

export const contentHashOf = ({ input, output }: Pick<RowResult, 'input' | 'output'>): string =>
  hashJson([input, output]);

export const subjectOf = (row: RowResult): Subject => ({
  id: row.id,
  trial: row.trial,
  contentHash: contentHashOf(row),
});

/** Names a row within a run. The only trial of a run counts as its first. No id holds a NUL. */
export const rowKey = ({ id, trial = 0 }: Pick<Subject, 'id' | 'trial'>): string =>
  trial === 0 ? id : `${id}\0${trial}`;

/** Neither the kind of line break, which a form or a sheet may change, nor the order of keys makes another answer. */
const answerKey = (answer: Json): string =>
  hashJson(typeof answer === 'string' ? answer.replace(/\r\n?/g, '\n').trim() : answer);

/** A corrected answer as it was typed. It is JSON where the row's own answers are, and else text. */
export function readCorrection(
  row: RowResult,
  value: Annotation['value'],
  text: string | undefined,
): { expectedOutput?: Json; problem?: string } {
  if (!text) return {};
  const model = row.expectedOutput ?? row.output;
  const parsed = typeof model === 'string' ? undefined : parseJson(text);
  if (parsed === undefined && typeof model === 'object' && /^[[{]/.test(text))
    return { problem: 'the corrected answer begins as JSON, but is not valid JSON' };
  const expectedOutput = parsed ?? text;
  const problem = findJsonProblem(expectedOutput, 'the corrected answer');
  if (problem !== undefined) return { problem };
  if (value === 'fail' && [text, expectedOutput].some((answer) => answerKey(answer) === answerKey(row.output)))
    return { problem: 'the corrected answer is the output that it fails' };
  return { expectedOutput };
}

/** Finds a row's annotations among those of all runs of its evaluation. */
export class AnnotationIndex {
  private readonly byRow = new Map<string, Annotation[]>();

  constructor(annotations: Iterable<Annotation>) {
    for (const annotation of annotations) {
      const key = rowKey(annotation);
      this.byRow.set(key, [...(this.byRow.get(key) ?? []), annotation]);
    }
  }

  /** Whether the row is worth reading whole. Only its input and output tell if the annotations are its own. */
  mayHave(row: Pick<Subject, 'id' | 'trial'>): boolean {
    return this.byRow.has(rowKey(row));
  }

  of(row: RowResult): Annotation[] {
    const candidates = this.byRow.get(rowKey(row));
    if (candidates === undefined || row.trace === undefined) return [];
    const own = contentHashOf(row);
    return candidates.filter(({ contentHash }) => contentHash === own);
  }

  /** The last corrected answer of a row's trials, for whichever scorer. It is never an output that someone failed. */
  correctionOf(...trials: RowResult[]): Json | undefined {
    const failed = trials.filter((trial) => this.of(trial).some(({ value }) => value === 'fail'));
    const wrong = new Set(failed.map(({ output }) => answerKey(output)));
    return trials
      .flatMap((trial) => this.of(trial))
      .map(({ expectedOutput }) => expectedOutput)
      .findLast((answer) => answer !== undefined && !wrong.has(answerKey(answer)));
  }
}
