import { withoutClosingRemarks } from './closing-remarks';
import { withoutNotes } from './notes';
import { SCALE_WORD } from './number-words';
import { plainMaths } from './plain-maths';
import type { Ratio } from './ratio';
import { numbersIn, valueOf } from './written-number';

/** A text's answer as it was written. It has no value when it is more than a plain number, as `2\sqrt{3}` is. */
export interface FinalNumber {
  text: string;
  value?: Ratio;
}

/** Only this much is read on either side of the last digit, or of a box, so a long text costs one scan. */
const WINDOW = 1000;
/** Notes are looked for further, since a list of sources may be long. */
const NOTES_WINDOW = 10_000;
/** How far to look around a number for what else it is part of. */
const CONTEXT = 40;

const VARIABLE = String.raw`(?<![\p{L}'’])[b-z](?![\p{L}'’])`;
const OPERAND_END = String.raw`(?:[\d)}π]|${VARIABLE})`;
const OPERAND_START = String.raw`(?:[(\\π√]|${VARIABLE})`;

const CONTINUES_EXPRESSION = new RegExp(
  `(?:${[
    String.raw`(?:\\[a-zA-Z]+|\b(?:sqrt|log|ln|exp|sin|cos|tan)|[√∛±^≤≥≠÷])[ _{([]*`, // \sqrt{2}, x^2
    String.raw`log_\{?\w+\}?[ (]+|(?<![\d)] ?)-\(`, // \log_2 8, -(3)
    String.raw`[\]}]\{ *`, // \frac{\pi}{4}
    String.raw`${OPERAND_END}(?: ?[+*/] ?| [-<>x] |\*\*)\(?`, // x + 2
    String.raw`(?<![</])${VARIABLE} ?[<>] ?|[<>!]= ?`, // x>3, x <= 3, but not <b>3
    String.raw`(?:\\infty|∞), *`, // (-∞, 3]
    String.raw`${VARIABLE}-|\d-\d+-`, // x-2, 2026-12-20
    String.raw`\d(?:[:.x(]|_\{?)|[\p{L}\d]/`, // 3:4, 1.2.3, 101_2, km/2
    String.raw`[([] *-?[\d./]+ *(?:, *-?[\d./]+ *)*, *`, // (1, 2)
    String.raw`\d (?:${SCALE_WORD}|Million(?:en)?|Milliarden?|Tausend) |[\d一二两三四五六七八九][十百千万萬亿億]+|\d零`, // 2 million 500, 三万5000
  ].join('|')})$`,
  'u',
);

const OPENS_EXPRESSION = new RegExp(
  `^(?:${[
    String.raw` *(?:\\[a-zA-Z]|[π√^]|pi\b|sqrt)`, // 2\pi
    String.raw`(?: ?[+*] ?| - )${OPERAND_START}`, // 2 + x
    String.raw` ?/ ?(?:[(\\π√]|[nxyz]\b)|-[nxyz]\b`, // 2/x
    String.raw`(?:[abeijnqruvwxyz]|[abxy][bcxyz]{1,2}| [xyz])(?![\p{L}-])`, // 2x, but not 2m
    String.raw` and an? (?:half|third|quarter)\b| ?[万萬亿億]|[一二两三四五六七八九][十百千万萬]|[多余][万萬亿億]`, // words that change its value
    String.raw`\)\^|\}\{`, // (2)^n, \frac{x 2}{y}
  ].join('|')})`,
  'u',
);

/** An inequality, a factorial, an unknown command, or several equations. */
const MORE_THAN_A_NUMBER = /[<>!|]|\\[a-zA-Z]|=.*(, |\bor\b|\band\b).*=/;
/** Where there is no prose, any single letter is a variable, as in `a + 5` and `5 - N`. */
const SUM_WITH_A_NAME = /(?<![\p{L}\d])\p{L} ?[-+*](?!\p{L}{2})|[-+*] ?\p{L}(?!\p{L})/u;

/** The content of the last `\boxed{…}`. An empty box only repeats the instructions. */
function lastBox(text: string): string | undefined {
  let start: number | undefined;
  for (const box of text.matchAll(/\\(?:boxed|fbox) ?\{(?! ?\})/g)) start = box.index + box[0].length;
  if (start === undefined) return undefined;
  const rest = text.slice(start, start + WINDOW);
  let depth = 1;
  for (const { 0: brace, index } of rest.matchAll(/[{}]/g)) {
    depth += brace === '{' ? 1 : -1;
    if (depth === 0) return rest.slice(0, index);
  }
  // It was cut off, perhaps within its number.
  return '';
}

function lastNumber(plain: string): FinalNumber | undefined {
  const match = numbersIn(plain).at(-1);
  if (match === undefined) return undefined;
  const end = match.index + match[0].length;
  const before = plain.slice(Math.max(0, match.index - CONTEXT), match.index);
  const after = plain.slice(end, end + CONTEXT);
  if (!CONTINUES_EXPRESSION.test(before) && !OPENS_EXPRESSION.test(after)) {
    return { text: match[0], value: valueOf(match) };
  }
  return { text: `${before.split('\n').at(-1)}${match[0]}${after.split('\n')[0]}`.trim() };
}

/** Reads what is all answer. It must be one number, perhaps with a unit or after an equals sign. */
function onlyNumber(answer: string, decimalComma: boolean): FinalNumber | undefined {
  const plain = withoutNotes(plainMaths(answer, decimalComma));
  const result = `=${plain.slice(plain.lastIndexOf('=') + 1).trim()}`;
  const found = lastNumber(result);
  if (found === undefined) return undefined;
  const isOne = numbersIn(result).length === 1 && !MORE_THAN_A_NUMBER.test(plain) && !SUM_WITH_A_NAME.test(result);
  return isOne && found.value !== undefined ? found : { text: answer };
}

/** The part of a text around its last digit. */
function aroundLastDigit(text: string, before: number, after: number): string {
  let end = text.length;
  while (end > 0 && !/\p{N}/u.test(text.charAt(end - 1))) end--;
  return text.slice(Math.max(0, end - before), end + after);
}

/** The number in the last box or, with no box, the last number that is not in a note or a closing remark. */
export function finalNumber(text: string, decimalComma = false): FinalNumber | undefined {
  const box = lastBox(text);
  if (box !== undefined) return onlyNumber(box, decimalComma);
  const answer = withoutClosingRemarks(withoutNotes(aroundLastDigit(text, NOTES_WINDOW, WINDOW)));
  return lastNumber(plainMaths(aroundLastDigit(answer, WINDOW, 2 * CONTEXT), decimalComma));
}

/** Like {@link finalNumber}, but a line with no words is all answer, so that `3, 5` is not taken for 5. */
export function expectedNumber(text: string, decimalComma = false): FinalNumber | undefined {
  const isBare = text.length <= WINDOW && !/\n|#|boxed|(?<![\\\p{L}])\p{L}{3}/u.test(text.trim());
  return isBare ? onlyNumber(text, decimalComma) : finalNumber(text, decimalComma);
}
