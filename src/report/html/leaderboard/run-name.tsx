import type { Leaderboard, Line } from '../../../analysis/leaderboard';
import { oneLine } from '../../../text/text';

/** A run's number ties its line of the table to its point in the chart and its output in a row. */
export const numberOf = (line: Line, { lines }: Leaderboard): string => String(lines.indexOf(line) + 1);

export function RunName({ line, board, href }: { line: Line; board: Leaderboard; href?: string }) {
  const name = <bdi>{oneLine(line.name, 160)}</bdi>;
  return (
    <span class="run-name">
      <span class="disc">{numberOf(line, board)}</span>
      {href === undefined ? name : <a href={href}>{name}</a>}
    </span>
  );
}
