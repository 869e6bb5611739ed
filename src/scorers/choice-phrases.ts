// How answers to a multiple-choice question are worded, in English and in other languages.

const anyOf = (...patterns: string[]): string => `(?:${patterns.join('|')})`;

export const AND = anyOf('and|und|y|et|e|en|и|dan|và', '[,;&、和与與及と와과]');
export const OR = anyOf('or|oder|o|ou|of|или|atau|hoặc', '/|或者?|还是|または|か|또는|혹은|이?나');
/** After these, "A" and "I" are letters and not words. */
export const AFTER_LETTER = anyOf(
  'is|or|and|but|because|since|as|given|based|due|which|with',
  'ist|und|oder|weil|da|denn|es|y|o|porque|ya|est|et|ou|car|parce|e|pois|perch|en|omdat|dan|atau|karena',
);

const ADVERB = '(?:therefore|thus|actually|clearly|certainly|definitely|probably|(?:most )?likely)';
const POINTER = ' ?[:=>→–—-]{1,2}';

const IN_ENGLISH = anyOf(
  String.raw`(?<!wrong |incorrect |\bif the )(?:answer|(?:(?:correct|right|best|final|my) |")(?:option|choice|letter))"?` +
    String.raw`(?: (?:to [\w ]{1,30} )?(?:is|(?:would|should|must|will) be)(?: ${ADVERB})?:?|${POINTER}|\n)`,
  String.raw`(?<!wrong |incorrect |other )(?<plural>answers|(?:correct|right) (?:options|choices))"?(?: are:?|:)`,
  String.raw`(?<!(?:not|n't|n’t|never|you) |(?:^|[^\w'’])[^\WI] |\d )\b(?<verb>choose|pick|select|go with)`,
  String.raw`\b(?:it(?: is|['’]s| (?:should|must) be)(?: actually)?|(?:correction|wait|actually|I mean)[,:]?)(?= \(?[a-z]\)?[.!]?$)`,
);

const ANSWER =
  'respuestas?|respostas?|réponses?|rispost[ae]|antwort(?:en)?|lösung|antwoord|svar(?:et)?|odpowiedź|odpověď|răspunsul|απάντηση|ответы?|відповідь|cevap|yanıt|jawaban(?:nya)?|đáp án|jibu|الإجابة|الجواب|उत्तर';
const OPTION = 'option|choice|letter|opci[oó]n|opção|opzione|alternativa|letra|lettre|lettera|buchstabe|вариант';
const RIGHT =
  'correct[aeo]?s?|corect|corret[at][ae]?s?|certa|giusta|esatta|finale?|yang (?:benar|tepat)|đúng|sahihi|الصحيحة?';
const IS = 'es|son|sería|é|são|est|sont|è|sono|ist|sind|lautet|wäre|is|är|er|to|je|este|είναι|это|adalah|là|ni|هي|هو|है';
const THEREFORE = 'also|daher|somit|donc|entonces|quindi|portanto';
const WRONG_BEFORE = 'falsche|mauvaise|foute|неправильный|неверный|błędna|yanlış|गलत';

const IN_OTHER_LANGUAGES = anyOf(
  String.raw`(?<!\p{L}|(?:${WRONG_BEFORE}) )(?:(?:${ANSWER})(?: (?:${RIGHT}))?|(?:${OPTION}) (?:${RIGHT})|richtige? (?:option|wahl)|richtig(?= ist| sind))` +
    String.raw`(?: (?:${IS})(?![a-z])(?: (?:${THEREFORE}))?(?: ?:)?(?: (?:l[ae]s?|die|a(?= \S)))?|${POINTER})`,
  String.raw`(?<!错误的?|錯誤的?)(?:答案|正[确確]的?[选選][项項])(?:应该?|應該?)?[是为為选選]?:?`,
  String.raw`(?:^|故|所以|因此|本题|我|(?<!不)[应應][该該]?)[选選][择擇]?:?`,
  String.raw`[,;。] ?[选選][择擇]?(?= ?\(?[A-Z]{1,9}\)?[。.!]?$)`,
  String.raw`(?<!不)(?:答え|正解|正答|解答|回答)[は:][、:]?`,
  String.raw`(?<!오|틀린 )(?:정답|답변?)(?:은|:)`,
  String.raw`\b(?:ich wähle|je choisis|elijo|escolho|scelgo)(?: (?:l[ae]|die|a(?= \S)))?(?! .{1,20} nicht)(?<!\b(?:no|não|non) .{1,12})`,
  '(?<!गलत )उत्तर(?= .{1,3} है)',
  'doğru (?:cevap|yanıt|seçenek)',
  'คำตอบ(?:ที่ถูกต้อง)?(?:คือ|:)',
);

