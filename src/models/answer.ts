import { UpstreamError } from '../errors/errors';
import { excerpt } from '../http/http-error';
import type { ModelReply } from './model';
import { withoutThinking } from './reply-text';

const quoting = (text: string): string => (text.trim() === '' ? '' : ` It said: ${excerpt(text)}`);

/** Throws for a reply that the model refused or did not finish. */
export function assertComplete({ finish, finishReason, error, text }: ModelReply): void {
  if (error !== undefined) throw error;
  const reason = finishReason ? ` (finish reason "${excerpt(finishReason)}")` : '';
  if (finish === 'refused')
    throw new UpstreamError(`The model refused to answer${reason}.${quoting(text)}`, { code: 'refusal' });
  if (finish === 'cut-off') {
    const blame = !finishReason || /length|token/i.test(finishReason) ? ', most likely by the token limit' : '';
    const message = `The reply was cut off before its end${blame}${reason}.${quoting(text)}`;
    throw new UpstreamError(message, { code: 'cut_off_reply' });
  }
}

/** The text of a reply that is an ordinary answer. Any other reply throws, so that it is never scored as one. */
export function answerOf(reply: ModelReply): string {
  assertComplete(reply);
  if (reply.toolRequests?.length) {
    throw new UpstreamError('The model asked for a tool, but none was offered.', { code: 'unexpected_tool_call' });
  }
  const text = withoutThinking(reply.text);
  if (text.trim() === '') throw new UpstreamError('The model gave an empty reply.', { code: 'empty_reply' });
  return text;
}
