// The soak of docs/reliability.md, as in `npm run soak -- --seed 7 --rounds 1`.
const { mkdirSync, rmSync, writeFileSync } = require('node:fs');
const { availableParallelism } = require('node:os');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { Command } = require('commander');
const { Cleanup } = require('../dist/client/cleanup');
const { check } = require('./checks');
const { figuresOf } = require('./figures');
const { playRound } = require('./round');
const { hasPostgres, makeFolder } = require('./support');

const BREACHES_SHOWN = 5;

const command = new Command('npm run soak --')
  .option('--seed <number>', "the first round's seed; each round takes the next", Number, 1)
  .option('--rounds <count>', 'rounds, each on servers of its own', Number, 8)
  .option(
    '--at-once <count>',
    'rounds that run side by side, since a round mostly waits',
    Number,
    availableParallelism() + 1,
  )
  .option('--rows <count>', 'rows in a round, trials counted, before its rerun', Number, 24_000)
  .option('--workers <count>', 'worker commands', Number, 3)
  .option('--concurrency <count>', 'of each run', Number, 16)
  .option('--latency-ms <ms>', "the model's mean time to answer", Number, 10)
  .option('--storms <count>', "the provider's faults in a round", Number, 120)
  .option('--upsets <count>', 'all other faults in a round', Number, 18)
  .option('--minutes <count>', 'after which a round fails as stuck', Number, 45)
  .option('--keep', 'keep the evidence also when all checks hold')
  .parse();
const options = command.opts();

const interrupted = new Promise((_, reject) => {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.on(signal, () => reject(new Error(`Stopped by ${signal}.`)));
});

async function failAfter(minutes) {
  await sleep(minutes * 60_000, undefined, { ref: false });
  throw new Error(`The round did not end within ${minutes} minutes.`);
}

function print(title, figures) {
  console.log(title);
  for (const [name, figure] of Object.entries(figures)) console.log(`  ${name.padEnd(36)}${Number(figure.toFixed(2))}`);
}

/** Prints a round's figures and checks. Gives its figures, and whether every check held. */
async function soakRound(home, seed) {
  const folder = join(home, `seed-${seed}`);
  mkdirSync(folder);
  const evidence = await Cleanup.after((cleanup) =>
    Promise.race([playRound({ ...options, seed, folder }, cleanup), failAfter(options.minutes), interrupted]),
  );
  writeFileSync(join(folder, 'evidence.json'), JSON.stringify(evidence));

  const figures = figuresOf(evidence);
  print(`Seed ${seed}`, figures);
  const checks = Object.entries(check(evidence));
  for (const [name, breaches] of checks) {
    console.log(breaches.length === 0 ? `  held: ${name}` : `  BROKEN (${breaches.length}): ${name}`);
    for (const breach of breaches.slice(0, BREACHES_SHOWN)) console.log(`    ${breach}`);
  }
  return { figures, held: checks.every(([, breaches]) => breaches.length === 0) };
}

/** Gives whether every check held in every round. */
async function soak(home) {
  const startedAt = Date.now();
  const seeds = Array.from({ length: options.rounds }, (_, round) => options.seed + round);
  interrupted.catch(() => seeds.splice(0));
  const totals = {};
  let allHeld = true;
  async function playInTurn() {
    for (let seed; (seed = seeds.shift()) !== undefined;) {
      const { figures = {}, held = false } = await soakRound(home, seed).catch((error) => {
        console.error(`Seed ${seed} BROKE OFF:`, error);
        return {};
      });
      for (const [name, figure] of Object.entries(figures)) totals[name] = (totals[name] ?? 0) + figure;
      allHeld &&= held;
    }
  }
  await Promise.all(Array.from({ length: options.atOnce }, playInTurn));
  if (options.rounds > 1) print('All rounds', { ...totals, seconds: (Date.now() - startedAt) / 1000 });
  return allHeld;
}

async function main() {
  const wrong = Object.keys(options).find((name) => !(options[name] > 0));
  if (wrong !== undefined) command.error(`error: ${wrong} must be a number above 0.`);
  if (!hasPostgres) command.error('error: the soak needs PostgreSQL, and initdb was not found.');
  makeFolder();
  const home = process.env.EVALS_TEST_FOLDER;
  const held = await soak(home);
  if (held && !options.keep) rmSync(home, { recursive: true });
  else console.log(`The evidence and the workers' logs are in ${home}`);
  process.exit(held ? 0 : 1);
}

void main();
