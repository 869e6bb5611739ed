import type { JsonObject } from '../../text/json';
import { message, readMessage } from './messages';
import type { Convention, Message, Reading } from './reading';
import { usageOfReply } from './usage';
import { listOf, nameOf, nonEmpty, objectOf, parsed, unwrapped } from './values';
import { readModelValues } from './wrapper-values';

/** Logfire's instrumentations of the OpenAI and Anthropic clients. */
export const logfire: Convention = ({ attributes }) => {
  const ofEvents = readEvents(attributes);
  if (ofEvents !== undefined) return ofEvents;
  const request = objectOf(parsed(attributes.request_data));
  const model = nameOf(request.model);
  // An application may have a `request_data` of its own.
  if (model === undefined) return {};
  const response = objectOf(parsed(attributes.response_data));
  const output = replyIn(response, model);
  if (output === undefined && request.messages === undefined) {
    return /embed/i.test(model) || 'images' in response ? { kind: 'auxiliary' } : {};
  }
  return { kind: 'model', ...readModelValues(request, undefined), output: output && [output], model };
};

/** The provider's own counts, which tell of the cached tokens that Logfire's GenAI attributes leave out. */
export const logfireUsage: Convention = ({ attributes }) =>
  attributes.request_data === undefined ? {} : usageOfReply(objectOf(parsed(attributes.response_data)));

function replyIn(response: JsonObject, model: string): Message | undefined {
  // A stream and a plain completion have only their text.
  const text = nameOf(response.combined_chunk_content ?? response.text);
  if (!response.message) return text === undefined ? undefined : message('assistant', text);
  const reply = readMessage(response.message, 'assistant');
  if (!model.includes('claude')) return reply;
  // Logfire keeps Anthropic's key around a call's arguments.
  return { ...reply, calls: reply.calls.map((call) => ({ ...call, arguments: unwrapped(call.arguments, 'input') })) };
}

/** For the Responses API, and in older Pydantic AI, one attribute lists the GenAI events of the request and the reply. */
function readEvents(attributes: JsonObject): Reading | undefined {
  const events = listOf(parsed(attributes.events))
    .map(objectOf)
    .filter((event) => nameOf(event['event.name'])?.startsWith('gen_ai.'));
  if (events.length === 0) return undefined;
  const messages = events.map((event) => readMessage(event.message ?? event, 'assistant'));
  const firstChoice = events.findIndex((event) => event['event.name'] === 'gen_ai.choice');
  const replyAt = firstChoice >= 0 ? firstChoice : messages.findLastIndex(({ role }) => role !== 'assistant') + 1;
  const replies = messages.slice(replyAt);
  // Choices are alternatives, where the items of a response are parts of one reply.
  const texts = replies.map(({ text }) => text);
  const calls = replies.flatMap((reply) => reply.calls);
  const isOneReply = firstChoice < 0 && replies.length > 1;
  return {
    input: nonEmpty(messages.slice(0, replyAt)),
    output: isOneReply ? [message('assistant', texts, calls)] : nonEmpty(replies),
  };
}
