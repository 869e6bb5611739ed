import type { JsonObject } from '../../text/json';
import type { SpanEvent } from '../source';
import { readMessageAttributes } from './genai';
import { readMessage, unpackParts } from './messages';
import type { Convention, Message } from './reading';
import { countOf, decoded, nonEmpty, objectOf, parsed } from './values';

const MESSAGE_EVENT = /^gen_ai\.(system|user|assistant|tool)\.message$/;

/** GenAI events: one for each message (conventions up to 1.36, and Strands), or one with the details of a call. */
export const genAiEvents: Convention = ({ attributes, events = [] }) => {
  if (events.length === 0) return {};
  const named = (name: string) => events.filter((event) => event.name === name).map(fieldsOf);
  const choices = named('gen_ai.choice').sort((a, b) => (countOf(a.index) ?? 0) - (countOf(b.index) ?? 0));
  if (attributes['gen_ai.operation.name'] === 'execute_tool') {
    return {
      tool: { arguments: decoded(named('gen_ai.tool.message')[0]?.content), result: decoded(choices[0]?.message) },
    };
  }

  // Strands writes the input and the output in separate events.
  const details = readMessageAttributes(
    Object.fromEntries(named('gen_ai.client.inference.operation.details').flatMap((fields) => Object.entries(fields))),
  );
  const input = events.flatMap((event) => {
    const role = MESSAGE_EVENT.exec(event.name)?.[1];
    return role === undefined ? [] : [eventMessage(fieldsOf(event), role)];
  });
  const output = choices.map(({ message = null, tool_calls = null }) =>
    eventMessage({ tool_calls, content: message, ...messageFields(message) }, 'assistant'),
  );
  return { ...details, input: details.input ?? nonEmpty(input), output: details.output ?? nonEmpty(output) };
};

/** A log record has its fields in the body, and a span event in its attributes. */
const fieldsOf = ({ attributes, body }: SpanEvent): JsonObject => ({ ...attributes, ...objectOf(parsed(body)) });

/** A choice's message is an object, that object's JSON or, from Strands, the content itself. */
function messageFields(message: JsonObject[string]): JsonObject {
  const fields = objectOf(decoded(message));
  return typeof message !== 'string' || 'role' in fields || 'content' in fields ? fields : {};
}

function eventMessage(fields: JsonObject, role: string): Message {
  const content = unpackParts(fields.content) ?? null;
  return readMessage({ ...fields, content, tool_calls: parsed(fields.tool_calls) ?? null }, role);
}
