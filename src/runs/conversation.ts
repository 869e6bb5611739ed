import type { Row } from '../datasets/row';
import { dependsOnRules, type TemplateRules } from '../datasets/template';
import { toMessages } from '../models/prompt';
import { toTranscript, withoutMedia } from '../models/transcript';
import { asText } from '../text/json';
import type { TraceMessage } from '../traces/trace';
import type { RunConfig } from './config';
import type { ResultPayload, StoredMessage } from './result';

/** What is stored anyway, and holds most of the text of an `llm` task's conversation. */
export interface StoredTexts {
  config: RunConfig;
  row: Pick<Row, 'input' | 'variables'>;
  payload: Pick<ResultPayload, 'value' | 'recorded' | 'conversation'>;
}

/** Stored results refer to these names, so their meaning must not change. */
function textsByName({ config, row, payload }: StoredTexts): [name: string, text: string][] {
  const prompt = config.generation.messages ?? [];
  const opening = (name: string, rules: TemplateRules) =>
    toTranscript(toMessages(prompt, row.input, row.variables, rules)).map(({ content }, position): [string, string] => [
      `${name} ${position}`,
      content,
    ]);
  const calls = payload.recorded?.toolCalls ?? [];
  return [
    ...opening('opening', 'plain'),
    ...(prompt.some(({ content }) => dependsOnRules(content)) ? opening('own opening', 'own') : []),
    ...calls.map(({ result }, position): [string, string] => [`result ${position}`, withoutMedia(asText(result))]),
    ['value', withoutMedia(asText(payload.value))],
  ];
}

/**
 * Adds a conversation to a payload. Each text that is stored anyway is replaced with its name, so that a long prompt
 * is not kept once for every row.
 */
export function withConversation(messages: TraceMessage[], stored: StoredTexts): StoredTexts['payload'] {
  if (messages.length === 0) return stored.payload;
  const names = new Map(textsByName(stored).map(([name, text]) => [text, name]));
  const conversation = messages.map(({ role, content }): StoredMessage => {
    const sameAs = names.get(content);
    return sameAs === undefined ? { role, content } : { role, sameAs };
  });
  const { value, recorded } = stored.payload;
  return { value, recorded, conversation };
}

export function conversationOf(stored: StoredTexts): TraceMessage[] {
  const messages = stored.payload.conversation;
  if (messages === undefined) return [];
  const texts = new Map(textsByName(stored));
  return messages.map((message) =>
    'sameAs' in message ? { role: message.role, content: texts.get(message.sameAs) ?? '' } : message,
  );
}
