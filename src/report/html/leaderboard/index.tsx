import type { Child } from 'hono/jsx';
import { plural } from '../../../text/text';
import { comparisonView } from '../../views/comparison';
import { leaderboardView } from '../../views/leaderboard';
import { ComparedScorers, type ComparisonProps } from '../comparison';
import { Kinds } from '../kinds';
import { Badge, pageHtml, type PageProps } from '../page';
import { ComparedSlices } from '../slices';
import { TradeOffs } from './chart';
import { Findings } from './findings';
import { type RowsProps, sideBySide } from './rows';
import { RunName } from './run-name';
import { LEADERBOARD_STYLES } from './styles';
import { LeaderboardTable, type TableProps } from './table';

export interface LeaderboardProps extends Pick<TableProps, 'runHref'>, RowsProps {
  /** Of each later run with the first. */
  comparisons?: ComparisonProps[];
  /** Goes under the title. */
  picker?: Child;
}

/** The page that helps to choose among runs, for a file or for the dashboard to frame. */
export async function leaderboardContent(
  props: LeaderboardProps,
): Promise<Required<Omit<PageProps, 'banner' | 'isServed'>>> {
  const { board, picker, runHref } = props;
  const view = leaderboardView(board);
  const { section, disagreements } = await sideBySide(props);
  const children = (
    <>
      <h1>{view.title}</h1>
      <p class="note">
        {view.size}. They disagree on{' '}
        {disagreements === 0 ? (
          'none'
        ) : (
          <a href="#status=split" data-view>
            {plural(disagreements, 'row')}
          </a>
        )}
        .
      </p>
      {picker}
      <Findings view={view} />
      <h2>Runs</h2>
      <LeaderboardTable view={view} runHref={runHref} />
      <TradeOffs view={view} />
      <AgainstFirst {...props} />
      {section}
    </>
  );
  const title = `${view.title}: ${plural(board.lines.length, 'run')}`;
  return { title, children, styles: [LEADERBOARD_STYLES], scripts: ['embedded-rows' as const] };
}

export const leaderboardPage = async (props: LeaderboardProps): Promise<string> =>
  pageHtml(await leaderboardContent(props));

function AgainstFirst({ board, comparisons = [] }: LeaderboardProps) {
  const [first, ...others] = board.lines;
  return first === undefined || comparisons.length === 0 ? null : (
    <section>
      <h2>
        Against <RunName line={first} board={board} />
      </h2>
      {comparisons.map(({ comparison, slicings }, position) => {
        const view = comparisonView(comparison);
        const { tone, title } = view.verdict;
        return (
          <details class="group against" open={!comparison.passed}>
            <summary>
              <RunName line={others[position] ?? first} board={board} />{' '}
              <Badge tone={tone}>{title.toLowerCase()}</Badge>
            </summary>
            <ComparedScorers view={view} />
            <Kinds kinds={view.kinds} />
            <ComparedSlices slicings={slicings} />
          </details>
        );
      })}
    </section>
  );
}
