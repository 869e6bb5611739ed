import type { RunConfig } from '../runs/config';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { type ClassFigures, ConfusionMatrix, macroF1 } from '../stats/confusion';
import { formatFigure } from '../text/figures';
import { formatCount, plural } from '../text/text';

/** What a `classification()` scorer found over the rows that it scored. */
export interface Classification {
  scorer: string;
  rows: number;
  /** Over all classes, listed or not. */
  macroF1: number | null;
  classCount: number;
  /** The commonest classes. */
  classes: ClassFigures[];
  /** The commonest of those, as the matrix's columns. */
  columns: string[];
  /** A line for each column that some row expects. `other` counts the predictions that have no column. */
  matrix: { expected: string; counts: number[]; other: number }[];
}

/** How many classes to list, and how many of them get a column. */
export interface ClassLimits {
  classes: number;
  columns: number;
}

/** Takes each of a run's rows once. Class names are row data, so they are in no summary. */
export class Classifications {
  private readonly matrices = new Map<string, ConfusionMatrix>();

  constructor({ scorers }: RunConfig) {
    for (const { name, classifies } of scorers) if (classifies) this.matrices.set(name, new ConfusionMatrix());
  }

  /** Reads the rows only if the run has such a scorer. */
  static async of(run: RunReader): Promise<Classifications> {
    const classifications = new Classifications(run.config);
    if (classifications.matrices.size > 0) for await (const row of run.rows()) classifications.add(row);
    return classifications;
  }

  add({ scores }: RowResult): void {
    for (const { name, classes } of scores) {
      if (classes !== undefined) this.matrices.get(name)?.add(classes.expected, classes.predicted);
    }
  }

  /** One for each scorer that has scored a row. */
  list(limits: ClassLimits): Classification[] {
    return [...this.matrices]
      .map(([scorer, matrix]) => describe(scorer, matrix, limits))
      .filter(({ rows }) => rows > 0);
  }
}

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);

function describe(scorer: string, matrix: ConfusionMatrix, limits: ClassLimits): Classification {
  const all = matrix.classes();
  const inMatrix = all.slice(0, limits.columns);
  const columns = inMatrix.map(({ name }) => name);
  return {
    scorer,
    rows: sum(all.map(({ support }) => support)),
    macroF1: macroF1(all),
    classCount: all.length,
    classes: all.slice(0, limits.classes),
    columns,
    matrix: inMatrix
      .filter(({ support }) => support > 0)
      .map(({ name, support }) => {
        const counts = columns.map((column) => matrix.count(name, column));
        return { expected: name, counts, other: support - sum(counts) };
      }),
  };
}

const classesText = (count: number): string => `${formatCount(count)} ${count === 1 ? 'class' : 'classes'}`;

/** As in `macro F1 0.8 over 3 classes and 20 rows`. */
export const macroF1Text = ({ macroF1, classCount, rows }: Classification): string =>
  `macro F1 ${formatFigure(macroF1)} over ${classesText(classCount)} and ${plural(rows, 'row')}`;

/** Says which classes are left out, if any are. */
export function omissionText({ classCount, classes, columns }: Classification): string | undefined {
  if (columns.length === classCount) return undefined;
  const listed = classes.length < classCount ? `, and the list the ${classes.length} commonest` : '';
  return `The matrix has the ${columns.length} commonest of ${classesText(classCount)}${listed}. Macro F1 covers all.`;
}
