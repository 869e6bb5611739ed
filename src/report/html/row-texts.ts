import { toTranscript } from '../../models/transcript';
import type { RowResult } from '../../runs/row-result';
import { Images } from '../../scorers/judge-images';
import { isChat, pretty } from '../readable';
import { clip } from '../wording';
import type { PartText, RowPart, RowQuery } from './row-query';
import { callTurn, textsOfTurn, type Turn, turnsOf } from './row-turns';

/** What a turn, a document or a file takes of a row's budget however short it is, in characters. */
const ITEM_COST = 200;
const MIN_ITEMS = 20;

/** The greatest length to cut texts to so that they fit a budget, where short texts leave their share to long ones. */
function fairLength(texts: PartText[], budget: number): number {
  const lengths = texts.map(([, text]) => text.length).sort((a, b) => b - a);
  let left = budget;
  for (let length; (length = lengths.pop()) !== undefined; left -= length) {
    const share = Math.floor(left / (lengths.length + 1));
    if (length > share) return share;
  }
  return Infinity;
}

export interface RankedDocument {
  /** From 1, if it is known. */
  rank?: number;
  id?: string;
  text?: string;
}

/** A production trace may have ids with no text, and then nothing tells which text is whose. */
function documentsOf({ documents, documentIds: ids = [] }: NonNullable<RowResult['trace']>): RankedDocument[] {
  if (ids.length === 0 || ids.length === documents.length)
    return documents.map((text, at) => ({ rank: at + 1, id: ids[at], text }));
  return [...ids.map((id, at) => ({ rank: at + 1, id })), ...documents.map((text) => ({ text }))];
}

function readTexts(row: RowResult) {
  const { trace } = row;
  const images = new Images();
  const input = images.takeFrom(row.input);
  const inputImages = images.urls.length;
  const textOf = (value: unknown) => pretty(images.takeFrom(value));
  const ifAny = (value: object = {}) => (Object.keys(value).length === 0 ? undefined : textOf(value));
  const main = {
    input: pretty(input),
    expected: textOf(row.expectedOutput),
    output: trace && textOf(row.output),
    error: row.error,
  };
  const calls = (trace?.toolCalls ?? []).map((call, at) =>
    callTurn(images.takeFrom(call) as typeof call, trace?.toolLatenciesMs?.[at] ?? undefined),
  );
  const messages = trace?.messages ?? [];
  const isOneExchange = Boolean(trace?.spanId) || messages.filter(({ role }) => role === 'user').length < 2;
  const { turns, leftOver } = turnsOf(messages, calls, isOneExchange);
  return {
    main,
    reasons: row.scores.map(({ error, reason }) => error ?? reason),
    /** Of an input that is a chat. */
    inputTurns: isChat(input) ? turnsOf(toTranscript(input)).turns : undefined,
    chats: { Conversation: turns, 'Tool calls': leftOver },
    documents: trace ? documentsOf(trace) : [],
    attributes: ifAny(trace?.attributes),
    given: { Variables: ifAny(row.variables), Metadata: ifAny(row.metadata) },
    /** The address of each `[image N]` in those texts. The input's come first. */
    images: images.urls,
    inputImages,
  };
}

const known = new WeakMap<RowResult, ReturnType<typeof readTexts>>();

export function textsOf(row: RowResult): ReturnType<typeof readTexts> {
  const texts = known.get(row) ?? readTexts(row);
  known.set(row, texts);
  return texts;
}

/** How many items of one list a budget has room for. */
export const roomIn = (budget: number): number => Math.max(MIN_ITEMS, Math.floor(budget / ITEM_COST));

/** The start and the end of a list, and what a search found between. A number stands for so many that are left out. */
export function shortened<Item extends object>(
  items: Item[],
  most: number,
  isFound: (item: Item) => boolean = () => false,
): (Item | number)[] {
  const kept: (Item | number)[] = [];
  let finds = 0;
  for (const [at, item] of items.entries()) {
    const last = kept.at(-1);
    if (at < most / 2 || at >= items.length - most / 2 || (isFound(item) && finds++ < most)) kept.push(item);
    else if (typeof last === 'number') kept[kept.length - 1] = last + 1;
    else kept.push(1);
  }
  return kept;
}

export const textsOfDocument = ({ id, text }: RankedDocument) => [id, text];

/** A row's texts, each with the part that the row's detail gives it, and with so many items of each list. */
function partTexts(row: RowResult, most: number): PartText[] {
  const { main, reasons, inputTurns, chats, documents, attributes, given } = textsOf(row);
  const ofList = <Item extends object>(items: Item[], textsOfItem: (item: Item) => (string | undefined)[]) =>
    shortened(items, most).flatMap((item) => (typeof item === 'number' ? [] : textsOfItem(item)));
  const parts: [RowPart, (string | undefined)[]][] = [
    ['input', inputTurns ? ofList(inputTurns, textsOfTurn) : [main.input]],
    // A task's error stands in the place of its output.
    ['output', [main.output, main.error]],
    ['expected', [main.expected]],
    ['reason', reasons],
    ['other', Object.values(chats).flatMap((turns) => ofList<Turn>(turns, textsOfTurn))],
    ['other', [...ofList(documents, textsOfDocument), attributes, ...Object.values(given)]],
  ];
  return parts.flatMap(([part, texts]) =>
    texts.filter((text) => text !== undefined).map((text): PartText => [part, text]),
  );
}

/** All of a row's texts in full. */
export function searchableTexts(row: RowResult): PartText[] {
  const names = [row.id, ...(row.evidence ?? []).map(({ path }) => path)];
  return [...partTexts(row, Infinity), ...names.map((name): PartText => ['other', name])];
}

const lengthOf = (row: RowResult, budget: number): number => fairLength(partTexts(row, roomIn(budget)), budget);

export function isCut(row: RowResult, budget: number): boolean {
  const { inputTurns = [], chats, documents } = textsOf(row);
  const lists = [inputTurns, ...Object.values(chats), documents];
  return lists.some(({ length }) => length > roomIn(budget)) || lengthOf(row, budget) !== Infinity;
}

export type Cutter = (part: RowPart, text: string | undefined) => string | undefined;

/** Makes the function that cuts each of a row's texts to its share. What the query finds in a text is kept. */
export function cutterOf(row: RowResult, budget: number, query?: RowQuery): Cutter {
  const length = lengthOf(row, budget);
  return (part, text) => {
    if (text === undefined || text.length <= length) return text;
    const found = query?.firstMatch(part, text) ?? -1;
    const half = Math.floor(length / 2);
    if (found < half * 1.5) return clip(text, length);
    const from = found - Math.floor(half / 2);
    return `${clip(text.slice(0, from), half)} …${clip(text.slice(from).replace(/^\p{Cs}/u, ''), half)}`;
  };
}
