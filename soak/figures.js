const { isCounted, slotsOf, sum, totalOf } = require('./checks/books');

/** A round in numbers. All of them add up over rounds. */
function figuresOf(evidence) {
  const { runs, ledger, faults, seconds } = evidence;
  const slots = [...slotsOf(evidence).values()];
  const delivered = ({ calls }) => calls.filter(({ dropped }) => !dropped);
  const figures = {
    seconds,
    rows: sum(runs, ({ rows }) => rows.length),
    'calls billed': ledger.length,
    'calls reused': sum(runs, ({ summary }) => summary.calls.reused),
    'calls whose line the provider cut': ledger.filter(({ dropped }) => dropped).length,
    'other calls repeated': sum(slots, (slot) => Math.max(0, delivered(slot).length - 1)),
    'other calls not counted': sum(slots, (slot) => delivered(slot).filter((call) => !isCounted(slot, call)).length),
    'calls counted as unanswered': sum(runs, ({ summary }) => summary.calls.unanswered),
    'calls of reruns': sum(slots, ({ run, calls }) => (run.reuses === undefined ? 0 : calls.length)),
    'dollars billed': totalOf(ledger).usd,
    'dollars reported': sum(runs, ({ summary }) => summary.cost.usd ?? 0),
    'retries for errors': sum(runs, ({ starts, halt }) => starts - (halt === undefined ? 1 : 2)),
    'requests hit by storms': sum(faults, ({ hits = 0 }) => hits),
  };
  for (const kind of faults.map((fault) => fault.kind).sort())
    figures[`faults: ${kind}`] = (figures[`faults: ${kind}`] ?? 0) + 1;
  return figures;
}

module.exports = { figuresOf };
