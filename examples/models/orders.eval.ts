// Which of three models and two prompts adds up an order best, and at what price?
//
//   temporal-evals run examples/models/orders.eval.ts \
//     --matrix model=small,medium,large --matrix prompt=terse,steps --report reports
import { defineEvaluation, llm, numericMatch, scorer } from 'temporal-evals';
import { z } from 'zod';
import { models } from './stand-ins';

const PROMPTS = {
  terse: 'Add up the order. Reply only with "Total: $0.00".',
  steps: 'Add up the order step by step, and end with "Total: $0.00".',
};

const GOODS = Object.entries({ pens: 1.2, notebooks: 4.5, folders: 0.85, staplers: 7.99, markers: 2.35, rulers: 1.75 });

/** Orders of two to four kinds of goods. */
const orders = Array.from({ length: 240 }, (_, order) => {
  const items = [...GOODS, ...GOODS]
    .slice(order % GOODS.length)
    .slice(0, 2 + (Math.floor(order / GOODS.length) % 3))
    .map(([name, price], position) => ({ name, price, count: 2 + ((order * (position + 3)) % 17) }));
  return {
    id: `order-${order + 1}`,
    input: items.map(({ count, name, price }) => `${count} ${name} at $${price.toFixed(2)}`).join(', '),
    expectedOutput: items.reduce((sum, { count, price }) => sum + count * price, 0).toFixed(2),
    metadata: { items: items.length },
  };
});

const params = z.object({
  model: z.enum(['small', 'medium', 'large']).default('medium'),
  prompt: z.enum(['terse', 'steps']).default('steps'),
});

export default defineEvaluation({
  key: 'orders',
  params,
  dataset: orders,
  task: llm(({ model, prompt }: z.infer<typeof params>) => ({ model: models[model], instructions: PROMPTS[prompt] })),
  scorers: [
    numericMatch({ name: 'total', minPassRate: 0.4 }),
    scorer('format', ({ output }) => /Total: \$\d+\.\d\d$/.test(output), { minPassRate: 0.8 }),
  ],
  concurrency: 24,
});
