// What must hold after a round. Each check yields a line for each breach that it finds.
const { CALL_USD, STAGES, TRIALS } = require('../workload');
const { isCounted, slotsOf, sum, totalOf } = require('./books');
const { excuser, INTERRUPTIONS } = require('./in-flight');

/** A late reply may fill a slot just as the row's new holder begins its own call. */
const STALE_MS = 1000;

const stages = Object.keys(STAGES);
const differ = (a, b) => Object.keys(a).some((name) => !(Math.abs(a[name] - b[name]) < 1e-6));
const mismatch = (what, found, due) => `${what} has ${JSON.stringify(found)}, and not ${JSON.stringify(due)}`;

const CHECKS = {
  *'every row is accounted for'({ runs, ledger }) {
    for (const { id, questions, rows, summary } of runs) {
      const total = questions * TRIALS;
      const passed = sum(rows, ({ writes }) => ledger[writes.judge[0]?.serial]?.score ?? 0);
      const due = { total, passed, failed: total - passed, error: 0, pending: 0 };
      if (differ(due, summary.rows)) yield mismatch(id, summary.rows, due);
      if (new Set(rows.map(({ name }) => name)).size !== total) yield `${id} does not hold ${total} distinct rows`;
      if (summary.status !== 'completed') yield `${id} ended as ${summary.status}: ${summary.failure?.message}`;
    }
  },

  *'a slot has one result, which never changes'(_, slots) {
    for (const { name, writes } of slots.values()) {
      const results = new Set(writes.map(({ state, serial }) => `${state} by call ${serial}`));
      if (results.size !== 1) yield `${name} has held ${results.size} results: ${[...results].join(', ')}`;
    }
  },

  *'a result is the reply to its own row, and builds on the stored one before it'({ ledger }, slots) {
    for (const { name, run, row, stage, writes } of slots.values()) {
      const call = ledger[writes[0]?.serial];
      const basis = row.writes[stages[stages.indexOf(stage) - 1]]?.[0]?.serial ?? -1;
      const isOwn = [run.id, run.reuses].includes(call?.run) && call?.row === row.name && call.stage === stage;
      if (!isOwn || call.dropped || call.basis !== basis) yield `${name} holds ${JSON.stringify(call)}`;
    }
  },

  *'only calls in flight are repeated'(evidence, slots) {
    const wasInFlight = excuser(evidence);
    for (const { name, calls } of slots.values()) {
      let unexcused = calls.filter(({ dropped }) => !dropped).length;
      for (const call of calls) if (unexcused > 1 && !call.dropped && wasInFlight(call)) unexcused--;
      if (unexcused > 1) yield `${name} was paid for by calls ${calls.map(({ serial }) => serial).join(', ')}`;
    }
  },

  *'no call begins for finished work'(_, slots) {
    for (const { name, writes, calls } of slots.values()) {
      for (const { serial, begunAt } of calls) {
        const lateMs = Math.round(begunAt - writes[0]?.at);
        if (lateMs > STALE_MS) yield `call ${serial} began ${lateMs} ms after ${name} was committed`;
      }
    }
  },

  *'a rerun pays for nothing that the cache holds'(_, slots) {
    for (const { name, run, row, calls } of slots.values()) {
      if (run.reuses === undefined || calls.length === 0) continue;
      // Of two replies to one request, the cache may keep the one that lost. What follows from that is a new request.
      const hadRivals = stages.some((stage) => slots.get(`${run.reuses} ${row.name} ${stage}`).calls.length > 1);
      if (!hadRivals) yield `${name} was paid for again`;
    }
  },

  *'tokens and dollars add up'(evidence, slots) {
    const wasInFlight = excuser(evidence);
    for (const { id, rows, summary } of evidence.runs) {
      const counted = [];
      for (const row of rows) {
        const accounts = { task: [], judge: [] };
        for (const slot of stages.map((stage) => slots.get(`${id} ${row.name} ${stage}`))) {
          for (const call of slot.calls) {
            if (isCounted(slot, call)) accounts[STAGES[slot.stage]].push(call);
            else if (!wasInFlight(call)) yield `call ${call.serial} for ${slot.name} was billed and is not counted`;
          }
        }
        for (const [account, calls] of Object.entries(accounts)) {
          const spent = row.spent[account] ?? totalOf([]);
          if (differ(totalOf(calls), spent)) yield mismatch(`${id} ${row.name} ${account}`, spent, totalOf(calls));
          counted.push(...calls);
        }
      }
      const reported = { calls: summary.calls.made, ...summary.usage, usd: summary.cost.usd ?? 0 };
      if (differ(totalOf(counted), reported)) yield mismatch(`the summary of ${id}`, reported, totalOf(counted));
    }
  },

  *'a billed call that has no cost is counted as unanswered'({ runs, ledger, faults, concurrency }) {
    // Each row that a fault takes from its worker counts as one, also if it was between two calls.
    const lostRows = concurrency * faults.filter(({ kind }) => INTERRUPTIONS.includes(kind)).length;
    for (const { id, summary } of runs) {
      const { made, unanswered } = summary.calls;
      const lacking = ledger.filter(({ run }) => run === id).length - made;
      if (!(unanswered >= lacking && unanswered <= lacking + lostRows))
        yield `${id} lacks ${lacking} billed calls, and counts ${unanswered} as unanswered`;
    }
  },

  *'a run halts at its budget'({ runs, ledger, faults, concurrency }) {
    for (const { id, halt } of runs.filter((run) => run.halt !== undefined)) {
      const { failure } = halt.summary;
      if (!failure?.message.includes('costBudget')) yield `${id} did not halt at its budget: ${failure?.message}`;
      const billed = ledger.filter((call) => call.run === id && call.begunAt < halt.at);
      const { usd } = totalOf(billed);
      const struck = faults.filter(({ kind, from }) => INTERRUPTIONS.includes(kind) && from < halt.at).length;
      // The rows in progress finish, and a fault may hide the calls in flight from the budget for a while.
      const over = concurrency * CALL_USD * (stages.length + struck) * 1.1;
      // The budget charges the mean for an unanswered call, also if that was not billed.
      const { made, unanswered } = halt.summary.calls;
      const under = CALL_USD * (Math.max(0, made + unanswered - billed.length) * 1.1 + unanswered * 0.1);
      if (usd > halt.costBudget + over || usd < halt.costBudget - under)
        yield `${id} was billed $${usd} under a budget of $${halt.costBudget}`;
    }
  },

  *'no worker ends by itself'({ crashes }) {
    for (const { worker, at } of crashes) yield `${worker} ended at ${at}`;
  },
};

/** Gives the breaches by the name of their check. */
function check(evidence) {
  const slots = slotsOf(evidence);
  return Object.fromEntries(Object.entries(CHECKS).map(([name, find]) => [name, [...find(evidence, slots)]]));
}

module.exports = { check };
