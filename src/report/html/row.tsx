import { asText } from '../../common/json';
import { formatCount, oneLine } from '../../common/text';
import type { RunConfig } from '../../runs/config';
import type { EvidenceFile } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import { formatFigure, formatScore, plural } from '../wording';
import { Badge, Facts, Field } from './page';
import type { RowPart, RowQuery } from './row-query';
import { cutterOf, textsOf } from './row-texts';

const MAX_FILES = 20;
const GLIMPSE = 70;

export interface RowLinks {
  /** Where to download a file, if it can be. */
  evidence?: (row: RowResult, file: EvidenceFile) => string | undefined;
  /** A page with all of the row. */
  whole?: (row: RowResult) => string;
}

interface RowProps {
  row: RowResult;
  /** The characters that its texts may take together. */
  budget: number;
  links: RowLinks;
  config: RunConfig;
  /** What found the row, in a `RowSection`. */
  query?: RowQuery;
}

const isMetric = ({ scorers }: RunConfig, name: string): boolean =>
  scorers.some((scorer) => scorer.name === name && scorer.kind === 'metric');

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
  const { row, config, query } = props;
  const { id, status, input, output, error, scores, trace } = row;
  const judging = scores.filter(({ name }) => !isMetric(config, name));
  // Those that did not pass come first, as the line may be too short for all.
  const marks = (trace === undefined ? [] : judging.length > 0 ? judging : scores).toSorted(
    (a, b) => Number(a.status === 'passed') - Number(b.status === 'passed'),
  );
  return (
    <details class="row" id={query && `row-${row.index}`}>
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

export function RowDetail({ row, budget, links, config, query }: RowProps) {
  const { main, reasons, more } = textsOf(row);
  const cut = cutterOf(row, budget, query);
  const field = (name: string, part: RowPart, text?: string) => (
    <Field name={name} part={part} text={cut(part, text)} />
  );
  const { id, index, trace, cause, scores } = row;
  const usage = row.usage ?? trace?.usage;
  const latencyMs = trace?.latencyMs ?? row.latencyMs;
  return (
    <div class="detail">
      {field('Input', 'input', main.input)}
      <div class="beside">
        {field('Output', 'output', main.output)}
        {field(`Error: ${cause ?? 'unknown'}`, 'output', main.error)}
        {field('Expected', 'expected', main.expected)}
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
                <b>{name}</b> <bdi data-part="reason">{cut('reason', reasons[position])}</bdi>
              </li>
            ))}
          </ul>
        </div>
      )}
      {Object.entries(more).map(([name, text]) => field(name, 'other', text))}
      <Evidence row={row} links={links} most={budget === Infinity ? Infinity : MAX_FILES} />
      <div class="small">
        <Facts
          facts={[
            ['Id', <bdi data-part="other">{id}</bdi>],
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

function Evidence({ row, links, most }: Pick<RowProps, 'row' | 'links'> & { most: number }) {
  const { evidence: files = [] } = row;
  return files.length === 0 ? null : (
    <div>
      <h4>Evidence</h4>
      <ul>
        {files.slice(0, most).map((file) => (
          <FileLine file={file} href={links.evidence?.(row, file)} />
        ))}
        {files.length > most && <li class="muted">and {plural(files.length - most, 'more file')}</li>}
      </ul>
    </div>
  );
}

/** @param file In a bundle, it has a `ref`. */
function FileLine({ file: { path, bytes, ref }, href }: { file: EvidenceFile & { ref?: string }; href?: string }) {
  const name = <bdi data-part="other">{path}</bdi>;
  const link = (
    <a href={href} download={path.replace(/^.*\//s, '')}>
      {name}
    </a>
  );
  return (
    <li>
      {href === undefined ? name : link}{' '}
      <span class="muted small">
        {plural(bytes, 'byte')}
        {href === undefined && ref !== undefined && `. This page has no room for it. In the bundle, it is ${ref}`}
      </span>
    </li>
  );
}
