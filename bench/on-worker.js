const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { join } = require('node:path');
const { startDevServer } = require('../dist/temporal-server/dev-server');
const { measure } = require('./measure');

/** The rows of the run that comes first, so that the worker is one that has worked. */
const WARM_UP_ROWS = 1;

function startWorker(command, options) {
  const [program, ...args] = command('worker', join(__dirname, 'bench.eval.ts'));
  const worker = spawn(program, args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  const exit = once(worker, 'exit');
  let log = '';
  const serving = new Promise((resolve, reject) => {
    worker.stderr.on('data', (chunk) => (log += chunk).includes('Serving') && resolve());
    exit.then(() => reject(new Error(`The worker did not start:\n${log}`)), reject);
  });
  function stop() {
    worker.kill();
    return exit;
  }
  return { serving, stop };
}

/** Measures the whole of a `start --wait` whose server and worker are up already. */
exports.measureOnWorker = async function measureOnWorker(command, { cwd, env }) {
  const server = await startDevServer({ namespace: 'default' });
  const options = { cwd, env: { ...env, TEMPORAL_ADDRESS: server.address } };
  let worker;
  try {
    await server.ready();
    worker = startWorker(command, options);
    await worker.serving;
    await measure(command('start', 'bench', '--wait', '--limit', String(WARM_UP_ROWS)), options);
    return { ...(await measure(command('start', 'bench', '--wait'), options)), otherCalls: WARM_UP_ROWS };
  } finally {
    await worker?.stop();
    await server.stop();
  }
};
