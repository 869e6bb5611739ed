import { completion } from './model-server';

/** Dollars for a million tokens. */
export const PRICE = { input: 3, output: 15, cachedInput: 0.3 };

/** A provider's own books, to hold a run's summary against. Each call has other token counts. */
export function ledger() {
  let entries = [];
  return {
    /** Bills a call, and gives the model server's answer. `reply` is a text or a whole answer. */
    bill({ body }, reply) {
      const answer = typeof reply === 'string' ? { status: 200, body: completion(reply) } : reply;
      const size = JSON.stringify(body.messages).length;
      const [fresh, cached, written] = [size, size % 50, 20 + (size % 7)];
      // In tenths of a millionth of a dollar, so that the sum is exact.
      entries.push({ model: body.model, input: fresh + cached, written, due: fresh * 30 + cached * 3 + written * 150 });
      const usage = {
        prompt_tokens: fresh + cached,
        completion_tokens: written,
        total_tokens: fresh + cached + written,
        prompt_tokens_details: { cached_tokens: cached },
        completion_tokens_details: { reasoning_tokens: 8 },
      };
      return { ...answer, body: { ...answer.body, usage } };
    },
    /** What was billed since the last time, in the form of a summary. */
    close() {
      const billed = entries;
      entries = [];
      const sum = (field, some = billed) => some.reduce((total, entry) => total + entry[field], 0);
      const usdOf = (name) =>
        sum(
          'due',
          billed.filter(({ model }) => model === name),
        ) / 1e7;
      const totals = {
        usage: { inputTokens: sum('input'), outputTokens: sum('written') },
        calls: { made: billed.length },
        cost: { usd: sum('due') / 1e7, unpricedCalls: 0 },
      };
      return { totals, usdOf };
    },
  };
}
