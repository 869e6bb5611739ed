const { createRequire } = require('node:module');
const { ask, rows } = require('./ask');

const { Eval } = createRequire(`${process.env.BENCH_PEERS}/`)('braintrust');

const evaluation = {
  data: rows.map(({ input, expectedOutput }) => ({ input, expected: expectedOutput })),
  task: ask,
  scores: [({ output, expected }) => ({ name: 'exact', score: Number(output === expected) })],
  maxConcurrency: 32,
};
Eval('bench', evaluation, { noSendLogs: true }).then(({ summary }) =>
  process.exit(summary.scores.exact.score === 1 ? 0 : 1),
);
