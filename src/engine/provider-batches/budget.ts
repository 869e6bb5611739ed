// Nothing can stop a batch once it runs, so the budgets are held against an estimate before it is sent.
import type { Pricer } from '../../models/price';
import { chargedUsd, type Limits, type Pass, UNPRICED_CALL } from '../../runs/pass';
import type { Amount, ProviderBatch } from '../../runs/provider-batch';
import type { RequestHead } from '../../store/provider-batches';
import { formatFigure } from '../../text/figures';
import { formatCount } from '../../text/text';

/** Until a lane has had replies, its requests are taken to be dense, and their replies long. */
const FIRST_TOKENS_PER_BYTE = 1 / 3;
const FIRST_OUTPUT_TOKENS = 4096;
/** Later replies may be longer than the mean so far. */
const MARGIN = 1.25;

export const NOTHING: Amount = { usd: 0, tokens: 0 };
export const plus = (a: Amount, b: Amount, times = 1): Amount => ({
  usd: a.usd + b.usd * times,
  tokens: a.tokens + b.tokens * times,
});
export const fitsIn = (amount: Amount, room: Amount): boolean => amount.usd <= room.usd && amount.tokens <= room.tokens;

type Budgets = Pick<Limits, 'costBudget' | 'tokenBudget'>;

/** What the budgets have left, beside what is spent and what the batches under way may cost. */
export function roomOf({ costBudget, tokenBudget }: Budgets, pass: Pass, batches: ProviderBatch[]): Amount {
  const usd = costBudget === undefined ? Infinity : pass.charges.unpriced > 0 ? -1 : costBudget - chargedUsd(pass);
  return batches
    .filter(({ state }) => state !== 'collected' && state !== 'done')
    .reduce((room, { estimate }) => plus(room, estimate, -1), {
      usd,
      tokens: (tokenBudget ?? Infinity) - pass.tokens,
    });
}

/** Estimates a request from the replies that its lane has had. */
export function estimatorOf(lane: ProviderBatch[], costOf: Pricer): (request: RequestHead) => Amount {
  const total = (name: keyof NonNullable<ProviderBatch['measured']>): number =>
    lane.reduce((sum, { measured }) => sum + (measured?.[name] ?? 0), 0);
  const replies = total('replies');
  const tokensPerByte = replies > 0 ? total('inputTokens') / total('bytes') : FIRST_TOKENS_PER_BYTE;
  const usualOutput = replies > 0 ? (MARGIN * total('outputTokens')) / replies : undefined;
  return ({ bytes, max_output: limit }) => {
    const inputTokens = Math.ceil(bytes * tokensPerByte);
    const outputTokens = Math.ceil(Math.min(limit ?? Infinity, usualOutput ?? limit ?? FIRST_OUTPUT_TOKENS));
    const usd = costOf({ usage: { inputTokens, outputTokens }, billing: { isBatched: true } }) ?? 0;
    return { usd, tokens: inputTokens + outputTokens };
  };
}

/** Completes "The run halted because…", for a model whose replies a `tokenBudget` is blind to. */
export const uncountedCalls = (model: string): string =>
  `its tokenBudget cannot count the calls of ${model}, which reports no tokens`;

/** Completes "The run halted because…", for a request that does not fit. */
export function explainBudget(
  { costBudget = 0, tokenBudget = 0 }: Budgets,
  pass: Pass,
  room: Amount,
  next: Amount,
): string {
  if (next.usd > room.usd && pass.charges.unpriced > 0) return UNPRICED_CALL;
  const dollars = (usd: number): string => formatFigure(usd, { unit: 'usd' });
  const [budget, left, needed] =
    next.tokens > room.tokens
      ? [
          `tokenBudget of ${formatCount(tokenBudget)}`,
          room.tokens > 0 && formatCount(room.tokens),
          formatCount(next.tokens),
        ]
      : [`costBudget of ${dollars(costBudget)}`, room.usd > 0 && dollars(room.usd), dollars(next.usd)];
  if (left === false) return `its ${budget} is spent`;
  return `its ${budget} has ${left} left, and the next request of a batch may take ${needed}. Raise it, or limit the replies with max_completion_tokens`;
}
