import type { Child } from 'hono/jsx';
import type { ComparedSlice, Slicing } from '../../analysis/slices';
import { formatCount } from '../../common/text';
import type { Comparison, ScorerComparison } from '../../steps/comparison';
import { type Verdict, verdictOfComparison } from '../../runs/verdict';
import { comparisonNotes, scorerVerdict, TEST_NAMES } from '../comparison-wording';
import * as words from '../wording';
import { DeltaPlot } from './charts';
import { Changes, type ChangesProps, MAX_IDS } from './changes';
import { Badge, Facts, numberColumns, pageHtml, Stat, Table, VerdictCard } from './page';
import { REVEAL_MARKS } from './reveal-marks';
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
  return pageHtml({ title: `Comparison: ${names.join(', ')}`, scripts: [REVEAL_MARKS], children });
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
}

export function ComparisonArticle({ picker, slicings, name, ...props }: ArticleProps) {
  const { comparison } = props;
  const { base, candidate, paired, flipped, unpaired } = comparison;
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
      <VerdictCard verdict={verdictOfComparison(comparison)}>
        <dl class="stats">
          <Stat name="Paired rows">{formatCount(paired)}</Stat>
          <Stat name="Flipped to failing" tone={flipped.worse > 0 ? 'bad' : undefined}>
            {formatCount(flipped.worse)}
          </Stat>
          <Stat name="Flipped to passing" tone={flipped.better > 0 ? 'good' : undefined}>
            {formatCount(flipped.better)}
          </Stat>
          <Stat name="Unpaired">{formatCount(unpaired.base + unpaired.candidate)}</Stat>
        </dl>
      </VerdictCard>
      <h2>Scorers</h2>
      <ComparedScorers comparison={comparison} />
      <Changes {...props} alone />
      <ComparedSlices slicings={slicings} />
    </article>
  );
}

export function ComparedScorers({ comparison }: { comparison: Comparison }) {
  const { scorers, alpha } = comparison;
  const reach = ({ delta, ci95 }: ScorerComparison): number => Math.max(...[delta, ...(ci95 ?? [])].map(Math.abs));
  // Scorers share a unit and so a scale. Each metric has its own.
  const shared = Math.max(0, ...scorers.filter(({ kind }) => kind !== 'metric').map(reach));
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
                {TEST_NAMES[scorer.test]}, {words.plural(scorer.pairs, 'pair')}
              </div>
            </td>
            <td>
              <Badge tone={scorerVerdict(scorer, comparison).tone}>{scorerVerdict(scorer, comparison).text}</Badge>
            </td>
            <td class="number" data-name="Baseline">
              {words.formatFigure(scorer.baseMean, words.figuresOf(scorer))}
            </td>
            <td class="number" data-name="Candidate">
              {words.formatFigure(scorer.candidateMean, words.figuresOf(scorer))}
            </td>
            <td class="number" data-name="Change">
              <b>{words.formatChange(scorer.delta, words.figuresOf(scorer))}</b>
            </td>
            <td>
              <div class="plotted">
                <DeltaPlot
                  delta={scorer.delta}
                  interval={scorer.ci95}
                  scale={scorer.kind === 'metric' ? reach(scorer) : shared}
                  tone={scorerVerdict(scorer, comparison).tone}
                />
                {words.formatChangeInterval(scorer.ci95, words.figuresOf(scorer))}
              </div>
            </td>
            <td class="number" data-name="Better">
              {formatCount(scorer.better)}
            </td>
            <td class="number" data-name="Worse">
              {formatCount(scorer.worse)}
            </td>
            <td class="number" data-name="Adjusted p">
              {words.formatP(scorer.adjustedP)}
            </td>
          </tr>
        ))}
      </Table>
      <p class="note small">
        A change counts when its p-value, after Holm’s correction, is at most {String(alpha)}. A score that only one run
        has counts against the other. Metrics never fail a comparison.
      </p>
      {comparisonNotes(comparison, MAX_IDS, String).map((note) => (
        <p class="note">{note}</p>
      ))}
    </div>
  );
}
