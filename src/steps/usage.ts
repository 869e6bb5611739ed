import { z } from 'zod';

const tokens = z.int().nonnegative();

/** What is stored and summed of a {@link Usage}. */
export const usageTotals = z.object({ inputTokens: tokens, outputTokens: tokens });

/** Tokens spent. The two optional counts are known only for a single call, where they set its price. */
export interface Usage {
  /** The whole prompt, cached tokens included. */
  inputTokens: number;
  /** All that the model wrote, reasoning included. */
  outputTokens: number;
  /** The part of `inputTokens` that the provider read from its cache. */
  cachedInputTokens?: number;
  /** The part of `outputTokens` that went into reasoning. */
  reasoningTokens?: number;
}

/** The totals of any number of usages. What is absent counts as 0. */
export function sumUsage(usages: (Partial<Usage> | undefined)[]): Usage {
  const sum = { inputTokens: 0, outputTokens: 0 };
  for (const usage of usages) {
    sum.inputTokens += usage?.inputTokens ?? 0;
    sum.outputTokens += usage?.outputTokens ?? 0;
  }
  return sum;
}

export const totalTokens = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;
