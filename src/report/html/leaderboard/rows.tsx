import { raw } from 'hono/html';
import type { Child } from 'hono/jsx';
import type { Leaderboard, Line } from '../../../analysis/leaderboard';
import { AGREEMENTS, type SharedRow } from '../../../analysis/leaderboard/side-by-side';
import { ImageRoom } from '../../../analysis/pictures';
import type { RowResult } from '../../../runs/row-result';
import { formatCount } from '../../../text/text';
import { embeddedRow } from '../embedded-rows';
import { toHtml } from '../page';
import { type Choices, RowList, type RowListProps, Select } from '../row-list';
import { RowQuery } from '../row-query';
import { AGREEMENT_WORDS, Answer, questionOf, SharedRowView } from './shared-row';

/** Of all runs together. They bound the page's size, and the time and memory that it takes to make. */
const MAX_OUTPUTS = 10_000;
const TEXT = { all: 5_000_000, most: 20_000 };
/** Trials are read, although only one of each row is shown. */
const MAX_TRIALS = 50_000;

const ALL_ROWS = new RowQuery(new URLSearchParams());

export interface RowsProps {
  board: Leaderboard;
  /** A page with all of one run's row. */
  rowHref?: (line: Line, row: RowResult) => string;
}

/** The rows with every run's output, and the data from which the page's script filters them. */
export async function sideBySide(props: RowsProps): Promise<{ section: Child; disagreements: number }> {
  const { lines, scorers, rows: all } = props.board;
  const trials = lines.reduce((sum, { run }) => sum + (run.summary.trials ?? 1), 0);
  const { counts, rows } = all.choose(Math.floor(Math.min(MAX_OUTPUTS / lines.length, MAX_TRIALS / trials)));
  const entries = await renderRows(rows, props);

  const statuses: RowListProps['statuses'] = AGREEMENTS.map((agreement) => [
    agreement,
    AGREEMENT_WORDS[agreement].text,
    rows.filter((row) => row.agreement === agreement).length,
  ]);
  const judging = new Set(scorers.filter(({ kind }) => kind !== 'metric').map(({ name }) => name));
  const disputed: Choices = [...judging].map((name) => [name, `Disagree on ${name}`]);
  const notes = rows.length < all.total && (
    <p class="note">
      This page holds {formatCount(rows.length)} of the {formatCount(all.total)} rows, with those on which the runs
      disagree chosen first. The figures above cover all rows.
    </p>
  );
  const section = (
    <>
      <RowList
        title="Rows, side by side"
        columns={['Runs', 'Id', 'Input', 'Expected', 'Which pass']}
        query={ALL_ROWS}
        matches={{ count: entries.length, isWhole: true }}
        notes={notes}
        statuses={[['', 'All', rows.length], ...statuses]}
        selects={
          <Select
            name="scorer"
            label="Scorer"
            choices={[['', 'Any scorer'], ...disputed]}
            query={ALL_ROWS}
            isUseful={judging.size > 1}
          />
        }
      >
        {entries.slice(0, ALL_ROWS.pageSize).map(({ html }) => raw(html))}
      </RowList>
      <script type="application/json" id="row-data">
        {raw(`[${entries.map(embeddedRow).join(',\n')}]`)}
      </script>
    </>
  );
  return { section, disagreements: counts.split };
}

/** Each output is cut and rendered as it is read, so that large rows are not all held at once. */
async function renderRows(rows: SharedRow[], { board, rowHref }: RowsProps) {
  const length = Math.min(TEXT.most, Math.floor(TEXT.all / rows.length / (board.lines.length + 2)));
  const room = new ImageRoom();
  const parts = new Map<SharedRow, { question: ReturnType<typeof questionOf>; answers: string[] }>();
  for (const [position, line] of board.lines.entries()) {
    for await (const [shared, row] of board.rows.read(position, rows)) {
      const part = parts.get(shared) ?? { question: questionOf(row.trials[0], length, room), answers: [] };
      part.answers.push(
        toHtml(<Answer {...{ board, line, row, length, room, rowHref }} passes={shared.passes[position]} />),
      );
      parts.set(shared, part);
    }
  }
  return rows.flatMap((row) => {
    const part = parts.get(row);
    if (part === undefined) return [];
    const { question, answers } = part;
    const tags = [`status=${row.agreement}`, ...row.disputed.map((name) => `scorer=${name}`)];
    const html = toHtml(<SharedRowView {...{ row, question }}>{raw(answers.join(''))}</SharedRowView>);
    return { id: question.id, tags, html };
  });
}
