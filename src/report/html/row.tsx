import { formatCount, oneLine } from '../../common/text';
import type { EvidenceFile } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import { clip, formatShort, outputText, plural } from '../wording';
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
}

const pretty = (value: unknown): string | undefined =>
  value === undefined || typeof value === 'string' ? value : JSON.stringify(value, null, 2);

const ifAny = (value: object | undefined): string | undefined =>
  value === undefined || Object.keys(value).length === 0 ? undefined : pretty(value);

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
    'Tool calls': ifAny(trace?.toolCalls),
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
  const { id, status, input, scores, trace } = props.row;
  // Those that did not pass come first, as the line may be too short for all.
  const marks =
    trace === undefined ? [] : scores.toSorted((a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'));
  return (
    <details class="row">
      <summary>
        <span>
          <Badge tone={status}>{status}</Badge>
        </span>
        <code>{glimpse(id)}</code>
        <span>{glimpse(typeof input === 'string' ? input : JSON.stringify(input))}</span>
        <span>{glimpse(props.row.error ?? outputText(props.row))}</span>
        <span class="marks">
          {marks.slice(0, 4).map(({ name, score, status }) => (
            <span class={status === 'passed' ? 'neutral' : status}>
              {name} <b>{score === undefined ? status : formatShort(score)}</b>
            </span>
          ))}
        </span>
      </summary>
      <RowDetail {...props} />
    </details>
  );
}

export function RowDetail({ row, budget, links }: RowProps) {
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
                <Badge tone={status}>{score === undefined ? status : formatShort(score)}</Badge>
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
            ['Time', latencyMs === undefined ? undefined : `${formatShort(latencyMs)} ms`],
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

function Evidence({ row, links, most }: Omit<RowProps, 'budget'> & { most: number }) {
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
