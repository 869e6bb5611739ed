import type { Classification } from '../analysis/classifications';
import { formatFigure } from '../common/figures';
import { formatCount, plural } from '../common/text';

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
