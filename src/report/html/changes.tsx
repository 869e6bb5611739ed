import type { Child } from 'hono/jsx';
import { type ChangedRow, type ChangeGroup, changeGroups } from '../../analysis/changed-rows';
import { sharedStart } from '../../analysis/text-difference';
import type { Comparison } from '../../steps/comparison';
import { formatCount } from '../../text/text';
import { gistOfText, readableText } from '../readable';
import { formatMove, listIds } from '../wording';
import { Difference } from './difference';
import { Badge, Field } from './page';
import { RowColumns } from './row';
import { glimpse } from './row-detail';
import { PictureList } from './row-parts';

export const MAX_IDS = 1000;
/** A longer list starts folded in a run's report, where it would push the rows out of sight. */
const OPEN_UP_TO = 15;
/** The characters of a line that are seen before it is cut off. */
const SEEN = 30;

export interface ChangesProps {
  comparison: Comparison;
  changes: ChangedRow[];
  /** Whether the page has nothing but the comparison. */
  alone?: boolean;
  /** A page with all of both rows. */
  wholeHref?: (row: ChangedRow) => string;
  /** Leads to the rest of a group's rows. Default: their ids. */
  footer?: (group: ChangeGroup) => Child;
}

/** The rows that got worse, and those that got better. */
export const Changes = ({ comparison, changes, alone = false, wholeHref, footer = otherIdsNote }: ChangesProps) => (
  <>
    {changeGroups(comparison, changes).map((group, position) => (
      <details
        class="group"
        id={`${comparison.candidate.key}-${group.judge === undefined ? '' : `${position}-`}${group.worse ? 'worse' : 'better'}`}
        open={alone || (group.worse && group.rows.length <= OPEN_UP_TO)}
      >
        <summary>{group.title}</summary>
        {group.rows.length > 0 && (
          <div class="card">
            <RowColumns names={['Change', 'Id', 'Input', 'Candidate’s output', 'Scores']} />
            {group.rows.map((row) => (
              <Change row={row} href={wholeHref?.(row)} />
            ))}
          </div>
        )}
        {group.judge === undefined && footer(group)}
      </details>
    ))}
  </>
);

const otherIdsNote = ({ rows, otherIds, others }: ChangeGroup) =>
  otherIds.length > 0 && (
    <p class="note">
      {rows.length > 0 && `This file shows ${formatCount(rows.length)} of them, and the dashboard all. The others: `}
      {listIds(otherIds, MAX_IDS, String, others)}
    </p>
  );

/** The candidate's output from a few words before it departs from the baseline's. */
function glimpseOfChange({ base, candidate }: ChangedRow): string {
  const shared = sharedStart(base, candidate);
  if (shared < SEEN || base === candidate) return glimpse(candidate);
  return `…${glimpse(candidate.slice(shared - SEEN / 2).replace(/^\S{0,10}\s|^\p{Cs}/u, ''))}`;
}

function Change({ row, href }: { row: ChangedRow; href?: string }) {
  const { id, worse, moves, input, expected, base, candidate, pictures, reasons } = row;
  return (
    <details class="row" data-changed={String(row.candidateIndex)}>
      <summary>
        <span>
          <Badge tone={worse ? 'bad' : 'good'}>{worse ? 'worse' : 'better'}</Badge>
        </span>
        <code>{id}</code>
        <span>{glimpse(gistOfText(input))}</span>
        <span>{glimpseOfChange(row)}</span>
        <span class="marks">
          {moves.map((move) => (
            <span class="neutral">
              {move.name} <b>{formatMove(move)}</b>
            </span>
          ))}
        </span>
      </summary>
      <div class="detail">
        <Field name="Input" text={readableText(input)} />
        <PictureList pictures={pictures.input} />
        <Difference base={base} candidate={candidate} />
        <Field name="Expected" text={expected && readableText(expected)} />
        <PictureList pictures={pictures.others} />
        <div>
          <h4>Scores</h4>
          <ul>
            {moves.map((move) => (
              <li>
                <Badge tone="neutral">{formatMove(move)}</Badge> <b>{move.name}</b>{' '}
                <bdi class="lines">{reasons.get(move.name)}</bdi>
              </li>
            ))}
          </ul>
        </div>
        {href && (
          <p class="small">
            <a href={href}>Open in full</a>
          </p>
        )}
      </div>
    </details>
  );
}
