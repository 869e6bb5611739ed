import { SCALE_WORD, SCALE_WORDS } from './number-words';
import { decimal, plus, power, type Ratio, times, whole } from './ratio';

const WITH_DECIMAL_COMMA = [
  String.raw`[1-9]\d{0,2}(?:\.\d{3})+,\d+`, // 1.234,5
  String.raw`[1-9]\d{0,2}(?:\.\d{3}){2,}`, // 1.234.567
  String.raw`(?<![\d,([])(?:0,\d+|(?:\d{1,3}(?: \d{3})+|\d+),\d{1,2})(?![,.]?\d)`, // 1,5
].join('|');
const WITH_DECIMAL_POINT = [
  String.raw`\d{1,3}(?:(?:,\d{3})+|(?:,\d{2})+,\d{3}|(?: \d{3})+(?!/)|(?:['’_]\d{3})+)(?!\d)(?:\.\d+)?`, // 1,234.5
  String.raw`\d+(?:\.\d+)?`,
  String.raw`(?<![\p{L}\d.])\.\d+`,
].join('|');
const EXPONENT = String.raw`(?:\^|\*\*(?=[-(\d]))(?:[-+]?\d{1,3}(?!\.?\d)|\{ ?[-+]?\d{1,3} ?\}|\([-+]?\d{1,3}\))`;

/** Powers of ten. A letter alone counts only in an amount of money, since `5M` and `5K` are units too. */
const SCALE_LETTERS: Record<string, number> = { k: 3, m: 6, b: 9, bn: 9 };

const NUMBER = new RegExp(
  // A dash after a word, a number or a bracket is a hyphen or a subtraction, as in "GPT-4" and "10-5".
  String.raw`(?<minus>(?<![\p{Script=Latin}\d)\]%-])-|(?<== ?)- )?(?<currency>\p{Sc} ?)?` +
    String.raw`(?:(?<wholePart>\d+)(?: {1,2}| and )(?=\d+/\d))?` +
    String.raw`(?:(?<comma>${WITH_DECIMAL_COMMA})|(?<point>${WITH_DECIMAL_POINT}))` +
    String.raw`(?: ?/ ?(?<denominator>${WITH_DECIMAL_POINT})` +
    String.raw`|(?:e(?=[-+]?\d)(?<e>[-+]?\d{1,3})(?!\d)| {0,2}[*x] {0,2}10(?<ofTen>${EXPONENT}))` +
    String.raw`|(?<exponent>${EXPONENT}))?` +
    String.raw`(?:(?<words>(?: {1,2}${SCALE_WORD})+)|(?<letter>bn|[kmb])\b)?`,
  'giu',
);

const MAX_NUMBER_LENGTH = 400;

/** The numbers in text that `plainMaths` gave. */
export const numbersIn = (text: string): RegExpExecArray[] => [...text.matchAll(NUMBER)];

const integerIn = (text = '0'): number => Number(/-?\d+/.exec(text)?.[0]);

/** `undefined` for a number that is too long or has no value, as `1/0` has none. */
export function valueOf({ 0: text, groups = {} }: RegExpExecArray): Ratio | undefined {
  if (text.length > MAX_NUMBER_LENGTH) return undefined;
  const { minus, currency, wholePart, comma, point = '', denominator, e, ofTen, exponent, words = '', letter } = groups;

  let value = comma === undefined ? decimal(point, '.') : decimal(comma, ',');
  if (exponent !== undefined) value = power(value, integerIn(exponent));
  if (denominator !== undefined) value = times(value, power(decimal(denominator, '.'), -1));
  if (value.denominator === 0n) return undefined;
  if (wholePart !== undefined) {
    if (value.numerator >= value.denominator) return undefined;
    value = plus(value, whole(BigInt(wholePart)));
  }

  let tens = integerIn(e ?? ofTen);
  for (const word of words.toLowerCase().split(' ')) tens += SCALE_WORDS.get(word) ?? 0;
  if (letter === 'k' || currency !== undefined) tens += SCALE_LETTERS[letter?.toLowerCase() ?? ''] ?? 0;
  return times(times(value, power(whole(10), tens)), whole(minus === undefined ? 1 : -1));
}
