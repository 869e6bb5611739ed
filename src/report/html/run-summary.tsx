import type { Child } from 'hono/jsx';
import { asText } from '../../common/json';
import { formatCount, oneLine } from '../../common/text';
import type { RunConfig } from '../../runs/config';
import type { RunSummary, ScorerSummary } from '../../steps/summary';
import type { RunReader } from '../../runs/reader';
import { verdictOf } from '../../runs/verdict';
import * as words from '../wording';
import { Histogram, StatusBar } from './charts';
import { Badge, Facts, Field, Stat, Table, VerdictCard } from './page';

export const STATUS_NAMES = {
  passed: 'Passed',
  failed: 'Failed',
  error: 'Errors',
  skipped: 'Skipped',
  pending: 'Pending',
};

export type Fact = [name: string, value: Child];

export function RunHeading({ run: { summary, config, startedAt }, facts }: { run: RunReader; facts: Fact[] }) {
  const { key, runId, rows, usage, labels, window, remote } = summary;
  const named = Object.entries({ ...config.params, ...labels });
  return (
    <>
      <h1>{key}</h1>
      <Facts
        facts={[
          ['Run', runId],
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
          <Stat name={window ? 'Sampled' : 'Rows'}>{formatCount(rows.total)}</Stat>
          {words.STATUSES.filter((status, position) => position < 3 || rows[status] > 0).map((status) => (
            <Stat name={STATUS_NAMES[status]} tone={rows[status] > 0 ? status : undefined}>
              {formatCount(rows[status])}
            </Stat>
          ))}
          <Stat name="Persisted">{formatCount(rows.persisted)}</Stat>
          <Stat name="Tokens in" tone="apart">
            {formatCount(usage.inputTokens)}
          </Stat>
          <Stat name="Tokens out">{formatCount(usage.outputTokens)}</Stat>
        </dl>
        <StatusBar rows={rows} />
      </VerdictCard>
    </>
  );
}

export function Scorers({ run: { summary, config }, values }: { run: RunReader; values: Map<string, number[]> }) {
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
                <Gate scorer={scorer} />
              </header>
              <p>
                <span class="figure">{words.formatFigure(mean, words.figuresOf(scorer))}</span>{' '}
                {ci95 && <span class="muted small">95%: {words.formatInterval(ci95, words.figuresOf(scorer))}</span>}
              </p>
              <Histogram values={values.get(name) ?? []} threshold={kind === 'metric' ? undefined : threshold} />
              <p class="muted small">
                {[
                  scorer.passRate !== null &&
                    `${words.passedText(scorer, summary)} passed (${words.formatShare(scorer.passRate)})` +
                      (threshold === 1 ? '' : ` at ${words.formatFigure(threshold)} or more`),
                  kind === 'metric' && `${formatCount(scorer.scored)} measured`,
                  kind === 'metric' && direction !== 'neutral' && `${direction ?? ''} is better`,
                  scorer.errors > 0 && words.plural(scorer.errors, 'error'),
                  scorer.skipped > 0 && `${formatCount(scorer.skipped)} skipped`,
                ]
                  .filter(Boolean)
                  .join(', ')}
              </p>
            </section>
          );
        })}
      </div>
    </>
  );
}

function Gate({ scorer: { kind, passRate, minPassRate } }: { scorer: ScorerSummary }) {
  if (minPassRate === null || passRate === null) return <Badge tone="neutral">{kind}</Badge>;
  const isMet = passRate >= minPassRate;
  return (
    <Badge
      tone={isMet ? 'good' : 'bad'}
    >{`${isMet ? 'meets' : 'misses'} ${words.formatShare(minPassRate)} gate`}</Badge>
  );
}

export type ErrorCause = RunSummary['errors'][number];

export function Errors({ errors, examples }: { errors: ErrorCause[]; examples: Map<ErrorCause, string> }) {
  return errors.length === 0 ? null : (
    <>
      <h2>Errors by cause</h2>
      <Table label="Errors by cause" columns={['Cause', 'In', '#Rows', 'First message']}>
        {errors.map((error) => (
          <tr>
            <td>
              <Badge tone="error">{error.cause}</Badge>
            </td>
            <td>{error.scorer ?? 'the task'}</td>
            <td class="number">{formatCount(error.count)}</td>
            <td class="wrap" style="width:65%">
              <code>{examples.get(error)}</code>
            </td>
          </tr>
        ))}
      </Table>
    </>
  );
}

export const Configuration = ({ config }: { config: RunConfig }) => (
  <details class="group">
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
