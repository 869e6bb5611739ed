import type { Child } from 'hono/jsx';
import { asText } from '../../common/json';
import { formatCount, oneLine } from '../../common/text';
import type { RunConfig } from '../../runs/config';
import type { RunSummary, ScorerSummary } from '../../steps/summary';
import type { RunReader } from '../../runs/reader';
import { partText } from '../../runs/row-choice';
import { hasLimits } from '../../runs/gates';
import { nextStep } from '../../runs/next-step';
import { type GatedSummary, scorersAtFault, verdictOf } from '../../runs/verdict';
import { callsText, costPartsText, costText } from '../cost-wording';
import { gateText, passChanceTable, percentilesText } from '../scorer-wording';
import * as words from '../wording';
import { Histogram, StatusBar } from './charts';
import { Badge, Facts, Field, Stat, Table, VerdictCard } from './page';
import type { ViewHref } from './row-section';
import type { RunFigures } from './run-figures';

export const STATUS_NAMES = {
  passed: 'Passed',
  failed: 'Failed',
  error: 'Errors',
  skipped: 'Skipped',
  pending: 'Pending',
};

export type Fact = [name: string, value: Child];

export interface HeadingOptions {
  facts?: Fact[];
  /** The page of the run that was rescored. */
  rescoredHref?: string;
  /** All that the store knows of why the run failed. */
  failureText?: string;
}

interface HeadingProps extends HeadingOptions {
  run: RunReader;
  viewHref: ViewHref;
}

export function RunHeading({ run, facts = [], rescoredHref, failureText, viewHref }: HeadingProps) {
  const { summary, config, startedAt, rescoreOf } = run;
  const { key, runId, rows, usage, labels, window, remote, trials, flaky = 0 } = summary;
  const cost = costText(summary);
  const part = partText(run);
  const named = Object.entries({ ...config.params, ...labels });
  return (
    <>
      <h1>
        {key} {rescoreOf !== undefined && <Badge tone="open">rescore</Badge>}
      </h1>
      <Facts
        facts={[
          ['Run', runId],
          ['Outputs from', rescoredHref === undefined ? rescoreOf : <a href={rescoredHref}>{rescoreOf}</a>],
          ['Rows chosen by', part && oneLine(part, 200)],
          ['Started', `${words.formatTime(startedAt)} UTC`],
          ['Window', window && `${words.formatTime(window.from)} to ${words.formatTime(window.to)} UTC`],
          ['Model', config.generation.model],
          ['Version', config.version],
          ...named.map(([name, value]): Fact => [name, oneLine(asText(value), 60)]),
          ['Remote', remote && (/^https?:\/\//.test(remote.url) ? <a href={remote.url}>Open the run</a> : remote.url)],
          ...facts,
        ]}
      />
      <VerdictCard verdict={verdictOf(summary)}>
        <dl class="stats">
          {window && <Stat name="Traces seen">{formatCount(window.seen)}</Stat>}
          <Stat name={window ? 'Sampled' : 'Rows'}>{formatCount(rows.total / (trials ?? 1))}</Stat>
          {trials !== undefined && (
            <>
              <Stat name="Flaky rows" tone={flaky > 0 ? 'flaky' : undefined}>
                <a href={viewHref({ status: 'flaky' })} data-view>
                  {formatCount(flaky)}
                </a>
              </Stat>
              <Stat name={`Trials, ${trials} a row`}>{formatCount(rows.total)}</Stat>
            </>
          )}
          {words.STATUSES.filter((status, position) => position < 3 || rows[status] > 0).map((status) => (
            <Stat name={STATUS_NAMES[status]} tone={rows[status] > 0 ? status : undefined}>
              {rows[status] === 0 ? (
                '0'
              ) : (
                <a href={viewHref({ status })} data-view>
                  {formatCount(rows[status])}
                </a>
              )}
            </Stat>
          ))}
          <Stat name="Tokens in" tone="apart">
            {formatCount(usage.inputTokens)}
          </Stat>
          <Stat name="Tokens out">{formatCount(usage.outputTokens)}</Stat>
          {cost && <Stat name="Cost">{cost}</Stat>}
        </dl>
        <StatusBar rows={rows} />
        <Spending summary={summary} />
        {failureText && <pre class="failure">{words.clip(failureText, 20_000)}</pre>}
        <NextStep run={run} />
      </VerdictCard>
    </>
  );
}

function Spending({ summary }: { summary: RunSummary }) {
  const [calls, parts] = [callsText(summary), costPartsText(summary)];
  return calls === undefined ? null : (
    <p class="note small">
      Calls: {calls}.{parts && ` Cost: ${oneLine(parts, 600)}.`}
    </p>
  );
}

function NextStep({ run }: { run: RunReader }) {
  const step = nextStep(run);
  return step === undefined ? null : (
    <p class="next-step">
      {step.text} {step.command && <code>{step.command}</code>}
    </p>
  );
}

interface ScorersProps {
  run: RunReader;
  figures: RunFigures;
  viewHref: ViewHref;
}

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
      <Table label="Over several trials" columns={[first, ...sizes.map((size) => `#${size}`)]}>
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
  if (gate === undefined || (passRate ?? mean) === null) return <Badge tone="neutral">{kind}</Badge>;
  return summary.status === 'completed' ? (
    <Badge tone="good">{`meets ${gate}`}</Badge>
  ) : (
    <Badge tone="neutral">{gate}</Badge>
  );
}

export const Configuration = ({ config }: { config: RunConfig }) => (
  <details class="group" id="configuration">
    <summary>Configuration</summary>
    <div class="card">
      <div class="detail">
        {config.generation.messages?.map(({ role, content }) => (
          <Field name={`Prompt: ${role}`} text={words.clip(content, 50_000)} />
        ))}
        <Field name="As recorded" text={words.clip(JSON.stringify(config, null, 2), 50_000)} />
      </div>
    </div>
  </details>
);
