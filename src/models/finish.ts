import { UpstreamError } from '../errors/errors';
import { excerpt } from '../http/http-error';
import type { ModelReply } from './model';

export type Ending = Pick<ModelReply, 'finish' | 'finishReason' | 'error'>;

// These are matched against a reason's letters in lower case, so `END_TURN` and `end-turn` are the same.
const COMPLETE =
  /^(|none|null|stop(ped|sequence|word|token)?|eo[stm](token)?|end(of)?(turn|text|sequence)?|completed?|finish(ed)?|done|normal|success|tool(calls?|use)|functioncall)$/;
const FILTERED = /filter|refus|safety|recitation|block|prohibited|spii|guardrail|moderat|sensitive|toxic|policy/;
const ABORTED = /abort|cancel|interrupt|error|fail|time(d)?out|resource|overload|capacity|unavailable|outofmemory/;

/** What a provider's finish reason means. One that is not known is never taken for a whole answer. */
export function endingOf(reason: string | null | undefined, host: string): Ending {
  const finishReason = reason ?? '';
  const letters = finishReason.toLowerCase().replace(/[\s_-]/g, '');
  if (COMPLETE.test(letters)) return { finish: 'complete' };
  if (FILTERED.test(letters)) return { finish: 'refused', finishReason };
  if (!ABORTED.test(letters)) return { finish: 'cut-off', finishReason };
  const message = `${host} aborted its reply, with the finish reason "${excerpt(finishReason)}".`;
  const error = new UpstreamError(message, { status: 502, code: 'aborted_reply', host });
  return { finish: 'cut-off', finishReason, error };
}
