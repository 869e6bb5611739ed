import { jsonrepair } from 'jsonrepair';
import { UpstreamError } from '../errors/errors';
import { excerpt } from '../http/http-error';
import { assertComplete } from '../models/answer';
import type { ModelReply } from '../models/model';
import { withoutThinking } from '../models/reply-text';
import { isRecord, parseJson } from '../text/json';
import { type Grade, type Grading, labelAmong, OTHER_LABEL, ZERO_TO_ONE } from './judge-grading';

export interface Judgement {
  score: number;
  reason?: string;
  label?: string;
}

interface Graded {
  grade: Grade;
  reason?: string;
  label: unknown;
  /** It has fields that no verdict has. */
  hasOtherFields: boolean;
}

/** An object in the reply, with the text on either side of it. */
interface Placed extends Graded {
  before: string;
  after: string;
}

// These keep the work linear in the length of the reply.
const MAX_OBJECTS = 100;
const CONTEXT = 2000;
const MAX_UNCLOSED = 8;
const MAX_REPAIR_LENGTH = 16_384;

/** The allow-list retries it like a 502. */
function unreadable(problem: string, text: string): UpstreamError {
  const quoted = text.trim() === '' ? '' : ` It was: ${excerpt(text)}`;
  return new UpstreamError(`The judge's reply ${problem}.${quoted}`, { status: 502, code: 'unreadable_judge_reply' });
}

/** Like {@link parseJudgeReply}, but first throws for a refusal and for a reply that was cut off. */
export function judgementOf(reply: ModelReply, grading?: Grading, output?: string): Judgement {
  if (reply.finish === 'cut-off') throw unreadable('was cut off, most likely by the token limit', reply.text);
  assertComplete(reply);
  return parseJudgeReply(reply.text, grading, output);
}

/**
 * Finds `{ score, reasoning }` bare, in a code fence, after a think block or amid prose. It never guesses a score.
 *
 * @param output What was judged. An object that the reply copies from it is no verdict, in whatever language.
 */
export function parseJudgeReply(text: string, grading = ZERO_TO_ONE, output = ''): Judgement {
  const answer = afterThinking(text);
  const { field = 'score' } = grading;
  const namesGrade = new RegExp(gradeFields(grading), 'i');
  const found: Placed[] = [];
  const judged = namesGrade.test(output) ? withoutSpelling(output) : '';
  let objects = 0;
  for (const [start, end] of objectsIn(answer)) {
    const source = answer.slice(start, end);
    if (!namesGrade.test(source)) continue;
    if (++objects > MAX_OBJECTS) throw unreadable(`holds too many ${field}s`, text);
    const graded = readObject(source, grading);
    if (graded === undefined) continue;
    const [before, after] = [answer.slice(Math.max(0, start - CONTEXT), start), answer.slice(end, end + CONTEXT)];
    const isAllOfReply = !graded.hasOtherFields && !hasWords(before + after);
    if (isAllOfReply || !judged.includes(withoutSpelling(source))) found.push({ ...graded, before, after });
  }

  // A bare score beside a reasoned one is a quotation or a draft.
  const reasoned = found.filter(({ reason }) => reason !== undefined);
  const candidates = reasoned.length > 0 ? reasoned : found;
  if (found.length === 0)
    throw unreadable(text.trim() === '' ? 'is empty' : `holds no JSON with a ${field} of its own`, text);
  const last = candidates.findLast((candidate) => !isQuotation(candidate));
  if (last === undefined) throw unreadable(`quotes JSON with a ${field}, and gives none of its own`, text);
  const { grade, reason } = last;
  if (candidates.some((other) => other.grade !== grade) || isContradicted(last))
    throw unreadable(`holds ${field}s that disagree`, text);
  const score = grading.scoreOf(grade);
  if (score === undefined) throw unreadable(`gives the ${field} ${excerpt(String(grade))}, ${grading.complaint}`, text);
  const { labels } = grading;
  // The score stands whatever the label is, so one that was not on offer is not worth asking again.
  const label = labels && (labelAmong(labels, last.label) ?? labelAmong(labels, OTHER_LABEL));
  return { score, ...(reason && { reason }), ...(label && { label }) };
}

const gradeFields = ({ field }: Grading): string => field ?? 'score|choice';

