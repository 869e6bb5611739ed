import { isIP } from 'node:net';
import { z } from 'zod';
import { invalidDefinition } from '../common/errors';
import type { Usage } from '../steps/usage';
import type { Model, ModelReply, Price } from './model';

const perMillion = z.number().nonnegative();
export const aPrice = z.strictObject({ input: perMillion, output: perMillion, cachedInput: perMillion.optional() });

/** The dollars that one reply cost, if that can be told. */
export type Pricer = (reply: Pick<ModelReply, 'usage' | 'model'>) => number | undefined;

/** Goes by the model's own `price`, or else by the price table. */
export async function pricerOf({ price, endpoint, model }: Model): Promise<Pricer> {
  if (price !== undefined) return ({ usage }) => usage && costAt(price, usage);
  // The table is slow to load, and a model's name alone would give a local model a hosted price.
  if (endpoint === undefined || !isHosted(endpoint)) return () => undefined;

  const { calcPrice } = await import('@pydantic/genai-prices');
  return ({ usage, model: answering = model }) => {
    if (usage === undefined) return undefined;
    const tokens = {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_tokens: cachedTokensOf(usage),
      output_reasoning_tokens: Math.min(usage.reasoningTokens ?? 0, usage.outputTokens),
    };
    const lookUp = (name: string) => calcPrice(tokens, name, { providerApiUrl: endpoint })?.total_price;
    // A request may name a deployment or an alias, where the reply names the model.
    return lookUp(answering) ?? lookUp(model);
  };
}

/** A budget cannot hold for calls that it cannot count. */
export async function assertPriced(model: Model): Promise<void> {
  const costOf = await pricerOf(model);
  if (costOf({ usage: { inputTokens: 1, outputTokens: 1 } }) !== undefined) return;
  throw invalidDefinition(
    `costBudget needs the price of every model, and that of "${model.model}" is unknown. ` +
      'Give the model `price: { input, output }`, in dollars for a million tokens.',
  );
}

function costAt({ input, output, cachedInput = input }: Price, usage: Usage): number {
  const cached = cachedTokensOf(usage);
  return ((usage.inputTokens - cached) * input + cached * cachedInput + usage.outputTokens * output) / 1e6;
}

const cachedTokensOf = ({ inputTokens, cachedInputTokens = 0 }: Usage): number =>
  Math.min(cachedInputTokens, inputTokens);

function isHosted(endpoint: string): boolean {
  const host = URL.parse(endpoint)?.hostname ?? '';
  return host.includes('.') && isIP(host) === 0 && !/\.(local|localhost|internal)$/.test(host);
}
