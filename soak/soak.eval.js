// The evaluation that the workers serve. A row pays for a checkpoint, for the rest of its task, and for a judge.
const { AsyncLocalStorage } = require('node:async_hooks');
const { defineEvaluation, judge, llm, openaiCompatible } = require('../dist');
const { PRICE, TRIALS } = require('./workload');

const { modelUrl, worker, concurrency, costBudget } = JSON.parse(process.env.SOAK_SETTINGS);

const asker = new AsyncLocalStorage();
const onBehalfOf = ({ id, trial }, { run }, work) => asker.run({ run, row: `${id}/${trial}`, worker }, work);

/** Tells the provider who asks, and when. That is added last, so the cache knows nothing of it. */
function modelFor(stage) {
  const model = openaiCompatible({ baseUrl: modelUrl, model: stage, price: PRICE });
  const stamp = () => ({ metadata: { ...asker.getStore(), begunAt: Date.now() } });
  return { ...model, generate: (request) => model.generate({ ...request, parameters: stamp() }) };
}

const plan = llm({ model: modelFor('plan') });
const answer = llm({ model: modelFor('answer') });
const right = judge('judge', { model: modelFor('judge'), rubric: 'It is right.' });

module.exports = defineEvaluation({
  key: 'soak',
  dataset: ({ questions }) =>
    Array.from({ length: questions }, (_, index) => ({ id: `q${index}`, input: `q${index}` })),
  task: (row, context) =>
    onBehalfOf(row, context.params, async () => {
      const input = await context.checkpoint('plan', () => plan(row, context));
      return answer({ ...row, input }, context);
    }),
  scorers: [new Proxy(right, { apply: (_, __, [args]) => onBehalfOf(args, args.params, () => right(args)) })],
  trials: TRIALS,
  concurrency,
  costBudget,
  retry: { initialInterval: 100 },
  maxOutage: '10m',
});
