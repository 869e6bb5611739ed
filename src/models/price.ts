import { isIP } from 'node:net';
import { z } from 'zod';
import { invalidDefinition } from '../errors/errors';
import { type Billing, pricesAt, VERCEL_GATEWAY } from '../pricing/price-table';
import type { Usage } from '../steps/usage';
import type { Model, ModelReply, Price } from './model';

const perMillion = z.number().nonnegative();
export const aPrice = z.strictObject({ input: perMillion, output: perMillion, cachedInput: perMillion.optional() });

/** The dollars that one reply cost, if that can be told. */
export type Pricer = (reply: Pick<ModelReply, 'usage' | 'model' | 'billing'>) => number | undefined;

const pricers = new WeakMap<Model, Pricer>();

export const loadedPricerOf = (model: Model): Pricer | undefined => pricers.get(model);

/** Goes by the model's own `price`, then by the cost that a reply states, and then by the price table. */
export async function pricerOf(model: Model): Promise<Pricer> {
  // The table loads a turn later, when the calls that start along with this one are off the clock too.
  await Promise.resolve();
  const pricer = pricers.get(model) ?? newPricer(model);
  pricers.set(model, pricer);
  return pricer;
}

function newPricer(model: Model): Pricer {
  const { price, model: asked } = model;
  if (price !== undefined) return ({ usage, billing }) => usage && inBatch(costAt(price, usage), billing);
  const url = hostedUrl(model);
  const prices = url && pricesAt(url);
  return ({ usage, model: answering = asked, billing }) => {
    if (billing?.statedCost !== undefined) return billing.statedCost;
    // A request may name a deployment or an alias, where the reply names the model.
    const standard = billing?.isBatched ? { ...billing, serviceTier: undefined } : billing;
    return usage && inBatch(prices?.(answering, usage, standard) ?? prices?.(asked, usage, standard), billing);
  };
}

/** A batch costs half of the standard price. */
const inBatch = (usd: number | undefined, billing?: Billing): number | undefined =>
  usd !== undefined && billing?.isBatched ? usd / 2 : usd;

/** These state the cost of every call, whether or not the table has its model. */
const STATING_HOSTS = ['openrouter.ai', VERCEL_GATEWAY];

/** A budget cannot hold for calls that it cannot count. */
export async function assertPriced(model: Model): Promise<void> {
  const costOf = await pricerOf(model);
  if (costOf({ usage: { inputTokens: 1, outputTokens: 1 } }) !== undefined) return;
  if (STATING_HOSTS.includes(hostedUrl(model)?.hostname ?? '')) return;
  throw invalidDefinition(
    `costBudget needs the price of every model, and that of "${model.model}" is unknown. ` +
      'Give the model `price: { input, output }`, in dollars for a million tokens.',
  );
}

function costAt({ input, output, cachedInput = input }: Price, usage: Usage): number {
  const cached = Math.min(usage.cachedInputTokens ?? 0, usage.inputTokens);
  return ((usage.inputTokens - cached) * input + cached * cachedInput + usage.outputTokens * output) / 1e6;
}

/** A local model has no price, whatever its name, and so does not wait for the table to load. */
function hostedUrl({ endpoint, provider }: Model): URL | undefined {
  // That is the AI SDK's name for Vercel's gateway.
  const url = URL.parse(endpoint ?? (provider === 'gateway' ? `https://${VERCEL_GATEWAY}` : ''));
  if (url === null) return undefined;
  const host = url.hostname;
  return host.includes('.') && isIP(host) === 0 && !/\.(local|localhost|internal)$/.test(host) ? url : undefined;
}
