import { type ChangedRow, changeGroups } from '../../analysis/changed-rows';
import {
  CHANGE_COLUMNS,
  changeCells,
  comparisonNotes,
  scorerVerdict,
  TEST_NAMES,
} from '../../report/comparison-wording';
import * as words from '../../report/wording';
import type { Comparison } from '../../steps/comparison';
import { oneLine, paint, table } from '../terminal';

const MAX_ROWS = 15;
const MAX_IDS = 30;

/** A comparison for people, less its verdict. */
export function comparisonText(comparison: Comparison, changes: ChangedRow[] = []): string {
  const { base, paired, scorers } = comparison;
  const quote = (text: string): string => oneLine(text, 60);
  const figures = table(
    ['Scorer', ...CHANGE_COLUMNS, 'Test', 'Adjusted p', 'Verdict'],
    scorers.map((scorer) => [
      oneLine(scorer.name, 40),
      ...changeCells(scorer),
      TEST_NAMES[scorer.test],
      words.formatP(scorer.adjustedP, 6),
      scorerVerdict(scorer, comparison).text,
    ]),
  );
  const groups = changeGroups(comparison, changes, MAX_ROWS).map(({ title, worse, rows, otherIds, others }) => {
    const lines = rows.map(({ id, moves, input, reasons }) => {
      const marks = moves.map((move) => `${quote(move.name)} ${words.formatMove(move)}`);
      const why = worse ? moves.map(({ name }) => reasons.get(name) ?? '').filter(Boolean) : [];
      const line = `  ${quote(id)}  ${marks.join(', ')}  ${paint('dim', quote(input))}`;
      return [line, ...why.map((reason) => `    ${oneLine(reason, 160)}`)].join('\n');
    });
    if (otherIds.length > 0)
      lines.push(`  ${rows.length > 0 ? 'also ' : ''}${words.listIds(otherIds, MAX_IDS, quote, others)}`);
    return [paint(worse ? 'red' : 'green', title), ...lines].join('\n');
  });
  const opening = `Against the baseline ${oneLine(base.runId, 200)}, over ${words.plural(paired, 'paired row')}`;
  return [
    [opening, ...(scorers.length > 0 ? [figures] : []), ...comparisonNotes(comparison, MAX_IDS, quote)].join('\n'),
    ...groups,
  ].join('\n\n');
}
