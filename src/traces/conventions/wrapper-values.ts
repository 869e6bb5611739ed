import { asText, isRecord, type Json } from '../../text/json';
import { asConversation, asMessage, asReply } from './foreign-messages';
import { message } from './messages';
import type { Message, Reading } from './reading';
import { decoded, isPythonRepr, objectOf, REDACTED, unwrapped } from './values';

const KEYS = {
  user: [
    'question',
    'query',
    'input',
    'user_input',
    'prompt',
    'message',
    'messages',
    'prompts',
    'contents',
    'inputs',
    'kwargs',
    'args',
  ],
  assistant: ['answer', 'final_output', 'output', 'response', 'result', 'messages', 'outputs', 'content'],
};
type Role = keyof typeof KEYS;

/** Reads what a chain, workflow or agent was called with and gave back: text, or any JSON around the text. */
export function readWrapperValues(input: Json | undefined, output: Json | undefined): Reading {
  const [question, answer] = [readValue(input, 'user'), readValue(output, 'assistant')];
  return {
    input: question.messages,
    opaqueInput: question.opaque,
    output: answer.messages,
    opaqueOutput: answer.opaque,
  };
}

/** Reads a model call that is recorded in the same free form. JSON that is no known response is the answer itself. */
export function readModelValues(input: Json | undefined, output: Json | undefined): Reading {
  const { messages, opaque } = readValue(input, 'user');
  const { system, instructions = system } = objectOf(decoded(input));
  return {
    instructions: instructions ? [message('system', instructions)] : undefined,
    input: messages,
    opaqueInput: opaque,
    ...readReply(output),
  };
}

function readReply(attribute: Json | undefined): Reading {
  const value = wholeValue(attribute);
  const inner = unwrapped(value, 'output', 'outputs');
  if (inner === undefined || inner === null || inner === '') return {};
  if (isPythonRepr(inner)) return { opaqueOutput: asText(inner) };
  const [first] = Array.isArray(inner) ? inner : [objectOf(inner).message ?? inner];
  const reply = asReply(value) ?? asReply(inner) ?? asMessage(first);
  const text = typeof inner === 'string' || inner !== value ? inner : attribute;
  return { output: [reply ?? message('assistant', asText(text))] };
}

/** Gives `undefined` for JSON that a store has cut short. */
function wholeValue(attribute: Json | undefined): Json | undefined {
  const value = attribute === REDACTED ? attribute : decoded(attribute);
  const isCutShort = typeof value === 'string' && value === attribute && /^\[*\{\s*"/.test(value);
  return isCutShort ? undefined : value;
}

function readValue(attribute: Json | undefined, role: Role): { messages?: Message[]; opaque?: string } {
  const value = wholeValue(attribute);
  if (value === undefined || value === null) return {};
  const messages = findMessages(value, role);
  if (messages !== undefined) return { messages };
  return typeof value === 'object' && Object.keys(value).length === 0 ? {} : { opaque: asText(value) || undefined };
}

function findMessages(value: Json | undefined, role: Role): Message[] | undefined {
  if (typeof value === 'string') return value === '' || isPythonRepr(value) ? undefined : [message(role, value)];
  const reply = role === 'assistant' ? asReply(value) : undefined;
  if (reply !== undefined) return [reply];

  const items = Array.isArray(value) ? value : [value];
  const messages = asConversation(items);
  if (messages !== undefined) {
    // A graph gives back its whole state, of which only the last message is the answer.
    return role === 'user' ? messages : messages.slice(-1);
  }
  if (Array.isArray(value)) return value.length === 1 ? findMessages(value[0], role) : undefined;
  if (!isRecord(value)) return undefined;
  return KEYS[role].map((key) => findMessages(value[key], role)).find((found) => found !== undefined);
}
