import type { Leaderboard, Line } from '../../../analysis/leaderboard';
import { formatCount } from '../../../common/text';
import { bargainText, type Finding, findingsOf, PLACE_MARKS, scorerTitle } from '../../leaderboard-wording';
import { figuresOf, formatFigure } from '../../wording';
import { RunName } from './run-name';

const MAX_NAMES = 5;

/** For each scorer, the runs that are worth choosing from. */
export const Findings = ({ board }: { board: Leaderboard }) => (
  <div class="grid medium findings">
    {findingsOf(board).map((finding) => (
      <FindingCard finding={finding} board={board} />
    ))}
  </div>
);

function FindingCard({
  finding: { scorer, mean, best, tied, bargain },
  board,
}: {
  finding: Finding;
  board: Leaderboard;
}) {
  const names = (lines: Line[]) => (
    <>
      {lines.slice(0, MAX_NAMES).map((line) => (
        <RunName line={line} board={board} />
      ))}
      {lines.length > MAX_NAMES && <span class="muted">and {formatCount(lines.length - MAX_NAMES)} more</span>}
    </>
  );
  const saving = bargain && <span class="muted">It {bargainText(bargain)}.</span>;
  return (
    <section class="card padded">
      <h3>{scorerTitle(scorer, board)}</h3>
      <dl>
        <div class="best">
          <dt>
            {PLACE_MARKS.best} Best, at {formatFigure(mean, figuresOf(scorer))}
          </dt>
          <dd>{names(best)}</dd>
        </div>
        <div class="tied">
          <dt>{PLACE_MARKS.tied} Cannot be told from it</dt>
          <dd>
            {tied.length === 0 ? <span class="muted">No other run</span> : names(tied)}
            {tied.length === 1 && saving}
          </dd>
        </div>
        {bargain && tied.length > 1 && (
          <div>
            <dt>The cheapest of those</dt>
            <dd>
              {names([bargain.line])}
              {saving}
            </dd>
          </div>
        )}
      </dl>
    </section>
  );
}
