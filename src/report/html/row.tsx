import { asText } from '../../common/json';
import { formatCount, oneLine } from '../../common/text';
import type { RunConfig } from '../../runs/config';
import type { EvidenceFile } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import type { ToolCall } from '../../traces/trace';
import { clip, formatFigure, formatScore, plural } from '../wording';
import { Badge, Facts, Field } from './page';

const MAX_FILES = 20;
const GLIMPSE = 70;

export interface RowLinks {
  /** Default: the file's `ref`, which suits a page that lies in a bundle. */
  evidence?: (row: RowResult, file: EvidenceFile) => string;
  /** A page with all of the row. */
  whole?: (row: RowResult) => string;
}

interface RowProps {
  row: RowResult;
  /** The characters that its texts may take together. */
  budget: number;
  links: RowLinks;
  config: RunConfig;
}

const pretty = (value: unknown): string | undefined =>
  value === undefined || typeof value === 'string' ? value : JSON.stringify(value, null, 2);

const ifAny = (value: object | undefined): string | undefined =>
  value === undefined || Object.keys(value).length === 0 ? undefined : pretty(value);

const callText = ({ name, arguments: args, result }: ToolCall): string =>
  `${name}(${asText(args)})${result === undefined ? '' : ` → ${asText(result)}`}`;

const isMetric = ({ scorers }: RunConfig, name: string): boolean =>
  scorers.some((scorer) => scorer.name === name && scorer.kind === 'metric');

/** The greatest length to cut texts to so that they fit a budget, where short texts leave their share to long ones. */
function fairLength(texts: (string | undefined)[], budget: number): number {
  const lengths = texts.map((text) => text?.length ?? 0).sort((a, b) => b - a);
  let left = budget;
  for (let length; (length = lengths.pop()) !== undefined; left -= length) {
    const share = Math.floor(left / (lengths.length + 1));
    if (length > share) return share;
  }
  return Infinity;
}

function textsOf(row: RowResult, budget: number) {
  const { trace } = row;
  const main = {
    input: pretty(row.input),
    output: trace && pretty(row.output),
    expected: pretty(row.expectedOutput),
    error: row.error,
  };
  const reasons = row.scores.map(({ error, reason }) => error ?? reason);
  const more = {
    Conversation: trace?.messages.map(({ role, content }) => `${role}: ${content}`).join('\n\n') || undefined,
    'Tool calls': trace?.toolCalls.map(callText).join('\n') || undefined,
    Documents: trace?.documents.join('\n\n———\n\n') || undefined,
    Variables: ifAny(row.variables),
    Metadata: ifAny(row.metadata),
    Attributes: ifAny(trace?.attributes),
  };
  const length = fairLength([...Object.values(main), ...reasons, ...Object.values(more)], budget);
  return { main, reasons, more, length };
}

export const isCut = (row: RowResult, budget: number): boolean => textsOf(row, budget).length !== Infinity;

export const RowColumns = ({ names }: { names: string[] }) => (
  <div class="columns" aria-hidden="true">
    {names.map((name) => (
      <span>{name}</span>
    ))}
  </div>
);

export const glimpse = (text: string): string => oneLine(text, GLIMPSE);

/** One line that opens into the row's detail. */
export function Row(props: RowProps) {
  const { row, config } = props;
  const { id, status, input, output, error, scores, trace } = row;
  const judging = scores.filter(({ name }) => !isMetric(config, name));
  // Those that did not pass come first, as the line may be too short for all.
  const marks = (trace === undefined ? [] : judging.length > 0 ? judging : scores).toSorted(
    (a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'),
  );
  return (
    <details class="row">
      <summary>
        <span>
          <Badge tone={status}>{status}</Badge>
        </span>
        <code>{glimpse(id)}</code>
        <span>{glimpse(asText(input ?? '–'))}</span>
        <span>{glimpse(error ?? asText(output ?? '–'))}</span>
        <span class="marks">
          {marks.slice(0, 4).map((mark) => (
            <span class={mark.status === 'passed' ? 'neutral' : mark.status}>
              {mark.name} <b>{formatScore(mark, config)}</b>
            </span>
          ))}
        </span>
      </summary>
      <RowDetail {...props} />
    </details>
  );
}

export function RowDetail({ row, budget, links, config }: RowProps) {
  const { main, reasons, more, length } = textsOf(row, budget);
  const cut = (text: string | undefined) => (text === undefined ? undefined : clip(text, length));
  const { id, index, trace, cause, scores } = row;
  const usage = row.usage ?? trace?.usage;
  const latencyMs = trace?.latencyMs ?? row.latencyMs;
  return (
    <div class="detail">
      <Field name="Input" text={cut(main.input)} />
      <div class="beside">
        <Field name="Output" text={cut(main.output)} />
        <Field name={`Error: ${cause ?? 'unknown'}`} text={cut(main.error)} />
        <Field name="Expected" text={cut(main.expected)} />
      </div>
      {main.error === undefined && scores.length > 0 && (
        <div>
          <h4>Scores</h4>
          <ul>
            {scores.map(({ name, score, status }, position) => (
              <li>
                <Badge tone={status === 'passed' && isMetric(config, name) ? 'neutral' : status}>
                  {formatScore({ name, score, status }, config)}
                </Badge>{' '}
                <b>{name}</b> <bdi>{cut(reasons[position])}</bdi>
              </li>
            ))}
          </ul>
        </div>
      )}
      {Object.entries(more).map(([name, text]) => (
        <Field name={name} text={cut(text)} />
      ))}
      <Evidence row={row} links={links} most={budget === Infinity ? Infinity : MAX_FILES} />
      <div class="small">
        <Facts
          facts={[
            ['Id', <bdi>{id}</bdi>],
            ['Index', String(index)],
            ['Service', trace?.service && glimpse(trace.service)],
            ['Model', trace?.model && glimpse(trace.model)],
            ['Time', latencyMs === undefined ? undefined : formatFigure(latencyMs, { unit: 'ms' })],
            ['Tokens', usage && `${formatCount(usage.inputTokens)} in, ${formatCount(usage.outputTokens)} out`],
          ]}
        />
        {links.whole && <a href={links.whole(row)}>Open in full</a>}
      </div>
    </div>
  );
}

const hrefInBundle = (_row: RowResult, { ref = '' }: EvidenceFile & { ref?: string }): string =>
  `./${ref.split('/').map(encodeURIComponent).join('/')}`;

function Evidence({ row, links, most }: Pick<RowProps, 'row' | 'links'> & { most: number }) {
  const { evidence: files = [] } = row;
  const { evidence: hrefOf = hrefInBundle } = links;
  return files.length === 0 ? null : (
    <div>
      <h4>Evidence</h4>
      <ul>
        {files.slice(0, most).map((file) => (
          <li>
            <a href={hrefOf(row, file)}>
              <bdi>{file.path}</bdi>
            </a>{' '}
            <span class="muted small">{plural(file.bytes, 'byte')}</span>
          </li>
        ))}
        {files.length > most && <li class="muted">and {plural(files.length - most, 'more file')}</li>}
      </ul>
    </div>
  );
}
