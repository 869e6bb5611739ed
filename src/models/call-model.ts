import { warnOnce } from '../errors/warn';
import { hashJson } from '../text/json';
import { ENGINE, type PayingLink } from './engine-link';
import { type Model, type ModelReply, type Question, routeOf } from './model';
import { assertPriced, loadedPricerOf, type Pricer, pricerOf } from './price';
import type { Recording } from './task';

/** A task's context or a scorer's arguments. */
export interface Caller {
  signal: AbortSignal;
  record: (recording: Recording) => void;
  [ENGINE]?: PayingLink;
}

/** Stands for a request and for who answers it. No credential is part of it. */
export function requestHash(model: Model, question: Question): string {
  const { parameters, messages, outputSchema, tools } = question;
  // A model reads a schema's fields in their order, which a hash of the objects would pass over.
  const content = JSON.stringify([messages, outputSchema, tools]);
  const request = [model.endpoint, model.provider, model.model, parameters ?? {}, content];
  const route = routeOf(model);
  return hashJson(route === undefined ? request : [...request, route]);
}

/** Stands for who answers a model's requests. */
export const modelHash = (model: Model): string => requestHash(model, { messages: [] }).slice(0, 16);

/**
 * Asks a model on a row's account: it records the tokens and the cost, and goes through the run's cache.
 *
 * @param accept Reads the reply, or throws. Only a reply that it has read is kept for later runs.
 */
export async function callModel<Value>(
  caller: Caller,
  model: Model,
  question: Question,
  accept: (reply: ModelReply) => Value | Promise<Value>,
): Promise<Value> {
  const engine = caller[ENGINE];
  if (engine === undefined) return accept(await ask(caller, model, question, await pricerOf(model)));

  const costOf = loadedPricerOf(model) ?? (await engine.offTheClock(() => pricerOf(model)));
  if (engine.hasCostBudget) await assertPriced(model);
  const key = engine.isCaching && isCacheable(model) ? engine.keyOfRequest(requestHash(model, question)) : undefined;
  return engine.payOnce({
    key,
    pay: () => ask(caller, model, question, costOf),
    accept,
    costOf,
    call: { model, question },
  });
}

async function ask(caller: Caller, model: Model, question: Question, costOf: Pricer): Promise<ModelReply> {
  const reply = await model.generate({ ...question, signal: caller.signal });
  // With no `cost` at all, a local model with a closed model's name would get the maker's price.
  caller.record({ usage: reply.usage, cost: costOf(reply) ?? null, model: reply.model ?? model.model });
  return reply;
}

function isCacheable({ endpoint, model }: Model): boolean {
  if (endpoint !== undefined) return true;
  warnOnce(
    `the model "${model}" has no endpoint, so its calls are not cached. ` +
      "Give it one, as in fromAiSdk(model, { endpoint: 'https://api.openai.com/v1' }).",
  );
  return false;
}
