import type * as Table from '@pydantic/genai-prices';
import type { Usage } from '../steps/usage';

/** What sets the price of a call, besides its model and its {@link Usage}. */
export interface Billing {
  /** The dollars that the reply itself states. */
  statedCost?: number;
  /** Such as `priority` or `flex`. Default: the standard one. */
  serviceTier?: string;
  /** Set for a call that went through the provider's batch API. */
  isBatched?: boolean;
  /** The part of the input that the provider wrote to its cache. */
  cacheWriteTokens?: number;
  /** The part of those that it keeps for an hour, at a higher price. */
  hourCacheWriteTokens?: number;
}

/** The dollars for one call of the model of this name, if the table tells. */
export type PriceList = (model: string, usage: Usage, billing?: Billing) => number | undefined;

let loaded: typeof Table | undefined;
// eslint-disable-next-line @typescript-eslint/no-require-imports -- It takes 0.2 s to load, and `record` cannot await it.
const table = (): typeof Table => (loaded ??= require('@pydantic/genai-prices') as typeof Table);

const STANDARD_TIER = /^(|default|auto|standard|on_demand)$/;
/** Traces may name any number of models. */
const MAX_REMEMBERED = 1000;

/** Searches the table once for each model and tier, with `find`. */
function priceList(find: (model: string) => Table.PriceCalculationResult): PriceList {
  const entries = new Map<string, Table.Provider | undefined>();
  return (model, usage, billing = {}) => {
    const given = billing.serviceTier?.toLowerCase() ?? '';
    const tier = STANDARD_TIER.test(given) ? undefined : given;
    const key = `${tier ?? ''} ${model}`;
    if (!entries.has(key)) {
      if (entries.size >= MAX_REMEMBERED) entries.clear();
      entries.set(key, entryFor(find(model), tier));
    }
    const provider = entries.get(key);
    if (provider === undefined) return undefined;
    const priceContext = tier === undefined ? undefined : { service_tier: tier };
    return table().calcPrice(tokensOf(usage, billing), ENTRY, { provider, priceContext })?.total_price;
  };
}

const ENTRY = 'entry';

/** A table of this one model. The whole table would give the standard price for a tier that it does not know. */
function entryFor(found: Table.PriceCalculationResult, tier: string | undefined): Table.Provider | undefined {
  if (found === null) return undefined;
  const { provider, model } = found;
  // Azure borrows OpenAI's standard prices, but not those of its tiers.
  const own = tier !== undefined && provider.models.includes(model) ? model.price_variants : undefined;
  const price_variants = own?.filter(({ when }) => when.service_tier === tier);
  if (tier !== undefined && !price_variants?.length) return undefined;
  return { ...provider, models: [{ ...model, match: { equals: ENTRY }, price_variants }] };
}

/** The table throws for parts that exceed their whole. */
function tokensOf(usage: Usage, { cacheWriteTokens = 0, hourCacheWriteTokens = 0 }: Billing): Table.Usage {
  const read = Math.min(usage.cachedInputTokens ?? 0, usage.inputTokens);
  const written = Math.min(cacheWriteTokens, usage.inputTokens - read);
  return {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    ...(read > 0 && { cache_read_tokens: read }),
    ...(written > 0 && { cache_write_tokens: written }),
    ...(hourCacheWriteTokens > 0 && { cache_write_1h_tokens: Math.min(hourCacheWriteTokens, written) }),
    ...(usage.reasoningTokens && { output_reasoning_tokens: Math.min(usage.reasoningTokens, usage.outputTokens) }),
  };
}

/** The families whose weights only their maker has, by the table's name for that maker. */
const CLOSED_MODELS = Object.entries({
  openai: /^(ft:)?((chat)?gpt-(?!oss)|o\d|codex-|text-embedding-(3|ada))/,
  anthropic: /^claude-/,
  google: /^gemini-/,
  'x-ai': /^grok-/,
});

/** What gateways, frameworks and Bedrock put around a maker's name for a model. */
const WRAPPING =
  /^(([a-z-]+\.)?(openai|anthropic)\.|((openrouter|openai|azure|anthropic|google|gemini|vertex_ai|models|x-?ai)[/:])+)|-v\d+:\d+$/g;

/**
 * Prices a call whose host is not known, at its maker's price. Many hosts serve an open model, at many prices, so
 * that has none. Only the name of a closed model loads the table.
 */
export const makerPrice: PriceList = priceList((model) => {
  const name = model.trim().toLowerCase().replace(WRAPPING, '');
  const [providerId] = CLOSED_MODELS.find(([, family]) => family.test(name)) ?? [];
  return providerId === undefined ? null : table().calcPrice({}, name, { providerId });
});

/** Hosts for which the table lacks some addresses or some names of models. */
const OTHER_HOSTS: [host: RegExp, providerId: string][] = [
  [/^[a-z]{2}\.api\.openai\.com$/, 'openai'],
  [/^api\.together\.(ai|xyz)$/, 'together'],
  [/^bedrock-(mantle|runtime)\.[a-z\d-]+\.(api\.aws|amazonaws\.com)$/, 'aws'],
];

/** OpenAI's regional hosts charge a tenth more for GPT-5.4 and all later models. */
const REGIONAL_SURCHARGE = { models: /^gpt-(5\.([4-9]|\d\d)|[6-9])/, factor: 1.1 };

export const VERCEL_GATEWAY = 'ai-gateway.vercel.sh';

/** The prices of the service at this URL. It loads the table. */
export function pricesAt({ hostname, href }: URL): PriceList {
  const { calcPrice } = table();
  // It passes on the makers' prices.
  if (hostname === VERCEL_GATEWAY) return makerPrice;

  const [, providerId] = OTHER_HOSTS.find(([host]) => host.test(hostname)) ?? [];
  const find = (model: string) => calcPrice({}, model, { providerId, providerApiUrl: href });
  const findOtherwise = (model: string) => {
    // Bedrock's OpenAI endpoint leaves the version out of a name.
    if (providerId === 'aws') return find(`${model}-1:0`) ?? find(`${model}-v1:0`);
    // Hugging Face passes on Together's prices, and the table has the newer models only there.
    if (providerId === 'together') return calcPrice({}, model, { providerId: 'huggingface_together' });
    return find(model.replace(/^(google|models)\//, ''));
  };
  const prices = priceList((model) => find(model) ?? findOtherwise(model));
  if (providerId !== 'openai') return prices;
  return (model, usage, billing) => {
    const price = prices(model, usage, billing);
    return price !== undefined && REGIONAL_SURCHARGE.models.test(model) ? price * REGIONAL_SURCHARGE.factor : price;
  };
}
