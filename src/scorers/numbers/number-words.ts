// The words and signs that change a number's value, in English and in other languages.
import { decimal, plus, power, type Ratio, times, whole } from './ratio';

const WORDS_BY_POWER = {
  2: 'hundred hundert',
  3: 'thousand tausend tsd mil mille mila duizend tusen tysiąc tysiące tysięcy tys тысяча тысячи тысяч тыс тисяча тисячі тисяч tisíc tuhatta ezer ribu nghìn ngàn हजार हज़ार ألف آلاف',
  5: 'lakh lakhs लाख',
  6:
    'million millions millionen mio millón millon millones milhão milhões milione milioni miljoen miljon miljoner millioner ' +
    'milion miliony milionów milyon mln миллион миллиона миллионов млн ' +
    'мільйон мільйони мільйонів milionů milioane miljoonaa millió juta triệu ล้าน مليون ملايين',
  7: 'crore crores करोड़',
  9:
    'billion billions milliard milliards milliarde milliarden mrd bilhão bilhões miliardo miliardi miljard miljarder ' +
    'miliard miliardy miliardów milyar miliar mld миллиард миллиарда миллиардов млрд мільярд мільярди мільярдів miljardia milliárd tỷ مليار',
  12: 'trillion trillions billionen billón billones trilhão trilhões триллион триллиона триллионов трлн',
};

/** The power of ten that each word stands for. */
export const SCALE_WORDS = new Map(
  Object.entries(WORDS_BY_POWER).flatMap(([tens, words]) =>
    words.split(' ').map((word) => [word.normalize('NFKC'), Number(tens)] as const),
  ),
);
export const SCALE_WORD = String.raw`(?:${[...SCALE_WORDS.keys()].join('|')})(?![\p{L}\p{M}])`;

const COPULA = 'is|was|be|equals|to|ist|sind|lautet|beträgt|es|son|est|é|è|равно|равен|составляет';
const SIGN_WORD = new RegExp(
  `(?:${[
    String.raw`\bnegativ[eo]? `,
    // Elsewhere these subtract, or mean "at least".
    String.raw`(?<=^|(?<!\p{L})(?:${COPULA}) |[=:] )(?:minus|menos|moins|meno|минус) `,
    String.raw`(?<!\d ?|[胜勝背担擔])(?:[负負]|マイナス|마이너스|零下|氷点下|영하) ?`,
    String.raw`(?<!\S)—|(?<=\$)- `,
  ].join('|')})(?=\\p{Sc}?\\.?\\d)`,
  'giu',
);

/** A sign may be a word or a long dash, or stand apart at the start of a formula. A list's dash is none. */
export const withPlainSigns = (text: string): string =>
  text.replace(/正[负負]|プラスマイナス/g, '±').replace(SIGN_WORD, '-');

const MYRIAD_POWERS = new Map(
  Object.entries({ 十십: 1, 百백: 2, 千천: 3, 万萬만: 4, 亿億억: 8, 兆조: 12 }).flatMap(([signs, tens]) =>
    Array.from(signs, (sign) => [sign, tens] as const),
  ),
);
/** Not where the sign opens another word, as in 千米 (kilometre), 百分点 (percentage point) and 조각 (piece). */
const MYRIAD_SIGN = String.raw`(?:[十십백천万萬亿億억]|百(?![分帕])|[千兆](?![米克瓦卡焦帕伏赫字])|만(?!큼)|조(?=[원달입이]|\P{L}|$))`;
const DIGITS = String.raw`\d{1,30}(?:,\d{3}){0,9}(?:\.\d{1,30})?`;
const MYRIADS = new RegExp(
  // Only Korean puts a space between the parts.
  String.raw`(?<![\d.第제])(?:${DIGITS} ?${MYRIAD_SIGN}{1,3}(?:(?<=[천만억조]) (?=\d))?){1,12}(?:${DIGITS})?`,
  'gu',
);
const MYRIAD_PART = new RegExp(`${DIGITS}|\\S`, 'gu');

function myriadsValue(text: string): Ratio {
  const terms: { value: Ratio; tens: number }[] = [];
  for (const [part] of text.matchAll(MYRIAD_PART)) {
    const tens = MYRIAD_POWERS.get(part);
    if (tens === undefined) {
      terms.push({ value: decimal(part, '.'), tens: 0 });
    } else {
      // A sign multiplies all that has come since a larger one: 2千5百万 is 2,500 × 10,000.
      const smaller = terms.splice(terms.findLastIndex((term) => term.tens > tens) + 1);
      terms.push({ value: times(sum(smaller), power(whole(10), tens)), tens });
    }
  }
  return sum(terms);
}

const sum = (terms: { value: Ratio }[]): Ratio => terms.map(({ value }) => value).reduce(plus, whole(0));

/** Chinese, Japanese and Korean count in ten thousands: `3万5000` becomes `35000`. They name a denominator first. */
export const withoutMyriads = (text: string): string =>
  text.replace(/(?<![\d.])(\d{1,30}) ?(?:分[之の]|분의) ?(\d{1,30})/g, '$2/$1').replace(MYRIADS, (written) => {
    // 3万5 is 35,000 in speech and 30,005 in print.
    if (/[百千万萬亿億]\d$/.test(written)) return written;
    const { numerator, denominator } = myriadsValue(written);
    return numerator % denominator === 0n ? String(numerator / denominator) : `${numerator}/${denominator}`;
  });

/** Settles what the text alone cannot, for a language with a decimal comma: `2.125`, `2,125` and "billion". */
export const fromDecimalComma = (text: string): string =>
  text
    .replace(
      /(?<!\d|\d[.,])(?:([1-9]\d{0,2})\.(\d{3})|(\d+),(\d{3,}))(?![.,]?\d)/g,
      (...[, thousands, units, integer, decimals]: (string | undefined)[]) =>
        thousands === undefined ? `${integer}.${decimals}` : `${thousands}${units}`,
    )
    .replace(/\bbillions?\b/gi, 'billionen');
