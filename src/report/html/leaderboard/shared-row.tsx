import type { Child } from 'hono/jsx';
import type { Leaderboard, Line } from '../../../analysis/leaderboard';
import type { Agreement, SharedRow } from '../../../analysis/leaderboard/side-by-side';
import type { ImageRoom } from '../../../analysis/pictures';
import type { RowResult } from '../../../runs/row-result';
import { isFlaky, mostUrgent, type TrialsOf } from '../../../runs/trials';
import { clip, formatCount, oneLine } from '../../../text/text';
import { gistOf } from '../../readable';
import { Badge, Field } from '../page';
import { Marks } from '../row';
import { glimpse } from '../row-detail';
import { PictureList } from '../row-parts';
import { textsOf } from '../row-texts';
import { RunName } from './run-name';

/** With more runs, a row's line has a count in place of a disc for each. */
const MAX_DISCS = 9;

export const AGREEMENT_WORDS: Record<Agreement, { tone: string; text: string }> = {
  split: { tone: 'flaky', text: 'Disagree' },
  failed: { tone: 'failed', text: 'All fail' },
  passed: { tone: 'passed', text: 'All pass' },
  open: { tone: 'skipped', text: 'Not scored' },
};

/** What the runs were given for a row, cut to a length. */
export function questionOf(row: RowResult, length: number, room: ImageRoom) {
  const { main, images } = textsOf(row);
  const [input, expected] = [main.input ?? '', main.expected].map((text) => text && clip(text, length));
  return {
    id: row.id,
    input,
    expected,
    pictures: room.picturesIn([input, expected], images),
    glimpses: [row.input, row.expectedOutput].map((value) => glimpse(gistOf(value))),
  };
}

interface SharedRowProps {
  row: SharedRow;
  question: ReturnType<typeof questionOf>;
  /** Each run's {@link Answer}, as HTML. */
  children: Child;
}

/** One line that opens into every run's output. */
export function SharedRowView({ row: { place, agreement, passes }, question, children }: SharedRowProps) {
  const { tone, text } = AGREEMENT_WORDS[agreement];
  const passing = `${formatCount(passes.filter(Boolean).length)} of ${formatCount(passes.length)} pass`;
  return (
    <details class="row" id={`row-${place}`}>
      <summary>
        <span>
          <Badge tone={tone}>{text.toLowerCase()}</Badge>
        </span>
        <code>{glimpse(question.id)}</code>
        {question.glimpses.map((line) => (
          <span>{line}</span>
        ))}
        <span class="discs" role="img" aria-label={passing}>
          {passes.length > MAX_DISCS
            ? passing
            : passes.map((passed, position) => (
                <span class={`disc ${passed === undefined ? 'absent' : passed ? 'passed' : 'failed'}`}>
                  {position + 1}
                </span>
              ))}
        </span>
      </summary>
      <div class="detail">
        <div class="beside">
          <Field name="Input" part="input" text={question.input} />
          <Field name="Expected" part="expected" text={question.expected} />
        </div>
        <PictureList pictures={question.pictures} />
        <div class="trials">{children}</div>
      </div>
    </details>
  );
}

interface AnswerProps {
  board: Leaderboard;
  line: Line;
  row: TrialsOf<RowResult>;
  /** Whether the run passes the row. Of several trials, one that went that way is shown. */
  passes?: boolean;
  /** The characters that each text may take. */
  length: number;
  room: ImageRoom;
  rowHref?: (line: Line, row: RowResult) => string;
}

/** What one run made of a row. */
export function Answer({ board, line, row, passes, length, room, rowHref }: AnswerProps) {
  const shown = (passes && row.trials.find(({ status }) => status === 'passed')) || mostUrgent(row);
  const { main, reasons, images } = textsOf(shown);
  const status = isFlaky(row.trials) ? 'flaky' : shown.status;
  const why = shown.scores.flatMap(({ name, status }, position) => {
    const reason = reasons[position];
    return reason && main.error === undefined && status !== 'passed' ? { name, reason } : [];
  });
  const whole = main.error ?? main.output;
  const output = whole && clip(whole, length);
  const name = main.error === undefined ? 'Output' : `Error: ${oneLine(shown.cause ?? 'unknown')}`;
  return (
    <section class={`card detail answer ${status}`}>
      <h3>
        <RunName line={line} board={board} /> <Badge tone={status}>{status}</Badge>
      </h3>
      <Field name={shown.trial === undefined ? name : `${name}, trial ${shown.trial}`} part="output" text={output} />
      <PictureList pictures={room.picturesIn([output], images)} />
      <Marks row={row} config={line.run.config} />
      {why.map(({ name, reason }) => (
        <p class="muted small">
          {name}: <bdi data-part="reason">{clip(reason, Math.ceil(length / 2 / why.length))}</bdi>
        </p>
      ))}
      {rowHref && (
        <a class="small" href={rowHref(line, shown)}>
          Open in full
        </a>
      )}
    </section>
  );
}
