import { formatCount } from '../../common/text';
import type { Comparison, ScorerComparison } from '../../steps/comparison';
import { type ChangedRow, changeGroups } from '../../analysis/changed-rows';
import { verdictOfComparison } from '../../runs/verdict';
import { comparisonNotes, scorerVerdict, TEST_NAMES } from '../comparison-wording';
import * as words from '../wording';
import { DeltaPlot } from './charts';
import { Badge, Facts, Field, pageHtml, Stat, Table, VerdictCard } from './page';
import { glimpse, RowColumns } from './row';

const MAX_IDS = 1000;
/** A longer list starts folded in a run's report, where it would push the rows out of sight. */
const OPEN_UP_TO = 15;

export interface ComparisonProps {
  comparison: Comparison;
  changes: ChangedRow[];
}

/** A page with one comparison, or with one for each of several evaluations. */
export function comparisonPage(all: ComparisonProps[]): string {
  const title = `Comparison: ${all.map(({ comparison }) => comparison.candidate.key).join(', ')}`;
  return pageHtml({ title, children: all.map((props) => <ComparisonArticle {...props} />) });
}

export function ComparisonArticle({
  comparison,
  changes,
  runHref,
}: ComparisonProps & { runHref?: (runId: string) => string }) {
  const run = (id: string) => (runHref === undefined ? <code>{id}</code> : <a href={runHref(id)}>{id}</a>);
  const { base, candidate, paired, flipped, unpaired } = comparison;
  return (
    <article>
      <h1>{base.key === candidate.key ? base.key : `${base.key} → ${candidate.key}`}</h1>
      <Facts
        facts={[
          ['Baseline', run(base.runId)],
          ['Candidate', run(candidate.runId)],
        ]}
      />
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
      <ComparisonBody comparison={comparison} changes={changes} alone />
    </article>
  );
}

export function ComparisonBody({ comparison, changes, alone = false }: ComparisonProps & { alone?: boolean }) {
  const { scorers, alpha } = comparison;
  const reach = ({ delta, ci95 }: ScorerComparison): number => Math.max(...[delta, ...(ci95 ?? [])].map(Math.abs));
  // Scorers share a unit and so a scale. Each metric has its own.
  const shared = Math.max(0, ...scorers.filter(({ kind }) => kind !== 'metric').map(reach));
  return (
    <>
      <Table
        label="Comparison by scorer"
        columns={[
          'Scorer',
          'Verdict',
          '#Baseline',
          '#Candidate',
          '#Change',
          '95% interval',
          '#Better',
          '#Worse',
          '#Adjusted p',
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
            <td class="number">{words.formatFigure(scorer.baseMean, words.figuresOf(scorer))}</td>
            <td class="number">{words.formatFigure(scorer.candidateMean, words.figuresOf(scorer))}</td>
            <td class="number">
              <b>{words.formatChange(scorer.delta, words.figuresOf(scorer))}</b>
            </td>
            <td>
              <div style="display:flex;gap:12px;align-items:center">
                <DeltaPlot
                  delta={scorer.delta}
                  interval={scorer.ci95}
                  scale={scorer.kind === 'metric' ? reach(scorer) : shared}
                  tone={scorerVerdict(scorer, comparison).tone}
                />
                {words.formatChangeInterval(scorer.ci95, words.figuresOf(scorer))}
              </div>
            </td>
            <td class="number">{formatCount(scorer.better)}</td>
            <td class="number">{formatCount(scorer.worse)}</td>
            <td class="number">{words.formatP(scorer.adjustedP)}</td>
          </tr>
        ))}
      </Table>
      <p class="note small">
        A change counts when its p-value, after Holm’s correction, is at most {String(alpha)}. A row with an error
        scores 0. Metrics never fail a comparison.
      </p>
      {comparisonNotes(comparison, MAX_IDS, String).map((note) => (
        <p class="note">{note}</p>
      ))}
      {changeGroups(comparison, changes).map(({ title, worse, rows, otherIds, others }) => (
        <details class="group" open={alone || (worse && rows.length <= OPEN_UP_TO)}>
          <summary>{title}</summary>
          {rows.length > 0 && (
            <div class="card">
              <RowColumns names={['Change', 'Id', 'Input', 'Candidate’s output', 'Scores']} />
              {rows.map((row) => (
                <Change row={row} />
              ))}
            </div>
          )}
          {otherIds.length > 0 && (
            <p class="note">
              {rows.length > 0 && `Only ${formatCount(rows.length)} are shown with their text. The others: `}
              {words.listIds(otherIds, MAX_IDS, String, others)}
            </p>
          )}
        </details>
      ))}
    </>
  );
}

function Change({ row: { id, worse, moves, input, expected, base, candidate, reasons } }: { row: ChangedRow }) {
  const marks = moves.map((move) => (
    <span class="neutral">
      {move.name} <b>{words.formatMove(move)}</b>
    </span>
  ));
  return (
    <details class="row">
      <summary>
        <span>
          <Badge tone={worse ? 'bad' : 'good'}>{worse ? 'worse' : 'better'}</Badge>
        </span>
        <code>{id}</code>
        <span>{glimpse(input)}</span>
        <span>{glimpse(candidate)}</span>
        <span class="marks">{marks}</span>
      </summary>
      <div class="detail">
        <Field name="Input" text={input} />
        <div class="beside">
          <Field name="Baseline" text={base} />
          <Field name="Candidate" text={candidate} />
          <Field name="Expected" text={expected} />
        </div>
        <div>
          <h4>Scores</h4>
          <ul>
            {moves.map((move) => (
              <li>
                <Badge tone="neutral">{words.formatMove(move)}</Badge> <b>{move.name}</b>{' '}
                <bdi>{reasons.get(move.name)}</bdi>
              </li>
            ))}
          </ul>
        </div>
      </div>
    </details>
  );
}
