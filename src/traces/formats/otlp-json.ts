import { PartCounter } from './request-limits';

const SPACE = 0x20;
const [QUOTE, BACKSLASH, COLON, COMMA] = Buffer.from('"\\:,');
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('[]{}');
/** Longer than any name in OTLP. */
const MAX_NAME_BYTES = 32;
const MAX_DEPTH = 1000;

/** Parses a request whose parts are within the limits. */
export function decodeJson(bytes: Buffer): unknown {
  countParts(bytes, new PartCounter());
  return JSON.parse(new TextDecoder().decode(bytes));
}

/** Follows only the brackets and the names, and leaves the syntax to the parser. */
function countParts(bytes: Buffer, counter: PartCounter): void {
  // The name of each open list, and `undefined` for each open object.
  const open: (string | undefined)[] = [];
  let name = '';
  let [textStart, textEnd] = [0, 0];
  let listAwaitingItem: string | undefined;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === undefined || byte <= SPACE) continue;
    if (listAwaitingItem !== undefined && byte !== CLOSE_LIST) counter.countItem(listAwaitingItem);
    listAwaitingItem = undefined;

    if (byte === QUOTE) {
      textStart = ++at;
      while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
      textEnd = Math.min(at, textStart + MAX_NAME_BYTES);
    } else if (byte === COLON) {
      name = bytes.toString('latin1', textStart, textEnd);
      counter.countField(name);
    } else if (byte === COMMA) {
      listAwaitingItem = open.at(-1);
    } else if (byte === OPEN_LIST || byte === OPEN_OBJECT) {
      listAwaitingItem = byte === OPEN_LIST ? name : undefined;
      if (open.push(listAwaitingItem) > MAX_DEPTH) throw new RangeError('The JSON is nested too deep');
    } else if (byte === CLOSE_LIST || byte === CLOSE_OBJECT) {
      open.pop();
    }
  }
}
