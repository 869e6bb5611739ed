const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { command, measure } = require('./measure');

/** Measures a run with a function as the task. */
exports.measureLargeRun = (command, { cwd, env }, id = 'base', SEED = '1') =>
  measure(command('run', join(__dirname, 'large.eval.ts'), '--id', id), { cwd, env: { ...env, SEED } });

/** Makes two such runs, and measures the first and each command that reads them. */
exports.measureLarge = async function measureLarge({ cwd, env }) {
  const results = { run: await exports.measureLargeRun(command, { cwd, env }) };
  await exports.measureLargeRun(command, { cwd, env }, 'candidate', '2');

  const watchingBlocks = { ...env, NODE_OPTIONS: `--require ${JSON.stringify(join(__dirname, 'longest-block.js'))}` };
  results.show = await measure(command('show', 'base'), { cwd, env });
  results.compare = await measure(command('compare', 'base', 'candidate'), { cwd, env: watchingBlocks });
  results.compare.blockedSeconds = Number(readFileSync(join(cwd, 'longest-block'), 'utf8'));
  results.report = await measure(command('report', 'base', 'bundle'), { cwd, env });
  return results;
};
