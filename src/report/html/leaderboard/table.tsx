import type { Line } from '../../../analysis/leaderboard';
import { verdictOf } from '../../../runs/verdict';
import { oneLine, pEquals } from '../../../text/text';
import { type FigureView, type LeaderboardView, PLACE_MARKS, PRICE_COLUMNS } from '../../views/leaderboard';
import { DOCUMENT, say } from '../../views/words';
import { MeanPlot } from '../charts';
import { Badge, numberColumns, Table } from '../page';
import { RunName } from './run-name';

const PLACE_NAMES = { best: 'The best mean', tied: 'Cannot be told from the best', behind: 'Behind the best' };

export interface TableProps {
  view: LeaderboardView;
  /** A run's own page. */
  runHref?: (line: Line) => string | undefined;
}

export const LeaderboardTable = ({ view: { board, titles, lines, notes }, runHref }: TableProps) => (
  <div class="stacked board">
    <Table label="Runs by scorer" columns={['Run', ...titles, ...numberColumns(...PRICE_COLUMNS)]}>
      {lines.map(({ line, figures, prices: [cost, latency, errors] }) => (
        <tr>
          <td class="wrap">
            <RunName line={line} board={board} href={runHref?.(line)} /> <Result line={line} />
          </td>
          {figures.map((figure, position) => (
            <FigureCell title={titles[position]} figure={figure} isScore={board.scorers[position]?.kind !== 'metric'} />
          ))}
          {[cost, latency, <span class={errors === '0' ? 'muted' : 'error toned'}>{errors}</span>].map(
            (cell, position) => (
              <td class="number" data-name={PRICE_COLUMNS[position]}>
                {cell}
              </td>
            ),
          )}
        </tr>
      ))}
    </Table>
    {notes.map((note) => (
      <p class="note small">{say(note, DOCUMENT)}</p>
    ))}
  </div>
);

/** How a run ended, unless it passed. */
function Result({ line }: { line: Line }) {
  const { outcome, tone, title, reasons } = verdictOf(line.run.summary);
  return outcome === 'passed' ? null : (
    <span title={oneLine(reasons.join('; '), 500)}>
      <Badge tone={outcome === 'missed' ? 'neutral' : tone}>{title.toLowerCase()}</Badge>
    </span>
  );
}

function FigureCell({ title, figure, isScore }: { title?: string; figure: FigureView; isScore: boolean }) {
  const { mean, ci95, meanText, interval, place, adjustedP } = figure;
  const meaning = place && `${PLACE_NAMES[place]}${adjustedP === undefined ? '' : `, adjusted ${pEquals(adjustedP)}`}`;
  return (
    <td class={`score ${place ?? ''}`} data-name={title} title={meaning}>
      <div>
        <b>
          {meanText}{' '}
          {place && (
            <span role="img" aria-label={meaning}>
              {PLACE_MARKS[place]}
            </span>
          )}
        </b>
        {isScore && mean !== null && <MeanPlot mean={mean} interval={ci95} />}
        {interval && <span class="muted small">{interval}</span>}
      </div>
    </td>
  );
}
