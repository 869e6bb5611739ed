/** What the workers run, as far as the checks need to know it. */
module.exports = {
  TRIALS: 2,
  /** A row's paid calls in their order, each with the account that it is charged to. */
  STAGES: { plan: 'task', answer: 'task', judge: 'judge' },
  /** Dollars for a million tokens. */
  PRICE: { input: 3, output: 15 },
  /** About what a call costs. */
  CALL_USD: 0.003,
};
