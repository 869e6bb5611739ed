import { gistOfText } from '../../report/readable';
import { changeTable, type ComparisonView } from '../../report/views/comparison';
import { kindsTable } from '../../report/views/kinds';
import { say, TERMINAL } from '../../report/views/words';
import { formatMove } from '../../report/wording';
import { listIds } from '../../text/text';
import { oneLine, paint, tableText } from '../terminal';

const MAX_ROWS = 15;

const quote = (text: string): string => oneLine(text, 60);

/** A comparison for people, less its verdict. */
export function comparisonText(view: ComparisonView): string {
  const groups = view.groups(MAX_ROWS).map(({ title, worse, rows, otherIds, others }) => {
    const lines = rows.map(({ id, moves, input, reasons }) => {
      const marks = moves.map((move) => `${quote(move.name)} ${formatMove(move)}`);
      const why = worse ? moves.map(({ name }) => reasons.get(name) ?? '').filter(Boolean) : [];
      const line = `  ${quote(id)}  ${marks.join(', ')}  ${paint('dim', quote(gistOfText(input)))}`;
      return [line, ...why.map((reason) => `    ${oneLine(reason, 160)}`)].join('\n');
    });
    if (otherIds.length > 0)
      lines.push(`  ${rows.length > 0 ? 'also ' : ''}${listIds(otherIds, TERMINAL.maxIds, quote, others)}`);
    return [paint(worse ? 'red' : 'green', title), ...lines].join('\n');
  });
  const figures = [say(view.opening, TERMINAL), tableText(changeTable(view)), ...view.notes(TERMINAL)];
  return [
    figures.filter(Boolean).join('\n'),
    view.pairwise && tableText(view.pairwise),
    tableText(kindsTable(view.kinds)),
    ...groups,
  ]
    .filter(Boolean)
    .join('\n\n');
}
