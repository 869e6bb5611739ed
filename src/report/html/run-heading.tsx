import { nextStep } from '../../runs/next-step';
import type { RunReader } from '../../runs/reader';
import { unitTitleOf } from '../../runs/window-gates';
import { asText } from '../../text/json';
import { formatCount, oneLine } from '../../text/text';
import type { RunView } from '../views/run';
import { DOCUMENT, say } from '../views/words';
import * as words from '../wording';
import { StatusBar } from './charts';
import { Badge, type Fact, Facts, Stat, VerdictCard } from './page';
import { STATUS_NAMES, type ViewHref } from './row-section';

/** The facts that the heading shows in a form of its own. */
const DRAWN_FACTS = ['Rows', 'Trials', 'Tokens', 'Labels'];

export interface HeadingOptions {
  facts?: Fact[];
  /** The page of the run that was rescored. */
  rescoredHref?: string;
  /** All that the store knows of why the run failed. */
  failureText?: string;
}

interface HeadingProps extends HeadingOptions {
  view: RunView;
  viewHref: ViewHref;
}

export function RunHeading({ view, facts = [], rescoredHref, failureText, viewHref }: HeadingProps) {
  const { run, verdict, cost } = view;
  const { summary, config, startedAt, rescoreOf } = run;
  const { key, runId, rows, usage, labels, window, remote, trials, flaky = 0 } = summary;
  const hasTokens = view.facts.some(({ name }) => name === 'Tokens');
  const otherFacts = view.facts
    .map(({ name, text }): Fact => [name, say(text, DOCUMENT)])
    .filter(([name, text]) => !DRAWN_FACTS.includes(name) && text !== cost);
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
          ['Started', `${words.formatTime(startedAt)} UTC`],
          ['Window', window && `${words.formatTime(window.from)} to ${words.formatTime(window.to)} UTC`],
          ['Model', config.generation.model],
          ['Version', config.version],
          ...named.map(([name, value]): Fact => [name, oneLine(asText(value), 60)]),
          ['Remote', remote && (/^https?:\/\//.test(remote.url) ? <a href={remote.url}>Open the run</a> : remote.url)],
          ...facts,
        ]}
      />
      <VerdictCard verdict={verdict}>
        <dl class="stats">
          {window && <Stat name={`${unitTitleOf({ window })}s seen`}>{formatCount(window.seen)}</Stat>}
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
          {hasTokens && (
            <>
              <Stat name="Tokens in" isApart>
                {formatCount(usage.inputTokens)}
              </Stat>
              <Stat name="Tokens out">{formatCount(usage.outputTokens)}</Stat>
            </>
          )}
          {cost && (
            <Stat name="Cost" isApart={!hasTokens}>
              {cost}
            </Stat>
          )}
        </dl>
        <StatusBar rows={rows} />
        <div class="note small">
          <Facts facts={otherFacts} />
        </div>
        {failureText && <pre class="failure">{words.clip(failureText, 20_000)}</pre>}
        <NextStep run={run} />
      </VerdictCard>
    </>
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
