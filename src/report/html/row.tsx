import type { RunConfig } from '../../runs/config';
import type { RowResult } from '../../runs/row-result';
import { isFlaky, mostUrgent, type TrialsOf } from '../../runs/trials';
import { gistOf } from '../readable';
import { formatScore } from '../wording';
import { Badge } from './page';
import { glimpse, isMetric, RowDetail, type RowProps } from './row-detail';

const MAX_MARKS = 4;

export const RowColumns = ({ names }: { names: string[] }) => (
  <div class="columns" aria-hidden="true">
    {names.map((name) => (
      <span>{name}</span>
    ))}
  </div>
);

/** One line that opens into the row's detail. */
export function Row(props: RowProps) {
  const { row, config, query } = props;
  const { status, input, output, error } = mostUrgent(row);
  return (
    <details class="row" id={query && `row-${row.trials[0].index}`}>
      <summary>
        <span>{isFlaky(row.trials) ? <Badge tone="flaky">flaky</Badge> : <Badge tone={status}>{status}</Badge>}</span>
        <code>{glimpse(row.id)}</code>
        <span>{glimpse(gistOf(input))}</span>
        <span>{glimpse(error ?? gistOf(output))}</span>
        <Marks row={row} config={config} />
      </summary>
      <RowDetail {...props} />
    </details>
  );
}

/** A row's scores in short. With trials, each is the number of them that passed. */
export function Marks({ row, config }: { row: TrialsOf<RowResult>; config: RunConfig }) {
  const { trials } = row;
  const all = trials[0].scores.map((score, position) => {
    const passes = trials.filter(({ scores }) => scores[position]?.status === 'passed').length;
    const { status = score.status } =
      trials.map(({ scores }) => scores[position]).find((one) => one?.status !== 'passed') ?? {};
    const isCounted = trials.length > 1 && !isMetric(config, score.name);
    return { name: score.name, status, text: isCounted ? `${passes}/${trials.length}` : formatScore(score, config) };
  });
  const judging = all.filter(({ name }) => !isMetric(config, name));
  const hasOutput = trials.some(({ trace }) => trace !== undefined);
  // Those that did not pass come first, as the line may be too short for all.
  const marks = (!hasOutput ? [] : judging.length > 0 ? judging : all).toSorted(
    (a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'),
  );
  return (
    <span class="marks">
      {marks.slice(0, MAX_MARKS).map(({ name, status, text }) => (
        <span class={status === 'passed' ? 'neutral' : status}>
          {name} <b>{text}</b>
        </span>
      ))}
    </span>
  );
}
