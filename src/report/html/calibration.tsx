import type { Calibration, Disagreement } from '../../analysis/calibration';
import { rowName } from '../../runs/trials';
import { formatCount } from '../../text/text';
import * as wording from '../calibration-wording';
import { formatFigure } from '../wording';
import { Cell } from './confusion';
import { Badge, Field, numberColumns, Table } from './page';
import { RowColumns } from './row';
import { glimpse } from './row-detail';

const SMALL_PRINT = 'font-size:12.5px;font-weight:400';

/** How far one scorer agrees with people. */
export function CalibrationSection({ calibration }: { calibration: Calibration }) {
  const { tone, text } = wording.findingOf(calibration);
  return (
    <section aria-label={`${calibration.scorer.name} against people`}>
      <h2>
        {calibration.scorer.name} against people <span class="muted">{wording.annotatedText(calibration)}</span>
      </h2>
      <div class="card padded">
        <p class={`${tone} toned`}>
          <b>{text}</b>
        </p>
        <dl class="stats">
          {wording.figuresOfCalibration(calibration).map(({ name, value, interval, meaning }) => (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
              <dd class="muted" style={SMALL_PRINT}>
                {meaning}
              </dd>
              <dd class="muted" style={SMALL_PRINT}>
                {interval && `95%: ${interval}`}
              </dd>
            </div>
          ))}
        </dl>
        {wording.remarksOf(calibration).map((remark) => (
          <p class="note">{remark}</p>
        ))}
      </div>
      <div class="grid" style="margin-top:12px">
        <Matrix {...calibration} />
      </div>
      <Disagreements {...calibration} />
    </section>
  );
}

function Matrix({ scorer, confusion: { tp, fn, fp, tn } }: Calibration) {
  return (
    <Table
      label={`${scorer.name} and people`}
      columns={['Annotated rows', ...numberColumns('Judge passes', 'Judge fails')]}
    >
      <tr>
        <th scope="row">People pass</th>
        <Cell count={tp} support={tp + fn} isRight />
        <Cell count={fn} support={tp + fn} isRight={false} />
      </tr>
      <tr>
        <th scope="row">People fail</th>
        <Cell count={fp} support={fp + tn} isRight={false} />
        <Cell count={tn} support={fp + tn} isRight />
      </tr>
    </Table>
  );
}

function Disagreements({ scorer, disagreements, confusion: { fp, fn } }: Calibration) {
  if (disagreements.length === 0) return null;
  const shown = disagreements.length < fp + fn ? `the first ${disagreements.length} of ` : '';
  return (
    <details class="group" id={`disagreements-${encodeURIComponent(scorer.name)}`}>
      <summary>Disagreements: {shown + formatCount(fp + fn)}</summary>
      <div class="card">
        <RowColumns names={['People', 'Id', 'Input', 'Output', "Judge's reason"]} />
        {disagreements.map((row) => (
          <DisagreementRow row={row} score={formatFigure(row.score, scorer)} />
        ))}
      </div>
    </details>
  );
}

function DisagreementRow({ row, score }: { row: Disagreement; score: string }) {
  const { input, output, reason, peoplePass } = row;
  const status = peoplePass ? 'passed' : 'failed';
  return (
    <details class="row">
      <summary>
        <span>
          <Badge tone={status}>{status}</Badge>
        </span>
        <code>{glimpse(rowName(row))}</code>
        <span>{glimpse(input)}</span>
        <span>{glimpse(output)}</span>
        <span>
          <b>{score}</b> {glimpse(reason ?? '')}
        </span>
      </summary>
      <div class="detail">
        <Field name="Input" text={input} />
        <Field name="Output" text={output} />
        <div class="beside">
          <Field name={`Why the judge ${peoplePass ? 'failed' : 'passed'} it`} text={reason} />
          <Field name="People's notes" text={wording.notesOf(row).join('\n') || undefined} />
        </div>
      </div>
    </details>
  );
}
