import type { Leaderboard } from '../../analysis/leaderboard';
import { findingText, leaderboardTable, leaderboardView } from '../../report/views/leaderboard';
import { say, TERMINAL } from '../../report/views/words';
import { oneLine, paint, tableText } from '../terminal';

/** Several runs as one table, for people. */
export function leaderboardText(board: Leaderboard): string {
  const view = leaderboardView(board);
  return [
    `${paint('bold', oneLine(view.title, 128))}  ${paint('dim', view.size)}`,
    [tableText(leaderboardTable(view)), ...view.notes.map((note) => paint('dim', say(note, TERMINAL)))].join('\n'),
    view.findings.map((finding) => findingText(finding, (name) => `"${oneLine(name)}"`)).join('\n'),
  ]
    .filter((part) => part !== '')
    .join('\n\n');
}
