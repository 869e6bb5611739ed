// The soak of docs/reliability.md, as in `npm run soak -- --seed 7 --rounds 1`.
const { mkdirSync, rmSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { Command } = require('commander');
const { Cleanup } = require('../dist/runtime/cleanup');
const { check } = require('./checks');
const { figuresOf } = require('./figures');
const { playRound } = require('./round');
const { hasPostgres, makeFolder } = require('./support');

const BREACHES_SHOWN = 5;

const command = new Command('npm run soak --')
  .option('--seed <number>', "the first round's seed; each round takes the next", Number, 1)
  .option('--rounds <count>', 'rounds, each on servers of its own', Number, 8)
  .option('--rows <count>', 'rows in a round, trials counted, before its rerun', Number, 24_000)
  .option('--workers <count>', 'worker commands', Number, 3)
  .option('--concurrency <count>', 'of each run', Number, 64)
  .option('--latency-ms <ms>', "the model's mean time to answer", Number, 50)
  .option('--storms <count>', "the provider's faults in a round", Number, 120)
  .option('--upsets <count>', 'all other faults in a round', Number, 18);
