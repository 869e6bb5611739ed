// Everything that a round runs on: PostgreSQL, a Temporal dev server, the provider and the workers, all on loopback.
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { Client, Connection } = require('@temporalio/client');
const { startDevServer } = require('../dist/temporal-server/dev-server');
const { freePort } = require('../dist/temporal-server/ports');
const { watchWrites } = require('./audit');
const { startProvider } = require('./provider');
const { startPostgres } = require('./support');
const { Worker } = require('./worker');

/** @param cleanup Takes whatever must be stopped afterwards. */
async function startCluster({ folder, random, workers: count, latencyMs, concurrency, costBudget }, cleanup) {
  const temporalOptions = { namespace: 'default', port: await freePort(), dbFile: join(folder, 'temporal.db') };
  let temporal = await startDevServer(temporalOptions);
  cleanup.add(() => temporal.stop());
  const postgres = await startPostgres();
  cleanup.add(() => postgres.stop());
  await watchWrites(postgres);
  const provider = await startProvider({ random, latencyMs });
  cleanup.add(() => provider.close());
  await temporal.ready();
  const connection = await Connection.connect({ address: temporal.address, connectTimeout: '1m' });
  cleanup.add(() => connection.close());

  const env = { TEMPORAL_ADDRESS: temporal.address, EVALS_DATABASE_URL: postgres.url };
  const settings = { modelUrl: provider.url, concurrency, costBudget };
  const workers = Array.from({ length: count }, (_, index) => new Worker(`w${index}`, { folder, env, settings }));
  cleanup.add(() => Promise.all(workers.map((worker) => worker.close())));

  return {
    client: new Client({ connection }),
    databaseUrl: postgres.url,
    provider,
    workers,
    /** What a worker's definition gets when it next starts. */
    settings,
    async crashDatabase(awayMs) {
      await postgres.stop();
      await sleep(awayMs);
      await postgres.start();
    },
    async crashTemporal(awayMs) {
      await temporal.stop();
      await sleep(awayMs);
      temporal = await startDevServer(temporalOptions);
      await temporal.ready();
    },
  };
}

module.exports = { startCluster };
