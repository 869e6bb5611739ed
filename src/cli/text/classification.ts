import { type Classification, Classifications, macroF1Text, omissionText } from '../../analysis/classifications';
import type { RunReader } from '../../runs/reader';
import { formatFigure } from '../../text/figures';
import { formatCount, oneLine, paint, table } from '../terminal';

const LIMITS = { classes: 30, columns: 10 };

/** A section for each `classification()` scorer of the run. */
export async function classificationSections(run: RunReader): Promise<string[]> {
  return (await Classifications.of(run)).list(LIMITS).map(section);
}

function section(classification: Classification): string {
  const heading = `${paint('bold', oneLine(classification.scorer, 40))}: ${macroF1Text(classification)}`;
  const figures = table(
    ['Class', 'Precision', 'Recall', 'F1', 'Rows'],
    classification.classes.map(({ name, precision, recall, f1, support }) => [
      oneLine(name, 40),
      ...[precision, recall, f1].map((figure) => formatFigure(figure)),
      formatCount(support),
    ]),
  );
  return [heading, figures, '', matrixTable(classification), omissionText(classification) ?? []].flat().join('\n');
}

function matrixTable({ columns, matrix }: Classification): string {
  const hasOther = matrix.some(({ other }) => other > 0);
  return table(
    ['Expected \\ predicted', ...columns.map((name) => oneLine(name, 16)), ...(hasOther ? ['(others)'] : [])],
    matrix.map(({ expected, counts, other }) => [
      oneLine(expected, 40),
      ...(hasOther ? [...counts, other] : counts).map(formatCount),
    ]),
  );
}
