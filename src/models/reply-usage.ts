import type { Usage } from '../steps/usage';

/** A reply's token counts, as the provider gives them. */
export type TokenCounts = Partial<Record<'input' | 'output' | 'total' | 'cached' | 'reasoning', number | null>>;

/**
 * Most providers count cached tokens within the input and reasoning within the output, but some count them beside.
 * That shows in a total with tokens left over, or in a part that is larger than its whole.
 */
export function toUsage(counts: TokenCounts): Usage | undefined {
  if (typeof (counts.input ?? counts.output) !== 'number') return undefined;
  const [input, output, cached] = [counts.input ?? 0, counts.output ?? 0, counts.cached ?? 0];
  const surplus = counts.input && counts.total ? Math.max(0, counts.total - input - output) : 0;

  const isCacheBeside = cached > input || (cached === surplus && !counts.reasoning);
  const inputTokens = isCacheBeside ? input + cached : input;
  const unexplained = Math.max(0, surplus - (inputTokens - input));
  // Gemini tells of its reasoning only through the total.
  const reasoning = counts.reasoning || (typeof counts.output === 'number' ? unexplained : 0);
  const isReasoningBeside = reasoning > output || reasoning <= unexplained;
  return {
    inputTokens,
    outputTokens: isReasoningBeside ? output + reasoning : output,
    ...(cached > 0 && { cachedInputTokens: cached }),
    ...(reasoning > 0 && { reasoningTokens: reasoning }),
  };
}
