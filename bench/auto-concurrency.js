// How well the default concurrency finds a provider's level: one that refuses calls past a limit, and one that queues them.
const { once } = require('node:events');
const { createServer } = require('node:http');
const { join } = require('node:path');
const { json } = require('node:stream/consumers');
const { setTimeout: sleep } = require('node:timers/promises');
const { command, measure } = require('./measure');

const HOSTED = { slots: 60, callMs: 1000, refuses: true };
const LOCAL = { slots: 4, callMs: 200, refuses: false };
const LOCAL_ROWS = 400;

async function startProvider({ slots, callMs, refuses }) {
  const calls = { refused: 0, latencies: [] };
  const freeAt = Array(slots).fill(0);
  const server = createServer(async (request, response) => {
    const { messages } = await json(request);
    const now = performance.now();
    const earliest = Math.min(...freeAt);
    if (refuses && earliest > now) {
      calls.refused++;
      return response.writeHead(429).end();
    }
    const endsAt = Math.max(now, earliest) + callMs;
    freeAt[freeAt.indexOf(earliest)] = endsAt;
    calls.latencies.push(endsAt - now);
    await sleep(endsAt - now);
    const message = { role: 'assistant', content: messages.at(-1).content.replace('q', 'a') };
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason: 'stop' }] }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { server, calls, url: `http://127.0.0.1:${server.address().port}/v1` };
}

exports.measureAuto = async function measureAuto(hostedRows, inNewFolder) {
  async function against(provider, rows) {
    const { server, calls, url } = await startProvider(provider);
    const result = await inNewFolder(rows, { MODEL_URL: url, AUTO: '1' }, (options) =>
      measure(command('run', join(__dirname, 'bench.eval.ts')), options),
    ).finally(() => server.close());
    const { refused, latencies } = calls;
    return {
      ...result,
      overLimit: result.seconds / ((rows * provider.callMs) / provider.slots / 1000),
      refusedShare: refused / (refused + latencies.length),
      overLoneCall: latencies.sort((a, b) => a - b)[latencies.length >> 1] / provider.callMs,
    };
  }
  return { '60 at once': await against(HOSTED, hostedRows), '4 slots': await against(LOCAL, LOCAL_ROWS) };
};