const withoutSpelling = (json: string): string => json.replace(/[\s"'\\]/g, '');
const hasWords = (text: string): boolean => /\p{L}/u.test(text.replace(/```\w*/, ''));

const INTRODUCES_QUOTATION =
  /(?<!\bmy |\bfinal |\b(?:evaluation|assessment|judge?ment|verdict|grade|rating) (?:of|for|on) [\w'’ ]{0,30})\b(?:output|response|reply|answer|model|assistant)(?: (?:was|is|says|said|reads|contains|gives|gave|returns|returned|has|ends with))?:?[\s*`"]{0,9}(?:json\s{1,9})?$/i;
const REPORTS = /(?<!\bI )\b(?:returned|printed|wrote|produced|gave|said|says|claims|contains):?[ `"']{1,9}$/i;

/** Whether the judge speaks of this object, as it does of an output that has a `score` of its own. */
function isQuotation({ reason, hasOtherFields, before, after }: Placed): boolean {
  const isLast = !/\p{L}/u.test(after);
  if (isLast && (reason !== undefined || !hasWords(before))) return false;
  if (INTRODUCES_QUOTATION.test(before) || /^[`"']?[,;，；、]/.test(after)) return true;
  const isInSentence = /\p{L}[ `"']+$/u.test(before);
  const sentenceGoesOn = /^[`"']? ?[\p{Ll}\p{Lo}]/u.test(after);
  if (reason === undefined)
    return hasOtherFields || sentenceGoesOn || (isInSentence && !isLast) || REPORTS.test(before);
  return hasOtherFields && (sentenceGoesOn || isInSentence);
}

/** Whether the prose gives another score, as in `Score: 0`. Before a reasoned verdict, that is only a draft. */
function isContradicted({ grade, reason, before, after }: Placed): boolean {
  const prose = reason === undefined ? `${before}\n${after}` : after;
  const stated = [...prose.matchAll(/\b(?:score|grade|rating)\*{0,2}: ?\*{0,2} ?(\d+(?:\.\d+)?)(?!\.?\d|[/%])/gi)].at(
    -1,
  );
  return stated !== undefined && typeof grade === 'number' && Number(stated[1]) !== grade;
}

/** Some chat templates open the think block themselves, so that the reply holds only its end. */
function afterThinking(reply: string): string {
  const text = withoutThinking(reply);
  const end = /^<\/think>|<\/think>$/m.exec(text);
  return end === null ? text : text.slice(end.index + end[0].length);
}

/** Where the outermost stretches of text that look like JSON objects start and end. */
function* objectsIn(text: string): Generator<[start: number, end: number]> {
  const opening = /\{\s{0,200}(?:["'“]|\w{1,40}\s?:)/g;
  let unclosed = 0;
  for (let match; unclosed < MAX_UNCLOSED && (match = opening.exec(text));) {
    const end = endOfObject(text, match.index);
    if (end === undefined) {
      unclosed++;
    } else {
      opening.lastIndex = end;
      yield [match.index, end];
    }
  }
}

function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  let inString = false;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) return at + 1;
  }
  return undefined;
}

const VERDICT_FIELD =
  /^(?:score|choice|reason(?:ing)?|explanation|rationale|justification|feedback|comments?|verdict|pass(?:ed)?|confidence)$/;

function readObject(source: string, grading: Grading): Graded | undefined {
  const value = parseJson(source) ?? repair(source, grading);
  if (!isRecord(value)) return undefined;
  const fields = new Map(Object.entries(value).map(([key, field]) => [key.toLowerCase(), field]));
  const grade = grading.read(grading.field ? fields.get(grading.field) : (fields.get('score') ?? fields.get('choice')));
  if (grade === undefined) return undefined;
  const reason = fields.get('reasoning') ?? fields.get('reason');
  const hasOtherFields = [...fields.keys()].some(
    (key) => !VERDICT_FIELD.test(key) && key !== grading.field && !(key === 'label' && grading.labels),
  );
  return {
    grade,
    reason: (typeof reason === 'string' && reason.trim()) || undefined,
    label: fields.get('label'),
    hasOtherFields,
  };
}

/** A plain number or a quoted text, with nothing more before the next field. */
const WHOLE_GRADE = /["'”]?\s?:\s{0,9}(-?\d{1,9}(\.\d{1,20})?|["'][^"']{1,200}["'])\s{0,99}(\}|,(?!\s?\d))/;

/** Mends single quotes, trailing commas and raw line breaks, but not a score: `0,8` would come out as 0. */
function repair(source: string, grading: Grading): unknown {
  if (source.length > MAX_REPAIR_LENGTH) return undefined;
  if (!new RegExp(`(${gradeFields(grading)})${WHOLE_GRADE.source}`, 'i').test(source)) return undefined;
  try {
    return JSON.parse(jsonrepair(source));
  } catch {
    return undefined;
  }
}
