import type { Figure, Leaderboard, Line } from '../../../analysis/leaderboard';
import { formatCount, oneLine, pEquals } from '../../../common/text';
import type { ScorerConfig } from '../../../runs/config';
import { verdictOf } from '../../../runs/verdict';
import * as words from '../../leaderboard-wording';
import { figuresOf, formatFigure, formatInterval } from '../../wording';
import { MeanPlot } from '../charts';
import { Badge, numberColumns, Table } from '../page';
import { RunName } from './run-name';

const PLACE_NAMES = { best: 'The best mean', tied: 'Cannot be told from the best', behind: 'Behind the best' };

export interface TableProps {
  board: Leaderboard;
  /** A run's own page. */
  runHref?: (line: Line) => string | undefined;
}

export function LeaderboardTable({ board, runHref }: TableProps) {
  const titles = board.scorers.map((scorer) => words.scorerTitle(scorer, board));
  const columns = ['Run', ...titles, ...numberColumns(words.COST_TITLE, 'p95 latency', 'Errors')];
  return (
    <div class="stacked board">
      <Table label="Runs by scorer" columns={columns}>
        {board.lines.map((line) => {
          const { summary } = line.run;
          return (
            <tr>
              <td class="wrap">
                <RunName line={line} board={board} href={runHref?.(line)} /> <Result line={line} />
              </td>
              {board.scorers.map((scorer, position) => (
                <FigureCell title={titles[position]} scorer={scorer} figure={line.figures[position]} />
              ))}
              <td class="number" data-name={words.COST_TITLE}>
                {words.costText(line)}
              </td>
              <td class="number" data-name="p95 latency">
                {words.latencyText(line)}
              </td>
              <td class="number" data-name="Errors">
                <span class={summary.rows.error > 0 ? 'error toned' : 'muted'}>{formatCount(summary.rows.error)}</span>
              </td>
            </tr>
          );
        })}
      </Table>
      <p class="note small">{words.marksText(board)}</p>
      {words
        .leaderboardNotes(board, (name) => oneLine(name, 160))
        .map((note) => (
          <p class="note small">{note}</p>
        ))}
    </div>
  );
}

/** How a run ended, unless it passed. */
function Result({ line }: { line: Line }) {
  const { outcome, tone, title, reasons } = verdictOf(line.run.summary);
  return outcome === 'passed' ? null : (
    <span title={oneLine(reasons.join('; '), 500)}>
      <Badge tone={outcome === 'missed' ? 'neutral' : tone}>{title.toLowerCase()}</Badge>
    </span>
  );
}

function FigureCell({ title, scorer, figure }: { title?: string; scorer: ScorerConfig; figure?: Figure }) {
  const { mean = null, ci95 = null, place, adjustedP } = figure ?? {};
  const meaning = place && `${PLACE_NAMES[place]}${adjustedP === undefined ? '' : `, adjusted ${pEquals(adjustedP)}`}`;
  return (
    <td class={`score ${place ?? ''}`} data-name={title} title={meaning}>
      <div>
        <b>
          {formatFigure(mean, figuresOf(scorer))}{' '}
          {place && (
            <span role="img" aria-label={meaning}>
              {words.PLACE_MARKS[place]}
            </span>
          )}
        </b>
        {scorer.kind !== 'metric' && mean !== null && <MeanPlot mean={mean} interval={ci95} />}
        {ci95 && <span class="muted small">{formatInterval(ci95, figuresOf(scorer))}</span>}
      </div>
    </td>
  );
}
