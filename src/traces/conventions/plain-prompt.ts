import type { Json } from '../../text/json';
import type { Span } from '../source';
import { message } from './messages';
import type { Convention, Message } from './reading';
import { decoded, listOf, nameOf, nonEmpty } from './values';
import { readModelValues } from './wrapper-values';

const ROLE_LABEL = /^(system|developer|user|assistant|tool): /m;

/** `gen_ai.prompt` and `gen_ai.completion` with no number, as attributes or in `gen_ai.content.*` events. */
export const plainPrompt: Convention = (span) => {
  // LangSmith uses these names for what is no model call too.
  if (!/^llm$/i.test(nameOf(span.attributes['langsmith.span.kind']) ?? 'llm')) return {};
  const [prompt, completion] = [valueOf(span, 'prompt'), valueOf(span, 'completion')];
  const texts = textsOf(prompt);
  // Only beside such a prompt is a list of texts in JSON the model's choices, and not one answer.
  const choices = texts !== undefined || Array.isArray(completion) ? textsOf(completion) : undefined;
  const reading = readModelValues(prompt, choices?.[0] ?? completion);
  return { ...reading, input: withoutRoles(texts) ?? splitAtRoles(prompt) ?? reading.input };
};

function valueOf({ attributes, events = [] }: Span, part: 'prompt' | 'completion'): Json | undefined {
  const event = events.findLast(({ name }) => name === `gen_ai.content.${part}`);
  return attributes[`gen_ai.${part}`] ?? event?.attributes?.[`gen_ai.${part}`] ?? event?.body;
}

/** Spring AI lists the text of each message. Since 1.0 it joins them into one string, in quotes but not escaped. */
function textsOf(value: Json | undefined): string[] | undefined {
  const list = decoded(value);
  if (typeof list === 'string') return /^\["(.*)"\]$/s.exec(list)?.[1]?.split('", "');
  const items = listOf(list).filter((item) => item !== null);
  return items.every((item) => typeof item === 'string') ? nonEmpty(items) : undefined;
}

/** The last text is the user's, since tool calls and their results have none. */
function withoutRoles(texts: string[] | undefined): Message[] | undefined {
  const spoken = texts?.filter((text) => text !== '');
  return spoken?.map((text, index) => message(index === spoken.length - 1 ? 'user' : 'unknown', text));
}

/** OpenLIT writes a conversation as lines of `role: text`. */
function splitAtRoles(prompt: Json | undefined): Message[] | undefined {
  if (typeof prompt !== 'string' || prompt.search(ROLE_LABEL) !== 0) return undefined;
  const [, ...pieces] = prompt.split(ROLE_LABEL);
  return pieces.flatMap((role, index) => (index % 2 === 0 ? [message(role, pieces[index + 1]?.trimEnd())] : []));
}
