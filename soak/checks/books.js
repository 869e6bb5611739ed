const { PRICE, STAGES } = require('../workload');

const sum = (items, figureOf) => items.reduce((total, item) => total + figureOf(item), 0);

/** What these calls come to, in the form of a row's account. */
const totalOf = (calls) => ({
  calls: calls.length,
  inputTokens: sum(calls, (call) => call.inputTokens),
  outputTokens: sum(calls, (call) => call.outputTokens),
  usd: sum(calls, (call) => call.inputTokens * PRICE.input + call.outputTokens * PRICE.output) / 1e6,
});

/** Sets the provider's ledger beside the store: each slot of each row, with its writes and the calls billed for it. */
function slotsOf({ runs, ledger }) {
  const slots = new Map();
  for (const run of runs) {
    for (const row of run.rows) {
      for (const stage of Object.keys(STAGES)) {
        const name = `${run.id} ${row.name} ${stage}`;
        slots.set(name, { name, run, row, stage, writes: row.writes[stage], calls: [] });
      }
    }
  }
  for (const call of ledger) slots.get(`${call.run} ${call.row} ${call.stage}`)?.calls.push(call);
  return slots;
}

/** Whether the store has this call's tokens, as the call's own bit in its account's output tokens tells. */
const isCounted = ({ row, stage }, call) =>
  Math.floor((row.spent[STAGES[stage]]?.outputTokens ?? 0) / call.outputTokens) % 2 === 1;

module.exports = { isCounted, slotsOf, sum, totalOf };
