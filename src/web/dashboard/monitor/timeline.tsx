import type { UnscoredTime } from '../../../analysis/unscored-time';
import { type MonitorWindow, resultOf } from '../../../analysis/window-result';
import { percent } from '../../../report/html/charts';
import { formatTime, plural } from '../../../report/wording';
import { boundsOf } from '../../../runs/window';
import { formatCount, shellWord } from '../../../text/text';
import { links } from '../links';
import { placeOn, TimeFrame } from '../trend';
import { Command } from './health-card';
import type { MonitorStatus } from './status';
import { isoTime } from './view';

const HEIGHT = 28;
/** As a share of the chart's width, so that one bad window among hundreds can still be seen. */
const MIN_WIDTH = 0.003;
const MAX_LISTED_GAPS = 3;
/** Later ones are drawn above earlier ones. */
const TONES = ['neutral', 'good', 'open', 'error', 'bad'];

interface TimelineProps {
  status: MonitorStatus;
  windows: MonitorWindow[];
  /** Oldest first. */
  unscored: UnscoredTime[];
  times: [number, number];
}

/** Each window as a block in the colour of its result, and the time that was never scored. */
export function Timeline({ status, windows, unscored, times }: TimelineProps) {
  const blocks = windows
    .map(({ record, summary }) => ({ id: record.id, ...boundsOf(record), ...resultOf(summary) }))
    .sort((a, b) => TONES.indexOf(a.tone) - TONES.indexOf(b.tone));
  const legend = new Map<string, { tone: string; count: number }>();
  for (const { title, tone } of blocks) legend.set(title, { tone, count: (legend.get(title)?.count ?? 0) + 1 });

  return (
    <section class="card padded timeline">
      <header>
        <h3>{plural(windows.length, 'window')}</h3>
        <span class="legend small">
          {[...legend].map(([title, { tone, count }]) => (
            <span class={tone}>{`${title}: ${formatCount(count)}`}</span>
          ))}
        </span>
      </header>
      <TimeFrame times={times}>
        <svg
          width="100%"
          height={HEIGHT}
          role="img"
          aria-label="The result of each window. The table below lists them."
        >
          {blocks.map(({ id, from, to, tone, title }) => {
            const end = placeOn(times, to);
            const width = Math.max(end - placeOn(times, from), MIN_WIDTH);
            return (
              <a href={links.run(id)} class={tone} tabindex={-1}>
                <title>{`${formatTime(to)} UTC: ${title.toLowerCase()}`}</title>
                <rect x={percent(end - width)} width={percent(width)} height={HEIGHT} />
              </a>
            );
          })}
        </svg>
      </TimeFrame>
      <Gaps status={status} unscored={unscored} />
    </section>
  );
}

function Gaps({ status: { key, schedule, windows }, unscored }: Pick<TimelineProps, 'status' | 'unscored'>) {
  const file = windows[0]?.record.spec.file;
  const command = schedule === 'none' ? `run ${file === undefined ? 'FILE' : shellWord(file)}` : `backfill ${key}`;
  const unlisted = unscored.length - MAX_LISTED_GAPS;
  return (
    <ul class="gaps small">
      {unscored
        .slice(-MAX_LISTED_GAPS)
        .toReversed()
        .map(({ from, to, unfinished }) => (
          <li>
            <b>
              Not scored from {formatTime(from)} to {formatTime(to)}:
            </b>{' '}
            {unfinished === 0 ? 'no window ran.' : `${plural(unfinished, 'window')} ended with scores missing.`}
            <Command>{`temporal-evals monitor ${command} --from ${isoTime(from)} --to ${isoTime(to)}`}</Command>
          </li>
        ))}
      {unlisted > 0 && <li class="muted">And {plural(unlisted, 'earlier gap')}. Choose an earlier range for those.</li>}
    </ul>
  );
}
