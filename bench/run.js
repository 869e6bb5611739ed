// The benchmark of docs/performance.md. Arguments choose workloads by their row count, as in `npm run bench -- 5 640`.
const { execFileSync, spawn, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const { mkdtempSync, rmSync, writeFileSync } = require('node:fs');
const { networkInterfaces, tmpdir } = require('node:os');
const { join } = require('node:path');
const { temporalBinary } = require('../dist/server/temporal-binary');
const { measure } = require('./measure');
const { measureWatch } = require('./watch');

const { BENCH_PEERS: peers, BENCH_PEER_NODE: peerNode = process.execPath } = process.env;

const WORKLOADS = [
  { rows: 5, delay: 0, repeats: 5 },
  { rows: 640, delay: 500, repeats: 3 },
  { rows: 10_000, delay: 0, repeats: 3 },
  { rows: 100_000, delay: 0, repeats: 3, only: ['temporal-evals', 'bare loop'] },
];

const WATCHED = { rows: 30, delay: 0, measure: measureWatch };

const COMMANDS = {
  'temporal-evals': [process.execPath, join(__dirname, '../dist/cli/main.js'), 'run', join(__dirname, 'bench.eval.ts')],
  'bare loop': [process.execPath, join(__dirname, 'bare-loop.js')],
  ...(peers && {
    Braintrust: [process.execPath, join(__dirname, 'braintrust.js')],
    promptfoo: [
      peerNode,
      join(peers, 'node_modules/.bin/promptfoo'),
      ...'eval -c promptfoo.json -j 32 --no-cache --no-table --no-progress-bar'.split(' '),
    ],
  }),
};

function writeInputs(folder, { rows, delay }, url) {
  const data = Array.from({ length: rows }, (_, index) => ({ input: `q${index}`, expectedOutput: `a${index}` }));
  writeFileSync(join(folder, 'rows.jsonl'), data.map((row) => JSON.stringify(row)).join('\n'));
  const promptfoo = {
    prompts: ['{{input}}'],
    providers: [{ id: `openai:chat:${delay}`, config: { apiBaseUrl: url, apiKey: 'none' } }],
    defaultTest: { assert: [{ type: 'equals', value: '{{expectedOutput}}' }] },
    tests: data.map((vars) => ({ vars })),
  };
  writeFileSync(join(folder, 'promptfoo.json'), JSON.stringify(promptfoo));
}

async function runOnce(name, workload, url, promptfooHome) {
  const cwd = mkdtempSync(join(tmpdir(), 'temporal-evals-bench-'));
  const answered = async () => Number(await (await fetch(url)).text());
  try {
    writeInputs(cwd, workload, url);
    const { PATH, HOME, TEMPORAL_CLI_PATH } = process.env;
    const quiet = {
      PROMPTFOO_DISABLE_TELEMETRY: '1',
      PROMPTFOO_DISABLE_UPDATE: '1',
      PROMPTFOO_CONFIG_DIR: promptfooHome,
    };
    const env = {
      PATH,
      HOME,
      TEMPORAL_CLI_PATH,
      BENCH_PEERS: peers,
      MODEL_URL: url,
      MODEL: String(workload.delay),
      TEMPORAL_CONFIG_FILE: join(cwd, 'none'),
      ...quiet,
    };
    const before = await answered();
    const result = await (workload.measure ?? measure)(COMMANDS[name], { cwd, env });
    const calls = (await answered()) - before;
    if (calls !== workload.rows) throw new Error(`${name} made ${calls} calls for ${workload.rows} rows`);
    return result;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

function printTargets(results) {
  const ours = (rows) => results[rows]?.['temporal-evals'];
  const total = (result) => result && result.nodeMb + result.serverMb;
  const targets = [
    ['5 rows, time over promptfoo', ours(5)?.seconds / results[5]?.promptfoo?.seconds, 1.1],
    ['640 rows, time over the bare loop', ours(640)?.seconds / results[640]?.['bare loop'].seconds, 1.25],
    ['10,000 rows, time over promptfoo', ours(10_000)?.seconds / results[10_000]?.promptfoo?.seconds, 0.1],
    ['10,000 rows, Node memory over promptfoo', ours(10_000)?.nodeMb / results[10_000]?.promptfoo?.nodeMb, 0.5],
    [
      '10,000 rows, memory with the server over promptfoo',
      total(ours(10_000)) / results[10_000]?.promptfoo?.nodeMb,
      0.5,
    ],
    [
      '30 cached rows under --watch, time over Braintrust for 5',
      results.watch?.seconds / results[5]?.Braintrust?.seconds,
      1,
    ],
    ['100,000 rows, time over 10,000', ours(100_000)?.seconds / ours(10_000)?.seconds, 10],
    ['100,000 rows, Node memory over 10,000', ours(100_000)?.nodeMb / ours(10_000)?.nodeMb, 1.3],
  ];
  for (const [title, ratio, bound] of targets.filter(([, ratio]) => !Number.isNaN(ratio))) {
    console.log(`${ratio <= bound ? 'met   ' : 'MISSED'} ${title}: ${ratio.toFixed(3)} (at most ${bound})`);
  }
}

async function main() {
  const chosen = process.argv.slice(2).map(Number);
  const server = spawn(process.execPath, [join(__dirname, 'model-server.js')], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const promptfooHome = mkdtempSync(join(tmpdir(), 'temporal-evals-bench-'));
  try {
    const url = String((await once(server.stdout, 'data'))[0]).trim();
    // One run that does not count fills the file cache, and lets promptfoo make its database.
    for (const name of Object.keys(COMMANDS)) await runOnce(name, WORKLOADS[0], url, promptfooHome);

    const results = {};
    for (const workload of WORKLOADS.filter(({ rows }) => chosen.length === 0 || chosen.includes(rows))) {
      const runs = Object.fromEntries((workload.only ?? Object.keys(COMMANDS)).map((name) => [name, []]));
      // Taking turns spreads the machine's noise over all of them.
      for (let repeat = 0; repeat < workload.repeats; repeat++) {
        for (const name of Object.keys(runs)) runs[name].push(await runOnce(name, workload, url, promptfooHome));
      }
      console.log(`\n${workload.rows} rows of ${workload.delay} ms, median of ${workload.repeats}`);
      results[workload.rows] = {};
      for (const [name, measured] of Object.entries(runs)) {
        const median = (field) => measured.map((run) => run[field]).sort((a, b) => a - b)[measured.length >> 1];
        const { seconds, nodeMb, serverMb } = (results[workload.rows][name] = {
          seconds: median('seconds'),
          nodeMb: median('nodeMb'),
          serverMb: median('serverMb'),
        });
        console.log(
          `  ${name.padEnd(15)} ${seconds.toFixed(2).padStart(7)} s ${nodeMb.toFixed(0).padStart(5)} MB${serverMb > 0 ? ` + ${serverMb.toFixed(0)} MB server` : ''}`,
        );
      }
    }
    if (chosen.length === 0 || chosen.includes(WATCHED.rows)) {
      results.watch = await runOnce('temporal-evals', WATCHED, url, promptfooHome);
      console.log(
        `\n${WATCHED.rows} cached rows under --watch, from save to result: ${results.watch.seconds.toFixed(2)} s`,
      );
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
