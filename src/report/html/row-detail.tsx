import type { Child } from 'hono/jsx';
import type { RunConfig } from '../../runs/config';
import type { RowResult } from '../../runs/row-result';
import type { TrialsOf } from '../../runs/trials';
import { formatCount, oneLine } from '../../text/text';
import { type RowWorkflow, workflowUrl } from '../../traces/workflow-runs';
import { rowCostText } from '../cost-wording';
import { formatFigure, formatScore } from '../wording';
import { Badge, Facts, Field } from './page';
import { Chat, Documents, Evidence, Pictures, type RowDisplay } from './row-parts';
import type { RowPart } from './row-query';
import { type Cutter, cutterOf, textsOf } from './row-texts';

const GLIMPSE = 70;

export interface RowProps extends RowDisplay {
  row: TrialsOf<RowResult>;
  config: RunConfig;
}

export const isMetric = ({ scorers }: RunConfig, name: string): boolean =>
  scorers.some((scorer) => scorer.name === name && scorer.kind === 'metric');

export const glimpse = (text: string): string => oneLine(text, GLIMPSE);

/** All of a row. What its trials share stands once, and the trials stand side by side. */
export function RowDetail({ row: { trials }, ...props }: RowProps) {
  const [first] = trials;
  const { main, inputTurns, given } = textsOf(first);
  const shared = { ...props, row: first, cut: cutterOf(first, props.budget, props.query) };
  const field = fieldsOf(shared.cut);
  const expected = field('Expected', 'expected', main.expected);
  const givenFields = Object.entries(given).map(([name, text]) => field(name, 'other', text));
  return (
    <div class="detail">
      {inputTurns ? (
        <Chat name="Input" part="input" turns={inputTurns} {...shared} />
      ) : (
        field('Input', 'input', main.input)
      )}
      <Pictures ofInput {...shared} />
      {first.trial === undefined ? (
        <Outcome row={first} expected={expected} {...props}>
          {givenFields}
        </Outcome>
      ) : (
        <>
          {expected}
          <div class="trials">
            {trials.map((trial) => (
              <section class="card detail">
                <h3>
                  Trial {String(trial.trial)} <Badge tone={trial.status}>{trial.status}</Badge>
                </h3>
                <Outcome row={trial} {...props} />
              </section>
            ))}
          </div>
          {givenFields}
        </>
      )}
    </div>
  );
}

function fieldsOf(cut: Cutter) {
  return (name: string, part: RowPart, text?: string) => <Field name={name} part={part} text={cut(part, text)} />;
}

interface OutcomeProps extends Omit<RowProps, 'row'> {
  row: RowResult;
  /** Stands beside the output. */
  expected?: Child;
  children?: Child;
}

/** What became of one trial. */
function Outcome({ row, budget, links, config, query, expected, children }: OutcomeProps) {
  const { main, reasons, chats, attributes } = textsOf(row);
  const cut = cutterOf(row, budget, query);
  const field = fieldsOf(cut);
  const trial = { row, budget, links, query, cut };
  const { id, index, trace, cause, scores } = row;
  const usage = row.usage ?? trace?.usage;
  const latencyMs = trace?.latencyMs ?? row.latencyMs;
  return (
    <>
      <div class="beside">
        {field('Output', 'output', main.output)}
        {field(`Error: ${cause ?? 'unknown'}`, 'output', main.error)}
        {expected}
      </div>
      <Pictures {...trial} />
      {main.error === undefined && scores.length > 0 && (
        <div>
          <h4>Scores</h4>
          <ul>
            {scores.map(({ name, score, status, label }, position) => (
              <li>
                <Badge tone={status === 'passed' && isMetric(config, name) ? 'neutral' : status}>
                  {formatScore({ name, score, status }, config)}
                </Badge>{' '}
                <b>{name}</b> {label !== undefined && <Badge tone="neutral">{glimpse(label)}</Badge>}{' '}
                <bdi data-part="reason">{cut('reason', reasons[position])}</bdi>
              </li>
            ))}
          </ul>
        </div>
      )}
      {Object.entries(chats).map(([name, turns]) => (
        <Chat name={name} part="other" turns={turns} {...trial} />
      ))}
      <Documents {...trial} />
      {field('Attributes', 'other', attributes)}
      {children}
      <Evidence {...trial} />
      <div class="small">
        <Facts
          facts={[
            ['Id', <bdi data-part="other">{id}</bdi>],
            ['Index', String(index)],
            ['Workflow', row.workflow && <WorkflowLink workflow={row.workflow} uiUrl={links.uiUrl} />],
            ['Service', trace?.service && glimpse(trace.service)],
            ['Model', trace?.model && glimpse(trace.model)],
            ['Time', latencyMs === undefined ? undefined : formatFigure(latencyMs, { unit: 'ms' })],
            ['Tokens', usage && `${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`],
            ['Cost', rowCostText(row)],
          ]}
        />
        {links.whole && <a href={links.whole(row)}>Open in full</a>}
      </div>
    </>
  );
}

function WorkflowLink({ workflow, uiUrl }: { workflow: RowWorkflow; uiUrl: string | undefined }) {
  const url = uiUrl ? workflowUrl(uiUrl, workflow) : (workflow.url ?? '');
  const id = <bdi>{glimpse(workflow.id)}</bdi>;
  // A bundle may come from anyone.
  return /^https?:\/\//i.test(url) ? <a href={url}>{id}</a> : id;
}
