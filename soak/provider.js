// A model server with books of its own. Each reply quotes its call's serial number, so any result can be traced to a call.
const { setTimeout: sleep } = require('node:timers/promises');
const { completion, RESET, startModelServer } = require('./support');
const { STAGES } = require('./workload');

const REFUSALS = {
  429: () => ({ status: 429, headers: { 'retry-after-ms': '50' } }),
  '5xx': (random) => ({ status: [500, 502, 503][Math.floor(random() * 3)] }),
};

const serialIn = (text) => Number(/call-(\d+)/.exec(text)?.[1] ?? -1);

async function startProvider({ random, latencyMs }) {
  /** The calls that were billed. A call's serial number is its position. */
  const ledger = [];
  const billedSoFar = new Map();
  let storms = [];

  function bill({ model: stage, metadata, messages }) {
    const account = `${metadata.run} ${metadata.row} ${STAGES[stage]}`;
    const earlier = billedSoFar.get(account) ?? 0;
    billedSoFar.set(account, earlier + 1);
    const call = {
      ...metadata,
      serial: ledger.length,
      stage,
      /** The call whose reply this one was asked about. */
      basis: serialIn(JSON.stringify(messages)),
      score: random() < 0.9 ? 1 : 0,
      inputTokens: 900 + Math.floor(random() * 200),
      // One bit for each call of an account, so that a sum tells which calls are in it.
      outputTokens: 2 ** earlier,
    };
    ledger.push(call);
    return call;
  }

  /** A storm begins with the first call that comes, so that none passes unnoticed while all workers wait. */
  function stormFor(now) {
    storms = storms.filter(({ to = now }) => to >= now);
    const storm = storms.find(({ share, hits }) => hits === 0 || random() < share);
    if (storm?.hits === 0) Object.assign(storm, { from: now, to: now + storm.durationMs });
    if (storm !== undefined) storm.hits++;
    return storm;
  }

  const server = await startModelServer(async ({ body }) => {
    // The server's own list of requests would fill the memory.
    server.calls.length = 0;
    const storm = stormFor(Date.now());
    if (storm?.kind in REFUSALS) return REFUSALS[storm.kind](random);

    const call = bill(body);
    await sleep(latencyMs * 2 * random());
    Object.assign(call, { answeredAt: Date.now(), dropped: storm !== undefined });
    if (call.dropped) return RESET;
    const name = `call-${call.serial}`;
    const text = call.stage === 'judge' ? JSON.stringify({ reasoning: name, score: call.score }) : name;
    const usage = { prompt_tokens: call.inputTokens, completion_tokens: call.outputTokens };
    return { status: 200, body: { ...completion(text), usage } };
  });

  return {
    url: server.url,
    ledger,
    close: server.close,
    /** Refuses a share of the calls for a while, or for `drop` bills them and cuts the line. It counts its `hits`. */
    storm(kind, share, durationMs) {
      storms.push({ kind, share, durationMs, hits: 0 });
      return storms.at(-1);
    },
  };
}

module.exports = { serialIn, startProvider };
