// Takes out the digits that comment on an answer and are no part of it.

const NUMBERS = String.raw`\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,9}`;
/** What comes before a bracket that holds the answer itself, as in "The answer is [42]". */
const LEADS_TO_ANSWER = String.raw`(?:^|\n|[=:：#∈是为為は은는[\\]|\\sqrt|\b(?:is|are|was|be|equals|gets?|gives|answer|result|interval|ist|lautet|es|est))[ *$]{0,3}`;

const CITATION = new RegExp(
  [
    String.raw`(?<!${LEADS_TO_ANSWER})\[\[?\d{1,3}\]?\]\([^()\s]{1,500}\)`, // [1](https://…)
    String.raw`https?://[^\s)]{1,500}`,
    String.raw`\[\^\w{1,20}\]|【[^【】\n]{0,20}†[^【】\n]{0,200}】`,
    String.raw`\[(?:source|doc|document|ref|(?:oai)?cite|citation|web|note|page|p)(?![a-z])[^[\]\n]{1,80}\]`,
    String.raw`(?<!${LEADS_TO_ANSWER}|\bin (?=.\d+,))[[【［]${NUMBERS}[\]】］]`,
    String.raw`(?<!${LEADS_TO_ANSWER})\[\p{L}[^[\]\n=]{1,60} (?:19|20)\d\d[a-z]?\]`, // [Smith 2020]
    String.raw`(?<=[.,%。] ?)(?:[⁰¹²³⁴-⁹]{1,3}|<sup>${NUMBERS}</sup>)`,
  ].join('|'),
  'giu',
);

/** A bracket that follows a number and its unit. */
const ASIDE = /(?<=\d[^\s\d(]{0,12}(?: [^\s\d(=:]{1,20}){0,3})(?: {1,2}\(|（|(?<!\d)\()([^()（）\n]{1,200})[)）]/gu;
const BEFORE_ANSWER = new RegExp(`${LEADS_TO_ANSWER}$`, 'iu');
const IS_REMARK = /\p{L}[.\p{L}]|^\d+$/u;
/** How the number came about, as in `12 (3 x 4)`. With no space before it, it would be a factor. */
const IS_ARITHMETIC = /^ +\(\p{Sc}?[\d.,]+(?:(?: ?[+*x×÷] ?| [-/] )\p{Sc}?[\d.,]+)+\)$/u;
const IS_WORKING = /[\\=]|\b(?:sqrt|pi|log|ln|sin|cos|tan|answer|so|thus|hence|therefore)\b/i;
const PRECISION = /\bto \d{1,2} ?(?:d\.? ?p\b|s\.? ?f\b|decimals?\b|sig(?:nificant|\.)? (?:fig|digit))/gi;

const SOURCES = String.raw`[#*_ (]{0,6}(?:sources?|references?|citations?|footnotes?|quellen?|fuentes?|来源|参考(?:文献|资料)?|出典|출처)[*_]{0,2}`;
const SOURCES_HEADING = new RegExp(`^${SOURCES}(?:[:：]|$)`, 'iu');
const SOURCES_IN_LINE = new RegExp(String.raw`(?<=\.) ${SOURCES}[:：].*`, 'giu');
const LIST_ITEM = /^(?:[-*•[]|\d{1,3}[.)] )/;
const FOOTNOTE = /^(?:\[\^?\d{1,3}\]:? \S|[¹²³⁴-⁹]|[*_(]{0,2}note[*_]{0,2}:)(?!.*\banswer\b)/i;

/** Without the footnotes, or the list of sources, that a text ends with. */
function withoutClosingNotes(text: string): string {
  const lines = text.split('\n');
  let end = lines.length;
  let inList = false;
  for (let at = end - 1; at > 0; at--) {
    const line = lines[at]?.trim() ?? '';
    if (SOURCES_HEADING.test(line) || (!inList && FOOTNOTE.test(line))) [end, inList] = [at, false];
    else if (LIST_ITEM.test(line)) inList = true;
    else if (line !== '') break;
  }
  return lines.slice(0, end).join('\n').replace(SOURCES_IN_LINE, '');
}

/** The text without citation marks and notes. Where they hold its only number, it stays as it is. */
export function withoutNotes(text: string): string {
  const rest = withoutClosingNotes(text)
    .replace(CITATION, '')
    .replace(ASIDE, (aside, inner: string, at: number, all: string) => {
      const isAnswer = BEFORE_ANSWER.test(all.slice(Math.max(0, at - 20), at));
      const isNote = IS_ARITHMETIC.test(aside) || (IS_REMARK.test(inner) && !IS_WORKING.test(inner));
      return isNote && !isAnswer ? '' : aside;
    })
    .replace(PRECISION, '');
  return /\p{N}/u.test(rest) ? rest : text;
}