/** Words that announce the answer. */
export const ANNOUNCEMENT = new RegExp(
  String.raw`${anyOf(IN_ENGLISH, IN_OTHER_LANGUAGES, String.raw`\\boxed\{`)}[\s"'「]{0,9}(?:(?:${OPTION})s? |选项)?`,
  'giu',
);

/** Before an announcement, these make it a remark on what someone else would answer, or on another question. */
export const REMARK = new RegExp(
  String.raw`\b${anyOf(
    String.raw`if|unless|otherwise|mistake\w*|wrongly|incorrectly|tempt\w+|trap|distractor|misconception|another|alternative|(?:second|next)[ -]best|runner-up`,
    String.raw`common(?:ly)?|(?:some|many|others|students|people|one|you)(?: \w+){0,2} (?:think|say|believe|assume|argue|claim|guess)`,
    'wenn|falls|fehler|error común|erreur',
  )}\b|^\W*(?:had|were) |如果|若|误以为|常见`,
  'iu',
);
/** A remark reaches no further than this. */
export const CLAUSE_END = /[.!?\n。]|\b(?:but|so|however|therefore|thus|hence|actually|aber|pero|mais)\b|但|所以|因此/i;
/** Before a verb such as "pick", these make it the writer's own choice. */
export const OWN_CHOICE = /\b(?:I|we|let)\b|^\W*$/i;

const IS_RIGHT = anyOf(
  ' ist (?:die )?(?:richtig|korrekt)| (?:es|é|è|est) (?:la |a )?(?:(?:respuesta|resposta|risposta|réponse) )?(?:corre[ct]|bonne|giusta)',
  ' ?(?:选?项)?是?正[确確]| ?が正(?:解|しい)| ?[이가] 정답',
);
/** The place before a letter that is then called right, as in "C ist richtig". */
export const CALLED_RIGHT = new RegExp(
  String.raw`(?<![\w(]|\b${AND} |\b${OR} |[、和或])(?=\(?[A-Z]\)?${IS_RIGHT})`,
  'g',
);

const IS_WRONG = anyOf(
  ' (?:is|are) (?:not|wrong|incorrect)',
  ' (?:es|é|è|est|son|sont) (?:fals|faux|fausse|incorre|errad|sbagliat)',
  " (?:ist|sind) (?:falsch|nicht)| no es| não é| non è| n['’]est pas| неверн",
  '(?:选?项)?[都均]?(?:是?[错錯]|不正[确確]|不[对對])|は(?:誤|間違|不正解)|[은는] (?:틀|오답|아[니닙])',
);
const IS_NOT = anyOf(
  "(?:not|n['’]t|never|(?:wrong|incorrect) (?:answer|option|choice) is)(?: be)? (?:[oO]ption )?",
  '(?:nicht|no es|não é|non è|pas|не|(?:incorrecta|incorreta|sbagliata) [eéè]s?|falsche Antwort ist|mauvaise réponse est) (?:la |a )?',
  '不是|不[应應能]?[选選]|排除',
);

/** A letter that is named only to rule it out. */
export const RULED_OUT = new RegExp(String.raw`${IS_NOT}\(?[A-Z]\b\)?|\(?\b[A-Z]\)?${IS_WRONG}`, 'g');
/** Letters that are ruled out just after the answer, as in "B, A and C are wrong". */
export const OTHERS_RULED_OUT = new RegExp(String.raw`^[,;] ?\(?[A-Z]\)?(?:,? ?${AND} ?\(?[A-Z]\)?){0,9}${IS_WRONG}`);
