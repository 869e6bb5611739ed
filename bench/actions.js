// Counts the Actions that Temporal Cloud would bill for a run, by the dev server's `action` metric.
// Arguments: rows, each row's milliseconds and concurrency, as in `node bench/actions.js 300 8000 100`.
const { spawn } = require('node:child_process');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { freePort, isListening } = require('../dist/temporal-server/ports');
const { temporalBinary } = require('../dist/temporal-server/temporal-binary');
const { command, measure } = require('./measure');

const definitionOf = ({ rows, delay, concurrency }) => `
import { setTimeout as sleep } from 'node:timers/promises';
import { defineEvaluation } from 'temporal-evals';

export default defineEvaluation({
  key: 'actions',
  dataset: Array.from({ length: ${rows} }, (_, input) => ({ input })),
  task: () => sleep(${delay}, 'done'),
  concurrency: ${concurrency},
});`;

async function readActions(metricsPort) {
  const metrics = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
  const byType = new Map();
  for (const [, labels, count] of metrics.matchAll(/^action\{(.*)\} (\S+)$/gm)) {
    if (!labels.includes('namespace="default"')) continue;
    const [, type] = /action_type="([^"]*)"/.exec(labels);
    byType.set(type, (byType.get(type) ?? 0) + Number(count));
  }
  if (byType.size === 0) throw new Error('The server reported no action.');
  return byType;
}

/** Adds to what `run({ cwd, env })` gives the Actions that it took, in all and by type. */
async function countActions(run, serverFlags = []) {
  const [port, metricsPort] = [await freePort(), await freePort()];
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', port, '--metrics-port', metricsPort, ...serverFlags];
  const server = spawn(await temporalBinary(), ['server', 'start-dev', ...flags], { stdio: 'ignore' });
  const cwd = mkdtempSync(join(tmpdir(), 'temporal-evals-bench-'));
  try {
    while (!(await isListening(port))) {
      if (server.exitCode !== null) throw new Error('The dev server did not start.');
      await sleep(100);
    }
    // With an address, the command takes the server for one that bills.
    const env = { TEMPORAL_ADDRESS: `127.0.0.1:${port}`, TEMPORAL_CONFIG_FILE: join(cwd, 'none') };
    const measured = await run({ cwd, env });
    // The server publishes its counters each second.
    await sleep(2000);

    const byType = await readActions(metricsPort);
    const total = [...byType.values()].reduce((sum, count) => sum + count);
    return { ...measured, total, byType };
  } finally {
    server.kill('SIGKILL');
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** Gives the run's time, its Actions for each row, and their counts by type. */
async function measureActions(command, workload) {
  const { seconds, total, byType } = await countActions((options) => {
    writeFileSync(join(options.cwd, 'actions.eval.ts'), definitionOf(workload));
    return measure(command('run', 'actions.eval.ts'), options);
  });
  return { seconds, actions: total / workload.rows, byType };
}

async function main() {
  const [rows = 300, delay = 8000, concurrency = 100] = process.argv.slice(2).map(Number);
  const { actions, byType } = await measureActions(command, { rows, delay, concurrency });
  console.log(`${rows} rows of ${delay} ms, ${concurrency} at a time: ${actions.toFixed(2)} Actions a row`);
  for (const [type, count] of byType) console.log(`  ${String(count).padStart(6)} ${type}`);
}

module.exports = { countActions, measureActions };

if (require.main === module) {
  main().catch((error) => {
    console.error(error.message);
    process.exitCode = 1;
  });
}
