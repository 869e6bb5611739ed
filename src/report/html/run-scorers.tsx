import { formatCount } from '../../common/text';
import { hasLimits } from '../../runs/gates';
import type { RunReader } from '../../runs/reader';
import { type GatedSummary, scorersAtFault } from '../../runs/verdict';
import { mayBeChance } from '../../runs/window-gates';
import type { RunSummary, ScorerSummary } from '../../steps/summary';
import { gateText, passChanceTable, percentilesText } from '../scorer-wording';
import * as words from '../wording';
import { Histogram } from './charts';
import { Badge, numberColumns, Table } from './page';
import type { ViewHref } from './row-section';
import type { RunFigures } from './run-figures';

interface ScorersProps {
  run: RunReader;
  figures: RunFigures;
  viewHref: ViewHref;
}

/** A card for each scorer, with its gate, mean and distribution. */
export function Scorers({ run: { summary, config }, figures, viewHref }: ScorersProps) {
  return summary.scorers.length === 0 ? null : (
    <>
      <h2>Scorers</h2>
      <div class="grid">
        {summary.scorers.map((scorer) => {
          const { name, kind, mean, ci95 } = scorer;
          const { threshold, direction } = config.scorers.find((other) => other.name === name) ?? {};
          return (
            <section class="card padded">
              <header>
                <h3>{name}</h3>
                <Gate scorer={scorer} summary={summary} />
              </header>
              <p>
                <span class="figure">{words.formatFigure(mean, words.figuresOf(scorer))}</span>{' '}
                {ci95 && <span class="muted small">95%: {words.formatInterval(ci95, words.figuresOf(scorer))}</span>}
              </p>
              <Histogram values={figures.scoresOf(name)} threshold={kind === 'metric' ? undefined : threshold} />
              <p class="muted small">
                {[
                  scorer.passRate !== null &&
                    passesText(scorer, summary) +
                      (threshold === 1 ? '' : ` at ${words.formatFigure(threshold)} or more`),
                  percentilesText(scorer),
                  kind === 'metric' && `${formatCount(scorer.scored)} measured`,
                  kind === 'metric' && direction !== 'neutral' && `${direction ?? ''} is better`,
                  scorer.errors > 0 && words.plural(scorer.errors, 'error'),
                  scorer.skipped > 0 && `${formatCount(scorer.skipped)} skipped`,
                ]
                  .filter(Boolean)
                  .join(', ')}
              </p>
              {scorer.passRate !== null && passesOf(scorer, summary) < scorer.scored + scorer.errors && (
                <a class="small" href={viewHref({ scorer: name })} data-view>
                  Rows that did not pass
                </a>
              )}
            </section>
          );
        })}
      </div>
      <PassChances summary={summary} />
    </>
  );
}

function PassChances({ summary }: { summary: RunSummary }) {
  const { header: [first = '', ...sizes] = [], lines } = passChanceTable(summary) ?? {};
  return lines === undefined ? null : (
    <section class="stacked">
      <h2>Over several trials</h2>
      <Table label="Over several trials" columns={[first, ...numberColumns(...sizes)]}>
        {lines.map(([name, ...chances]) => (
          <tr>
            <td>{name}</td>
            {chances.map((chance, position) => (
              <td class="number" data-name={`${sizes[position] ?? ''}:`}>
                {chance}
              </td>
            ))}
          </tr>
        ))}
      </Table>
    </section>
  );
}

const passesOf = ({ passRate, skipped }: ScorerSummary, { rows }: RunSummary): number =>
  Math.round((passRate ?? 0) * (rows.total - skipped));

/** The pass rate counts a pending row as not passed, which says little until the run has completed. */
function passesText(scorer: ScorerSummary, summary: RunSummary): string {
  const finished = scorer.scored + scorer.errors;
  return summary.status !== 'completed' && summary.rows.pending > 0
    ? `${formatCount(passesOf(scorer, summary))} of the ${formatCount(finished)} finished so far passed`
    : `${words.passedText(scorer, summary)} passed (${words.formatShare(scorer.passRate ?? 0)})`;
}

function Gate({ scorer, summary }: { scorer: ScorerSummary; summary: GatedSummary }) {
  const { name, kind, mean, passRate, minPassRate } = scorer;
  const limits = hasLimits(scorer) ? gateText(scorer) : undefined;
  const gate = minPassRate === null ? limits : `${words.formatShare(minPassRate)} gate`;
  if (scorersAtFault({ ...summary, comparison: undefined }).includes(name))
    return <Badge tone="bad">{`misses ${gate ?? 'its gate'}`}</Badge>;
  if (scorersAtFault(summary).includes(name)) return <Badge tone="bad">regressed</Badge>;
  if (summary.status === 'completed' && mayBeChance(scorer, summary))
    return <Badge tone="neutral">{`too few traces to test ${gate ?? 'its gate'}`}</Badge>;
  if (gate === undefined || (passRate ?? mean) === null) return <Badge tone="neutral">{kind}</Badge>;
  return summary.status === 'completed' ? (
    <Badge tone="good">{`meets ${gate}`}</Badge>
  ) : (
    <Badge tone="neutral">{gate}</Badge>
  );
}
