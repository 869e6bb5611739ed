// Measures one window of a monitor with `sessions`, over a store of that many traces: `node bench/sessions.js 100000`.
// Each session has ten turns, and each trace repeats the turns before it. A second argument is `maxTraces`.
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setFlagsFromString } = require('node:v8');
const { runInNewContext } = require('node:vm');
const { Client } = require('@temporalio/client');
const { defineMonitor, scorer } = require('../dist');
const { createWorker, installRuntime } = require('../dist/worker/worker');
const { startDevServer } = require('../dist/temporal-server/dev-server');
const { Store } = require('../dist/store/store');

const TURNS = 10;
const [traces = 10_000, maxTraces = traces / TURNS] = process.argv.slice(2).map(Number);
const MINUTE = 60_000;

const message = (role, content) => ({ role, parts: [{ type: 'text', content }] });

function spansOf(session) {
  const history = [];
  return Array.from({ length: TURNS }, (_, turn) => {
    const startMs = session * 1000 + turn * MINUTE;
    history.push(message('user', `Question ${turn} of ${session}. ${'Why? '.repeat(10)}`));
    const input = JSON.stringify(history);
    history.push(message('assistant', `Answer ${turn}. ${'Because. '.repeat(10)}`));
    return {
      traceId: (session * TURNS + turn + 1).toString(16).padStart(32, '0'),
      spanId: '0000000000000001',
      name: 'chat',
      startMs,
      endMs: startMs + 250,
      attributes: {
        'session.id': `session-${session}`,
        'gen_ai.operation.name': 'chat',
        'gen_ai.input.messages': input,
        'gen_ai.output.messages': JSON.stringify(history.slice(-1)),
      },
    };
  });
}

async function fill(location) {
  const store = await Store.open('default', location);
  for (let first = 0; first < traces / TURNS; first += 100)
    await store.spans.save({ spans: Array.from({ length: 100 }, (_, offset) => spansOf(first + offset)).flat() });
  await store.close();
}

/** Collects garbage before each look, so that the peak is of what is held. The collections are left out of the time. */
async function measure(work) {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
  let [heap, seconds] = [0, -cpuSeconds()];
  const timer = setInterval(() => {
    seconds += cpuSeconds();
    collect();
    seconds -= cpuSeconds();
    heap = Math.max(heap, process.memoryUsage().heapUsed);
  }, 2000);
  const result = await work();
  clearInterval(timer);
  return { result, heap, seconds: seconds + cpuSeconds() };
}

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'evals-sessions-'));
  const store = join(folder, 'evals.db');
  await fill(store);
  const whole = scorer('whole', ({ trace }) => trace.messages.length === 2 * TURNS);
  const monitor = defineMonitor({ key: 'chats', every: '1d', sessions: { idle: '30m' }, maxTraces, scorers: [whole] });
  const server = await startDevServer({ namespace: 'default' });
  await Promise.all([server.ready(), installRuntime({ logLevel: 'ERROR' })]);
  const target = { namespace: 'default', connectionOptions: { address: server.address } };
  const options = { taskQueue: 'bench', definitions: [monitor], store, graceMs: 0 };
  const { worker, connection } = await createWorker(target, options);

  const args = [{ monitor: monitor.key, window: { from: new Date(0), to: new Date(traces * MINUTE) } }];
  const run = () =>
    new Client({ connection }).workflow.execute('runMonitor', { workflowId: 'window', taskQueue: 'bench', args });
  const { result, heap, seconds } = await worker.runUntil(measure(run));
  console.log(
    `${traces} traces: ${result.window.seen} sessions, ${result.rows.passed} of ${result.rows.total} scored whole, ` +
      `${seconds.toFixed(1)} s of CPU, ${Math.round(heap / 1e6)} MB of live heap`,
  );
  await connection.close();
  await server.stop();
  rmSync(folder, { recursive: true });
}

void main();
