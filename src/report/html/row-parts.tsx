import type { Child } from 'hono/jsx';
import { type Picture, pictureOf } from '../../analysis/pictures';
import type { EvidenceFile } from '../../runs/result';
import type { RowResult } from '../../runs/row-result';
import { formatCount, oneLine } from '../../text/text';
import { formatFigure, plural } from '../wording';
import { Badge, Text } from './page';
import type { RowPart, RowQuery } from './row-query';
import { type Cutter, roomIn, shortened, textsOf, textsOfDocument } from './row-texts';
import { type CallTurn, textsOfTurn, type Turn } from './row-turns';

/** The rest are folded away. */
const FIRST_FILES = 20;

export interface RowLinks {
  /** Where to download a file, if it can be. */
  evidence?: (row: RowResult, file: EvidenceFile) => string | undefined;
  /** The source of the image at this position among the row's, if the page can show it. */
  image?: (row: RowResult, position: number, url: string) => string | undefined;
  /** A page with all of the row. */
  whole?: (row: RowResult) => string;
  /** The Temporal UI's address, which goes before the one that a row's worker knew. */
  uiUrl?: string | undefined;
}

export interface RowDisplay {
  /** The characters that the texts of one trial may take together. */
  budget: number;
  links: RowLinks;
  /** What found the row, in a `RowSection`. */
  query?: RowQuery;
}

/** One trial, and how much of it to show. */
export interface TrialProps extends RowDisplay {
  row: RowResult;
  cut: Cutter;
}

interface ListProps<Item> extends TrialProps {
  name: string;
  part: RowPart;
  items: Item[];
  noun: string;
  textsOfItem: (item: Item) => (string | undefined)[];
  render: (item: Item) => Child;
}

/** As many items as the row has room for, or nothing if there are none. */
function List<Item extends object>({ name, part, items, noun, textsOfItem, render, ...trial }: ListProps<Item>) {
  const isFound = (item: Item): boolean =>
    textsOfItem(item).some((text = '') => (trial.query?.firstMatch(part, text) ?? -1) >= 0);
  return items.length === 0 ? null : (
    <div>
      <h4>{name}</h4>
      <ol class={`${noun}s`}>
        {shortened(items, roomIn(trial.budget), isFound).map((item) =>
          typeof item === 'number' ? <More count={item} noun={noun} {...trial} /> : render(item),
        )}
      </ol>
    </div>
  );
}

function More({
  count,
  noun,
  row,
  links,
  place = 'rows.jsonl',
}: TrialProps & { count: number; noun: string; place?: string }) {
  const text = plural(count, `more ${noun}`);
  return (
    <li class="more">{links.whole ? <a href={links.whole(row)}>{text}</a> : `${text}, in the bundle’s ${place}`}</li>
  );
}

/** A conversation, with each tool call in its place. */
export function Chat({ turns, ...props }: TrialProps & { name: string; part: RowPart; turns: Turn[] }) {
  const { part, cut } = props;
  const render = (turn: Turn) =>
    'role' in turn ? (
      <li class="turn" data-role={oneLine(turn.role, 20)}>
        <span class="who">{oneLine(turn.role, 20)}</span>
        <Text part={part} text={cut(part, turn.content)} />
      </li>
    ) : (
      <Call call={turn} part={part} cut={cut} />
    );
  return <List items={turns} noun="turn" textsOfItem={textsOfTurn} render={render} {...props} />;
}

const Call = ({ call, part, cut }: { call: CallTurn; part: RowPart; cut: Cutter }) => (
  <li class="turn">
    <span class="who">tool</span>
    <div class={call.isError ? 'call bad' : 'call'}>
      {call.name !== undefined && (
        <header>
          <bdi data-part={part}>{cut(part, call.name)}</bdi>
          {call.isError && <Badge tone="bad">error</Badge>}
          {call.latencyMs !== undefined && <span class="muted">{formatFigure(call.latencyMs, { unit: 'ms' })}</span>}
        </header>
      )}
      <dl>
        {call.arguments !== undefined && (
          <div>
            <dt>Arguments</dt>
            <dd>
              <Text part={part} text={cut(part, call.arguments)} />
            </dd>
          </div>
        )}
        <div>
          <dt>{call.isError ? 'Error' : 'Result'}</dt>
          <dd>
            {call.result === undefined ? (
              <span class="muted">None recorded</span>
            ) : (
              <Text part={part} text={cut(part, call.result)} />
            )}
          </dd>
        </div>
      </dl>
    </div>
  </li>
);

export const Documents = (props: TrialProps) => (
  <List
    name="Documents"
    part="other"
    items={textsOf(props.row).documents}
    noun="document"
    textsOfItem={textsOfDocument}
    render={({ rank, id, text }) => (
      <li>
        <span class="who">{rank && `Rank ${formatCount(rank)}`}</span>
        <div>
          {id !== undefined && <bdi data-part="other">{props.cut('other', id)}</bdi>}
          <Text part="other" text={props.cut('other', text)} />
        </div>
      </li>
    )}
    {...props}
  />
);

const PictureItem = ({ number, href, canBeShown, source }: Picture) => (
  <li>
    {source && <img src={source} alt={`Image ${number}`} loading="lazy" />}
    Image {number}
    {href && [
      ': ',
      <a href={href} rel="noreferrer">
        {oneLine(href, 80)}
      </a>,
    ]}
    {!href && !source && (canBeShown ? ': this page has no room for it' : ': its format is not shown')}
  </li>
);

export const PictureList = ({ pictures }: { pictures: Picture[] }) =>
  pictures.length === 0 ? null : <ul class="pictures">{pictures.map(PictureItem)}</ul>;

/** The images of the input, or else the others. */
export function Pictures({ ofInput = false, ...trial }: TrialProps & { ofInput?: boolean }) {
  const { row, links, budget } = trial;
  const { images, inputImages } = textsOf(row);
  const own = [...images.entries()].filter(([at]) => at < inputImages === ofInput);
  const picture = ([at, url]: [number, string]) => PictureItem(pictureOf(url, at, () => links.image?.(row, at, url)));
  return own.length === 0 ? null : (
    <ul class="pictures">
      {shortened(own, roomIn(budget)).map((item) =>
        typeof item === 'number' ? <More count={item} noun="image" {...trial} /> : picture(item),
      )}
    </ul>
  );
}

export function Evidence(trial: TrialProps) {
  const { row, links, budget } = trial;
  const { evidence: files = [] } = row;
  const listed = files.slice(0, roomIn(budget));
  const lines = listed.map((file) => <FileLine file={file} href={links.evidence?.(row, file)} />);
  const folded = budget === Infinity ? [] : lines.splice(FIRST_FILES);
  const rest = files.length - listed.length;
  const more = rest > 0 && <More count={rest} noun="file" place={`evidence/${row.index}/`} {...trial} />;
  return files.length === 0 ? null : (
    <div>
      <h4>Evidence</h4>
      <ul>
        {lines}
        {folded.length === 0 && more}
      </ul>
      {folded.length > 0 && (
        <details>
          <summary class="more">{plural(folded.length + rest, 'more file')}</summary>
          <ul>
            {folded}
            {more}
          </ul>
        </details>
      )}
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
