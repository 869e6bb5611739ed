// The benchmark of docs/performance.md. Arguments choose workloads by their row count, as in `npm run bench -- 5 640`.
const { execFileSync, spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const { existsSync, mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { networkInterfaces, tmpdir } = require('node:os');
const { join } = require('node:path');
const { temporalBinary } = require('../dist/temporal-server/temporal-binary');
const released = require('../scripts/build-released');
const { measureActions } = require('./actions');
const { measureAuto } = require('./auto-concurrency');
const { measureLarge, measureLargeRun } = require('./large');
const { command, measure, releasedCommand } = require('./measure');
const { measureOnWorker } = require('./on-worker');
const { printTargets } = require('./targets');
const { measureWatch } = require('./watch');

const { BENCH_PEERS: peers, BENCH_PEER_NODE: peerNode = process.execPath } = process.env;

const PROGRAMS = {
  'temporal-evals': (options) => measure(command('run', join(__dirname, 'bench.eval.ts')), options),
  'last release': (options) => measure(releasedCommand('run', join(__dirname, 'bench.eval.ts')), options),
  'on a worker': (options) => measureOnWorker(command, options),
  'last release on a worker': (options) => measureOnWorker(releasedCommand, options),
  watch: measureWatch,
  'bare loop': (options) => measure([process.execPath, join(__dirname, 'bare-loop.js')], options),
  Braintrust: (options) => measure([process.execPath, join(__dirname, 'braintrust.js')], options),
  promptfoo: measurePromptfoo,
};

const ifReleased = (...items) => (existsSync(released.folder) ? items : []);
const ifPeers = (...names) => (peers ? names : []);
const SIDE_BY_SIDE = [
  'temporal-evals',
  ...ifReleased('last release'),
  'bare loop',
  ...ifPeers('Braintrust', 'promptfoo'),
];

const WORKLOADS = [
  { rows: 5, delay: 0, repeats: 5, programs: SIDE_BY_SIDE },
  { rows: 30, delay: 0, repeats: 1, programs: ['watch'] },
  {
    rows: 640,
    delay: 500,
    repeats: 3,
    programs: [...SIDE_BY_SIDE, 'on a worker', ...ifReleased('last release on a worker')],
  },
  { rows: 10_000, delay: 0, repeats: 3, programs: SIDE_BY_SIDE },
  { rows: 100_000, delay: 0, repeats: 3, programs: ['temporal-evals', 'bare loop'] },
];

const BILLED = { rows: 300, delay: 8000, concurrency: 100 };
const AUTO_ROWS = 2400;

/** This workload takes long and 3 GB of disk, so it runs only when it is chosen. */
const MILLION = 1_000_000;

const newFolder = () => mkdtempSync(join(tmpdir(), 'temporal-evals-bench-'));
const rowsOf = (length) => Array.from({ length }, (_, index) => ({ input: `q${index}`, expectedOutput: `a${index}` }));

function writePromptfooConfig(folder, { rows, delay }, url) {
  const config = {
    prompts: ['{{input}}'],
    providers: [{ id: `openai:chat:${delay}`, config: { apiBaseUrl: url, apiKey: 'none' } }],
    defaultTest: { assert: [{ type: 'equals', value: '{{expectedOutput}}' }] },
    tests: rowsOf(rows).map((vars) => ({ vars })),
  };
  writeFileSync(join(folder, 'promptfoo.json'), JSON.stringify(config));
}

function measurePromptfoo({ cwd, env }, workload) {
  writePromptfooConfig(cwd, workload, env.MODEL_URL);
  const args = 'eval -c promptfoo.json -j 32 --no-cache --no-table --no-progress-bar'.split(' ');
  const quiet = { PROMPTFOO_DISABLE_TELEMETRY: '1', PROMPTFOO_DISABLE_UPDATE: '1' };
  return measure([peerNode, join(peers, 'node_modules/.bin/promptfoo'), ...args], { cwd, env: { ...env, ...quiet } });
}

/** Gives the work a new folder with so many rows, and an environment that has none of the user's settings. */
async function inNewFolder(rows, variables, work) {
  const cwd = newFolder();
  try {
    const lines = rowsOf(rows).map((row) => JSON.stringify(row));
    writeFileSync(join(cwd, 'rows.jsonl'), lines.join('\n'));
    const { PATH, HOME, TEMPORAL_CLI_PATH } = process.env;
    const env = { PATH, HOME, TEMPORAL_CLI_PATH, TEMPORAL_CONFIG_FILE: join(cwd, 'none'), ...variables };
    return await work({ cwd, env });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

async function runOnce(name, workload, variables) {
  const { rows, delay } = workload;
  const answered = async () => Number(await (await fetch(variables.MODEL_URL)).text());
  const before = await answered();
  const { otherCalls = 0, ...result } = await inNewFolder(rows, { ...variables, MODEL: String(delay) }, (options) =>
    PROGRAMS[name](options, workload),
  );
  const calls = (await answered()) - before - otherCalls;
  if (calls !== rows) throw new Error(`${name} made ${calls} calls for ${rows} rows`);
  return result;
}

/** Gives each program's median figures. */
async function runWorkload(workload, variables) {
  const runs = new Map(workload.programs.map((name) => [name, []]));
  // Taking turns spreads the machine's noise over all of them.
  for (let repeat = 0; repeat < workload.repeats; repeat++) {
    for (const [name, measured] of runs) measured.push(await runOnce(name, workload, variables));
  }
  const median = (measured, field) => measured.map((run) => run[field]).sort((a, b) => a - b)[measured.length >> 1];
  const medians = (measured) =>
    Object.fromEntries(Object.keys(measured[0]).map((field) => [field, median(measured, field)]));
  return Object.fromEntries([...runs].map(([name, measured]) => [name, medians(measured)]));
}

function printFigures(title, figures) {
  console.log(`\n${title}`);
  for (const [name, { seconds, nodeMb, serverMb, actions }] of Object.entries(figures)) {
    const node = nodeMb > 0 ? ` ${nodeMb.toFixed(0).padStart(5)} MB` : '';
    const server = serverMb > 0 ? ` + ${serverMb.toFixed(0)} MB server` : '';
    const billed = actions > 0 ? `, ${actions.toFixed(2)} Actions a row` : '';
    console.log(`  ${name.padEnd(24)} ${seconds.toFixed(2).padStart(7)} s${node}${server}${billed}`);
  }
}

async function main() {
  const chosen = process.argv.slice(2).map(Number);
  const counts = [...WORKLOADS.map(({ rows }) => rows), BILLED.rows, AUTO_ROWS, MILLION];
  const isChosen = (rows) => chosen.length === 0 || chosen.includes(rows);
  if (!chosen.every((rows) => counts.includes(rows))) throw new Error(`The workloads are ${counts.join(', ')}.`);

  const server = spawn(process.execPath, [join(__dirname, 'model-server.js')], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const promptfooHome = newFolder();
  try {
    const url = String((await once(server.stdout, 'data'))[0]).trim();
    const variables = { MODEL_URL: url, BENCH_PEERS: peers, PROMPTFOO_CONFIG_DIR: promptfooHome };
    // One run that does not count fills the caches, and lets promptfoo make its database.
    for (const name of SIDE_BY_SIDE) await runOnce(name, WORKLOADS[0], variables);

    const results = {};
    for (const workload of WORKLOADS.filter(({ rows }) => isChosen(rows))) {
      results[workload.rows] = await runWorkload(workload, variables);
      printFigures(`${workload.rows} rows of ${workload.delay} ms`, results[workload.rows]);
    }
    if (isChosen(BILLED.rows)) {
      const billed = (results.billed = { 'temporal-evals': await measureActions(command, BILLED) });
      for (const name of ifReleased('last release')) billed[name] = await measureActions(releasedCommand, BILLED);
      printFigures(`${BILLED.rows} rows of ${BILLED.delay} ms, on a server that counts Actions`, billed);
    }
    if (isChosen(AUTO_ROWS)) {
      results.auto = await measureAuto(AUTO_ROWS, inNewFolder);
      printFigures("With concurrency: 'auto'", results.auto);
    }
    for (const rows of chosen.includes(MILLION) ? [MILLION / 10, MILLION] : []) {
      const large = (results[`large ${rows}`] = await inNewFolder(rows, {}, measureLarge));
      for (const name of rows === MILLION ? ifReleased('last release') : [])
        large[name] = await inNewFolder(rows, {}, (options) => measureLargeRun(releasedCommand, options));
      printFigures(`${rows} rows with a function as the task`, large);
    }
    console.log();
    printTargets(results);
  } finally {
    server.kill();
    rmSync(promptfooHome, { recursive: true, force: true });
  }
}

/** promptfoo tries to send telemetry even when that is off, so the peers run only where there is no way out. */
async function isolated() {
  process.env.TEMPORAL_CLI_PATH = await temporalBinary();
  if (process.env.BENCH_ISOLATED) execFileSync('ip', ['link', 'set', 'lo', 'up']);
  if (!peers) console.log('BENCH_PEERS is not set, so Braintrust and promptfoo are left out.');
  if (!peers || Object.keys(networkInterfaces()).every((name) => name === 'lo')) return main();
  const args = [
    '--net',
    ...(process.getuid() === 0 ? [] : ['--map-root-user']),
    process.execPath,
    ...process.argv.slice(1),
  ];
  const { status, error } = spawnSync('unshare', args, {
    stdio: 'inherit',
    env: { ...process.env, BENCH_ISOLATED: '1' },
  });
  if (error) throw error;
  process.exitCode = status;
}

isolated().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
