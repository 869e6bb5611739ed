import { z } from 'zod';
import type { Billing } from '../pricing/price-table';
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

const ifSound = <Schema extends z.ZodType>(schema: Schema) => schema.nullish().catch(undefined);
const count = ifSound(z.int().nonnegative());
const decimal = z.string().regex(/^\d+(\.\d+)?(e-\d+)?$/);
const dollars = ifSound(z.union([z.number().nonnegative(), decimal.transform(Number)]));
const inputDetails = ifSound(z.object({ cache_write_tokens: count }));

const billedUsage = z.object({
  service_tier: ifSound(z.string()),
  speed: ifSound(z.string()),
  prompt_tokens_details: inputDetails,
  input_tokens_details: inputDetails,
  cache_creation_input_tokens: count,
  cache_creation: ifSound(z.object({ ephemeral_1h_input_tokens: count })),
  // The gateways' name, Perplexity's form of it, DeepInfra's and xAI's.
  cost: z.union([z.object({ total_cost: dollars }).transform((cost) => cost.total_cost), dollars]).optional(),
  estimated_cost: dollars,
  cost_in_usd_ticks: count,
  is_byok: ifSound(z.boolean()),
  cost_details: ifSound(z.object({ upstream_inference_cost: dollars })),
});

const billedBody = z.object({
  service_tier: ifSound(z.string()),
  usage: ifSound(billedUsage),
  providerMetadata: ifSound(z.object({ gateway: z.object({ cost: dollars, marketCost: dollars }) })),
});

const TICKS_IN_A_DOLLAR = 1e10;

/** What the body of a reply says of its price, in Chat Completions, Responses, Messages or Vercel's gateway. */
export function billingIn(body: unknown): Billing | undefined {
  const { service_tier, usage, providerMetadata } = billedBody.safeParse(body).data ?? {};
  const gateway = providerMetadata?.gateway;
  const billing = Object.entries({
    // With the user's own key the gateway charges nothing, and the provider its market price.
    statedCost: gateway ? gateway.cost || (gateway.marketCost ?? gateway.cost) : usage && costIn(usage),
    serviceTier: usage?.speed === 'fast' ? 'fast' : (service_tier ?? usage?.service_tier),
    cacheWriteTokens:
      (usage?.prompt_tokens_details ?? usage?.input_tokens_details)?.cache_write_tokens ??
      usage?.cache_creation_input_tokens,
    hourCacheWriteTokens: usage?.cache_creation?.ephemeral_1h_input_tokens,
  } satisfies Partial<Record<keyof Billing, unknown>>).filter(([, value]) => value !== undefined && value !== null);
  return billing.length === 0 ? undefined : Object.fromEntries(billing);
}

function costIn(usage: z.output<typeof billedUsage>): number | undefined {
  const { cost_in_usd_ticks: ticks, cost_details } = usage;
  const cost =
    usage.cost ?? usage.estimated_cost ?? (typeof ticks === 'number' ? ticks / TICKS_IN_A_DOLLAR : undefined);
  if (usage.is_byok !== true) return cost;
  // With the user's own key, `cost` is only the gateway's fee.
  const upstream = cost_details?.upstream_inference_cost;
  return typeof upstream === 'number' ? upstream + (cost ?? 0) : undefined;
}
