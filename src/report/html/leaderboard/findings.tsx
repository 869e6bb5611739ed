import type { Leaderboard, Line } from '../../../analysis/leaderboard';
import { formatCount } from '../../../text/text';
import { type Finding, type LeaderboardView, PLACE_MARKS } from '../../views/leaderboard';
import { RunName } from './run-name';

const MAX_NAMES = 5;

/** For each scorer, the runs that are worth choosing from. */
export const Findings = ({ view: { board, findings } }: { view: LeaderboardView }) => (
  <div class="grid medium findings">
    {findings.map((finding) => (
      <FindingCard finding={finding} board={board} />
    ))}
  </div>
);

function FindingCard({
  finding: { title, mean, best, tied, cheapest },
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
  return (
    <section class="card padded">
      <h3>{title}</h3>
      <dl>
        <div class="best">
          <dt>
            {PLACE_MARKS.best} Best, at {mean}
          </dt>
          <dd>{names(best)}</dd>
        </div>
        <div class="tied">
          <dt>{PLACE_MARKS.tied} Cannot be told from it</dt>
          <dd>{tied.length === 0 ? <span class="muted">No other run</span> : names(tied)}</dd>
        </div>
        {cheapest && (
          <div>
            <dt>The cheapest of those</dt>
            <dd>
              {names([cheapest.line])}
              <span class="muted">It {cheapest.text}.</span>
            </dd>
          </div>
        )}
      </dl>
    </section>
  );
}
