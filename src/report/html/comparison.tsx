import type { Child } from 'hono/jsx';
import type { ComparedSlice, Slicing } from '../../analysis/slices';
import type { Verdict } from '../../runs/verdict';
import { plural } from '../../text/text';
import { type ComparedScorerView, type ComparisonView, comparisonView } from '../views/comparison';
import { DOCUMENT } from '../views/words';
import { Changes, type ChangesProps } from './changes';
import { DeltaPlot } from './charts';
import { Kinds } from './kinds';
import { Badge, Facts, numberColumns, pageHtml, Stat, Table, VerdictCard } from './page';
import type { ViewHref } from './row-section';
import { FigureTable } from './run-scorers';
import { ComparedSlices } from './slices';

export interface ComparisonProps extends Pick<ChangesProps, 'comparison' | 'changes'> {
  slicings: Slicing<ComparedSlice>[];
  /** The candidate's. Default: its key. */
  name?: string;
}

/** An evaluation that has a verdict and no comparison. */
export interface Uncompared {
  name: string;
  verdict: Verdict;
  note?: string;
}

/** A page with one comparison, or with one for each of several evaluations, after those that only one side has. */
export function comparisonPage(all: ComparisonProps[], others: Uncompared[] = []): string {
  const names = [...all.map(({ comparison }) => comparison.candidate.key), ...others.map(({ name }) => name)];
  const children = [...others.map(verdictArticle), ...all.map((props) => <ComparisonArticle {...props} />)];
  return pageHtml({ title: `Comparison: ${names.join(', ')}`, scripts: ['comparison'], children });
}

export const verdictsPage = (all: Uncompared[]): string =>
  pageHtml({ title: all.map(({ name }) => name).join(', '), children: all.map(verdictArticle) });

const verdictArticle = ({ name, verdict, note }: Uncompared) => (
  <article>
    <h1>{name}</h1>
    <VerdictCard verdict={verdict} />
    {note !== undefined && <p class="note">{note}</p>}
  </article>
);

interface ArticleProps extends ChangesProps, ComparisonProps {
  /** Takes the place of the runs' ids. */
  picker?: Child;
  /** Leads to the candidate's rows. */
  rowsHref?: ViewHref;
}

export function ComparisonArticle({ picker, slicings, name, rowsHref, ...props }: ArticleProps) {
  const view = comparisonView(props.comparison);
  const { base, candidate } = props.comparison;
  return (
    <article>
      <h1>{base.key === candidate.key ? (name ?? base.key) : `${base.key} → ${candidate.key}`}</h1>
      {picker ?? (
        <Facts
          facts={[
            ['Baseline', <code>{base.runId}</code>],
            ['Candidate', <code>{candidate.runId}</code>],
          ]}
        />
      )}
      <VerdictCard verdict={view.verdict}>
        <dl class="stats">
          {view.counts.map(({ name, count, tone }) => (
            <Stat name={name} tone={tone}>
              {count}
            </Stat>
          ))}
        </dl>
      </VerdictCard>
      {view.pairwise && <FigureTable table={view.pairwise} />}
      {view.scorers.length > 0 && <h2>Scorers</h2>}
      <ComparedScorers view={view} />
      <Kinds kinds={view.kinds} rowsHref={rowsHref} />
      <Changes {...props} alone />
      <ComparedSlices slicings={slicings} rowsHref={rowsHref} />
    </article>
  );
}

export function ComparedScorers({ view }: { view: ComparisonView }) {
  const { scorers, comparison } = view;
  const reach = ({ numbers: { delta, ci95 } }: ComparedScorerView): number =>
    Math.max(...[delta, ...(ci95 ?? [])].map(Math.abs));
  // Scorers share a unit and so a scale. Each metric has its own.
  const shared = Math.max(0, ...scorers.filter(({ numbers }) => numbers.kind !== 'metric').map(reach));
  const notes = view.notes(DOCUMENT).map((note) => <p class="note">{note}</p>);
  if (scorers.length === 0) return <div class="stacked">{notes}</div>;
  return (
    <div class="stacked">
      <Table
        label="Comparison by scorer"
        columns={[
          'Scorer',
          'Verdict',
          ...numberColumns('Baseline', 'Candidate', 'Change'),
          '95% interval',
          ...numberColumns('Better', 'Worse', 'Adjusted p'),
        ]}
      >
        {scorers.map((scorer) => (
          <tr>
            <td>
              <b>{scorer.name}</b>
              <div class="muted small">
                {scorer.test}, {plural(scorer.numbers.pairs, 'pair')}
              </div>
            </td>
            <td>
              <Badge tone={scorer.verdict.tone}>{scorer.verdict.text}</Badge>
            </td>
            <td class="number" data-name="Baseline">
              {scorer.base}
            </td>
            <td class="number" data-name="Candidate">
              {scorer.candidate}
            </td>
            <td class="number" data-name="Change">
              <b>{scorer.change}</b>
            </td>
            <td>
              <div class="plotted">
                <DeltaPlot
                  delta={scorer.numbers.delta}
                  interval={scorer.numbers.ci95}
                  scale={scorer.numbers.kind === 'metric' ? reach(scorer) : shared}
                  tone={scorer.verdict.tone}
                />
                {scorer.interval}
              </div>
            </td>
            <td class="number" data-name="Better">
              {scorer.better}
            </td>
            <td class="number" data-name="Worse">
              {scorer.worse}
            </td>
            <td class="number" data-name="Adjusted p">
              {scorer.adjustedP}
            </td>
          </tr>
        ))}
      </Table>
      <p class="note small">
        A change counts when its p-value, after Holm’s correction, is at most {String(comparison.alpha)}. A score that
        only one run has counts against the other. Metrics never fail a comparison.
      </p>
      {notes}
    </div>
  );
}
