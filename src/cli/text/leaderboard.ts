import type { Leaderboard } from '../../analysis/leaderboard';
import * as words from '../../report/leaderboard-wording';
import { oneLine, paint, table } from '../terminal';

const quote = (text: string): string => oneLine(text, 80);

/** Several runs as one table, for people. */
export function leaderboardText(board: Leaderboard): string {
  const { header, lines } = words.leaderboardTable(board, quote);
  const notes = [words.marksText(board), ...words.leaderboardNotes(board, quote)];
  return [
    `${paint('bold', oneLine(words.boardTitle(board), 128))}  ${paint('dim', words.boardSize(board))}`,
    [table(header, lines), ...notes.map((note) => paint('dim', note))].join('\n'),
    words
      .findingsOf(board)
      .map((finding) => words.findingText(finding, board, (name) => `"${quote(name)}"`))
      .join('\n'),
  ]
    .filter((part) => part !== '')
    .join('\n\n');
}
