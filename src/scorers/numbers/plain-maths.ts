// Rewrites the many ways to write a number into a few. What it does not know, it leaves for the reader to refuse.
import { fromDecimalComma, withoutMyriads, withPlainSigns } from './number-words';

const UNWRAPPED = 'text(?:bf|it|rm|normal|tt)?|math(?:bf|it|rm|sf|tt)|mbox|boldsymbol|bm|underline|boxed|fbox';
/** Commands that say nothing about a number's value. */
const DECORATION =
  'left|right|[bB]igg?[lr]?|displaystyle|textstyle|boxed|bf|rm|q?quad|circ|degree|euro|pounds|yen|mu|Omega|' +
  'checkmark|(?:black)?square|therefore|[lc]?dots|(?:begin|end)\\{(?:align|aligned|equation|gather)\\*?\\}';
const EQUALS = 'approx|sim|simeq|to|implies|[rR]ightarrow|[lL]ongrightarrow';

const DECIMAL = String.raw`\d[\d,. ]*|\.\d+`;
const FRACTION = new RegExp(
  String.raw`\\[dtc]?frac *(?:\{ *(-?)(${DECIMAL})\}|(\d)) *(?:\{ *(-?)(${DECIMAL})\}|(\d))`,
  'g',
);

function slashed(match: RegExpMatchArray): string {
  const [, upperSign = '', upper, upperDigit, lowerSign = '', lower, lowerDigit] = match;
  return `${upperSign === lowerSign ? '' : '-'}${(upper ?? upperDigit)?.trim()}/${(lower ?? lowerDigit)?.trim()}`;
}

/** Each script's digits are a run of ten code points, from zero up. */
function asciiDigit(digit: string): string {
  const codePoint = digit.codePointAt(0) ?? 0;
  let before = 0;
  while (/\p{Nd}/u.test(String.fromCodePoint(codePoint - before - 1))) before++;
  return String(before % 10);
}

function withoutUnicodeForms(text: string): string {
  return text
    .replace(/[⁻⁺]?[⁰¹²³⁴-⁹]+/g, '^{$&}')
    .replace(/<sup>(-?\d{1,3})<\/sup>/g, '^{$1}')
    .replace(/[₀-₉]+/g, '_{$&}')
    .replace(/(?<=\d)[¼-¾⅐-⅞]/g, ' $&')
    .normalize('NFKC')
    .replace(/(?![0-9])\p{Nd}/gu, asciiDigit)
    .replace(/[\u2010-\u2013−]/g, '-')
    .replace(/[⁄∕]/g, '/')
    .replace(/[×·⋅]/g, '*')
    .replaceAll('٫', '.')
    .replaceAll('٬', ',')
    .replaceAll('≈', '=');
}

function withoutLatex(text: string): string {
  const wrapper = new RegExp(String.raw`\\(?:${UNWRAPPED}) *\{((?:[^{}]|\{[^{}]*\})*)\}`, 'g');
  const unwrap = (part: string): string => part.replace(wrapper, (_, inner: string) => unwrap(inner));
  const bare = text
    // A line break, or a backslash that was escaped once too often.
    .replace(/\\\\(?=[a-zA-Z]{2})/g, '\\')
    .replaceAll('\\\\', '\n')
    .replace(/\{([,.])\}/g, '$1')
    .replace(/,\\[!,] ?(?=\d{3})/g, ',')
    .replace(/\\[!()[\]]/g, '')
    .replace(/\\[,;: ]|(?<=\d)~/g, ' ')
    .replace(/\\([$%])/g, '$1')
    .replace(/\^ *(?:\\circ|\{\\circ\})/g, '°')
    .replace(new RegExp(String.raw`\\(?:${DECORATION})(?![a-zA-Z])`, 'g'), '')
    .replace(new RegExp(String.raw`\\(?:${EQUALS})(?![a-zA-Z])`, 'g'), '=')
    .replace(/\\(?:times|cdot)(?![a-zA-Z])/g, '*');
  return (
    unwrap(bare)
      // Digits beside a fraction must not run into it: those before are its whole part, and those after a factor.
      .replace(/(?<=\d)\\[dtc]?frac/g, ' $&')
      .replace(new RegExp(`${FRACTION.source}(?=\\d)`, 'g'), '$&*')
      .replace(FRACTION, (...match) => slashed(match as RegExpMatchArray))
  );
}

/** The digits of `cm^2`, `s^{-1}`, `x_1`, `m2` and `H2O` belong to the name. */
const withoutDigitsOfNames = (text: string): string =>
  text
    .replace(/(?<![\\a-z])([a-z]{2,12}|[msghlk])\^(?:-?\d|\{-?\d\})(?!\d)/gi, '$1')
    .replace(/(?<=[a-z])(?<!log)_(?:\d+|\{\d+\})/gi, '')
    .replace(/(?<=[a-z])(?<!\\[a-z]+|\d ?[ex]|sqrt|log|ln)\d(?![\d/^]|[.,]\d)/gi, '');

/** `\frac{3}{4}` becomes `3/4`, `7{,}300` becomes `7,300`, and `36\text{ cm}^2` becomes `36 cm`. */
export function plainMaths(text: string, decimalComma: boolean): string {
  const plain = withoutDigitsOfNames(withoutLatex(withoutUnicodeForms(text)));
  return withoutMyriads(withPlainSigns(decimalComma ? fromDecimalComma(plain) : plain)).replace(/ {2,}/g, '  ');
}
