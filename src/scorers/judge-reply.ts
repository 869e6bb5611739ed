import { jsonrepair } from 'jsonrepair';
import { UpstreamError } from '../common/errors';
import { excerpt } from '../common/http-error';
import { isRecord, parseJson } from '../common/json';
import { assertComplete } from '../models/answer';
import type { ModelReply } from '../models/model';
import { withoutThinking } from '../models/reply-text';
import { type Grade, type Grading, ZERO_TO_ONE } from './judge-grading';

export interface Judgement {
  score: number;
  reason?: string;
}

interface Graded {
  grade: Grade;
  reason?: string;
}

// These keep the work linear in the length of the reply.
const MAX_OBJECTS = 100;
const MAX_UNCLOSED = 8;
const MAX_REPAIR_LENGTH = 16_384;

/** The allow-list retries it like a 502. */
function unreadable(problem: string, text: string): UpstreamError {
  const quoted = text.trim() === '' ? '' : ` It was: ${excerpt(text)}`;
  return new UpstreamError(`The judge's reply ${problem}.${quoted}`, { status: 502, code: 'unreadable_judge_reply' });
}

/** Like {@link parseJudgeReply}, but first throws for a refusal and for a reply that was cut off. */
export function judgementOf(reply: ModelReply, grading?: Grading): Judgement {
  if (reply.finish === 'cut-off') throw unreadable('was cut off, most likely by the token limit', reply.text);
  assertComplete(reply);
  return parseJudgeReply(reply.text, grading);
}

/** Finds `{ score, reasoning }` bare, in a code fence, after a think block or amid prose. It never guesses a score. */
export function parseJudgeReply(text: string, grading = ZERO_TO_ONE): Judgement {
  const found: Graded[] = [];
  let objects = 0;
  for (const source of objectsIn(afterThinking(text))) {
    if (!/score|choice/i.test(source)) continue;
    if (++objects > MAX_OBJECTS) throw unreadable('holds too many scores', text);
    const graded = readObject(source, grading);
    if (graded !== undefined) found.push(graded);
  }

  // A bare score beside a reasoned one is a quotation or a draft.
  const reasoned = found.filter(({ reason }) => reason !== undefined);
  const candidates = reasoned.length > 0 ? reasoned : found;
  const last = candidates.at(-1);
  if (last === undefined) throw unreadable(text.trim() === '' ? 'is empty' : 'holds no JSON with a score', text);
  const { grade, ...explained } = last;
  if (candidates.some((other) => other.grade !== grade)) throw unreadable('holds scores that disagree', text);
  const score = grading.scoreOf(grade);
  if (score === undefined) throw unreadable(`gives the score ${excerpt(String(grade))}, ${grading.complaint}`, text);
  return { score, ...explained };
}

/** Some chat templates open the think block themselves, so that the reply holds only its end. */
function afterThinking(reply: string): string {
  const text = withoutThinking(reply);
  const end = /^<\/think>|<\/think>$/m.exec(text);
  return end === null ? text : text.slice(end.index + end[0].length);
}

/** The outermost stretches of text that look like JSON objects. */
function* objectsIn(text: string): Generator<string> {
  const opening = /\{\s{0,200}(?:["'“]|\w{1,40}\s?:)/g;
  let unclosed = 0;
  for (let match; unclosed < MAX_UNCLOSED && (match = opening.exec(text));) {
    const end = endOfObject(text, match.index);
    if (end === undefined) {
      unclosed++;
    } else {
      opening.lastIndex = end;
      yield text.slice(match.index, end);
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

function readObject(source: string, grading: Grading): Graded | undefined {
  const value = parseJson(source) ?? repair(source);
  if (!isRecord(value)) return undefined;
  const fields = new Map(Object.entries(value).map(([key, field]) => [key.toLowerCase(), field]));
  const grade = grading.read(fields.get('score') ?? fields.get('choice'));
  if (grade === undefined) return undefined;
  const reason = fields.get('reasoning') ?? fields.get('reason');
  return typeof reason === 'string' && reason.trim() !== '' ? { grade, reason: reason.trim() } : { grade };
}

/** A plain number or a quoted text, with nothing more before the next field. */
const WHOLE_GRADE =
  /(score|choice)["'”]?\s?:\s{0,9}(-?\d{1,9}(\.\d{1,20})?|["'][^"']{1,200}["'])\s{0,99}(\}|,(?!\s?\d))/i;

/** Mends single quotes, trailing commas and raw line breaks, but not a score: `0,8` would come out as 0. */
function repair(source: string): unknown {
  if (source.length > MAX_REPAIR_LENGTH) return undefined;
  if (!WHOLE_GRADE.test(source)) return undefined;
  try {
    return JSON.parse(jsonrepair(source));
  } catch {
    return undefined;
  }
}
