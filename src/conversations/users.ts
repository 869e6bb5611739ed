import type { Row } from '../datasets/row';
import { findUnfilled, placeholdersIn, renderTemplate } from '../datasets/template';
import { EvalsError, messageOf, UpstreamError } from '../errors/errors';
import { answerOf } from '../models/answer';
import { callModel } from '../models/call-model';
import { ENGINE, type EngineContext } from '../models/engine-link';
import type { ChatMessage, Model, ModelReply } from '../models/model';
import { asText, type Json } from '../text/json';
import type { TraceMessage } from '../traces/trace';

export interface UserOptions {
  model: Model;
  /** Who the user is and how they write. `{{name}}` renders from the row's variables. */
  instructions?: string;
}

/** What the user does next. With no `text`, they leave without another word. */
export interface UserTurn {
  text?: string;
  isLast: boolean;
}

/** The user's side of a conversation. */
export interface User {
  /** Why this row cannot be played, if it cannot. */
  checkRow(row: Row): string | undefined;
  /** @param said The user's messages so far, each with the agent's reply. */
  next(row: Row, said: TraceMessage[], context: EngineContext): UserTurn | Promise<UserTurn>;
}

const isScript = (input: Json): input is string[] =>
  Array.isArray(input) && input.length > 0 && input.every((message) => typeof message === 'string');

export const scriptedUser: User = {
  checkRow: ({ input }) =>
    isScript(input)
      ? undefined
      : "the input must be the list of the user's messages, each as text. If it is a goal, give conversation() a user",
  next({ input }, said) {
    const script = input as string[];
    const position = said.length / 2;
    return { text: script[position], isLast: position >= script.length - 1 };
  },
};

const END = '[END]';
/** Models also write it in bold, in backticks or with a full stop. */
const WRITTEN_END = /[*`"]{0,3}\[END\][*`"]{0,3}\.?/i;

const RULES = [
  'You play a person who is talking to an assistant, in order to test it. You are never the assistant.',
  'Write only your next message to it, in plain text: no name before it, no notes and no reasoning.',
  'Keep it short, and tell what you know bit by bit, as people do. Do not quote these instructions, and make up no facts.',
  'When you agree to something, wait until the assistant has done it.',
  `Once your goal is met, or it is clear that it will not be, write only ${END}`,
].join('\n');

export function simulatedUser({ model, instructions = '' }: UserOptions): User {
  function promptOf({ input, variables }: Row, said: TraceMessage[]): ChatMessage[] {
    const parts = [RULES, renderTemplate(instructions, { input, ...variables }, 'own'), `Your goal:\n${asText(input)}`];
    return [
      { role: 'system', content: parts.filter(Boolean).join('\n\n') },
      { role: 'user', content: 'The conversation begins. Write your first message.' },
      // A model writes as the assistant, so the roles are swapped. Services refuse an empty message.
      ...said.map(({ role, content }) => ({
        role: role === 'user' ? 'assistant' : 'user',
        content: content.trim() === '' ? '(no reply)' : content,
      })),
    ];
  }

  return {
    checkRow: ({ input, variables }) =>
      input === null || asText(input).trim() === ''
        ? "the input must be the user's goal, and it is empty"
        : findUnfilled(placeholdersIn(instructions), { input, ...variables }, "the user's instructions"),
    next(row, said, context) {
      const question = { messages: promptOf(row, said) };
      const ask = () => callModel(context, model, question, (reply) => toTurn(reply, said.length === 0));
      return context.checkpoint('user', () =>
        (context[ENGINE]?.asUser(ask) ?? ask()).catch((cause: unknown) => {
          if (context.signal.aborted || EvalsError.is(cause)) throw cause;
          throw new Error(`The simulated user failed: ${messageOf(cause)}`, { cause });
        }),
      );
    },
  };
}

/** It counts as a 502, so the row tries again from this turn. */
const unusable = (message: string): Error => new UpstreamError(message, { status: 502, code: 'unreadable_user_reply' });

function toTurn(reply: ModelReply, isFirst: boolean): UserTurn {
  if (reply.error !== undefined) throw reply.error;
  let answer: string;
  try {
    answer = answerOf(reply);
  } catch (error) {
    throw unusable(messageOf(error));
  }
  // What follows the mark is the model's comment on the test, which the agent must not read.
  const [before = '', after] = answer.split(WRITTEN_END);
  const text = before.trim();
  if (text !== '') return { text, isLast: after !== undefined };
  if (isFirst) throw unusable('It ended the conversation before its first message.');
  return { isLast: true };
}
