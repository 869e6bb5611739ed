const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { appendFileSync, copyFileSync } = require('node:fs');
const { join } = require('node:path');
const { createInterface } = require('node:readline');
const { setTimeout: sleep } = require('node:timers/promises');
const { command } = require('./measure');

const SAVES = 5;
/** A user takes at least this long to read a result and make an edit. */
const EDIT_MS = 3000;

/** Edits a definition under `run --watch`, and gives the median time from a save to the summary of its run. */
exports.measureWatch = async function measureWatch({ cwd, env }) {
  const file = join(cwd, 'bench.eval.ts');
  copyFileSync(join(__dirname, 'bench.eval.ts'), file);
  const [program, ...args] = command('run', file, '--watch', '--json');
  const child = spawn(program, args, { cwd, env });
  const exit = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (chunk) => {
    log = (log + chunk).slice(-2000);
    // A watch outlives an error, and would keep the benchmark waiting.
    if (log.includes('error:')) child.kill();
  });
  const summaries = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function nextResult() {
    const { value = '{}' } = await summaries.next();
    if (!JSON.parse(value).passed) throw new Error(`A watched run did not pass:\n${value}\n${log}`);
  }

  try {
    await nextResult();
    const times = [];
    while (times.length < SAVES) {
      await sleep(EDIT_MS);
      const savedAt = performance.now();
      appendFileSync(file, `// Edit ${times.length}\n`);
      await nextResult();
      times.push((performance.now() - savedAt) / 1000);
    }
    return { seconds: times.sort((a, b) => a - b)[SAVES >> 1] };
  } finally {
    child.kill();
    await exit;
  }
};
