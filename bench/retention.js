// Measures a store's size as a monitor runs for 60 days, with a real window for each day. The sweeps are called with
// that day's cut-offs, so that no time has to pass.
// Arguments: the days of `retention` and of `prune --older-than`, as in `node bench/retention.js 7 21`.
// It uses a new SQLite file, or the empty database of EVALS_DATABASE_URL.
const { randomBytes } = require('node:crypto');
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { Client } = require('@temporalio/client');
const { sql } = require('kysely');
const { defineMonitor, latency, scorer } = require('../dist');
const { createWorker, installRuntime } = require('../dist/worker/worker');
const { startDevServer } = require('../dist/temporal-server/dev-server');
const { prune } = require('../dist/store/deleting/prune');
const { eraseAgedTraces } = require('../dist/store/deleting/retention');
const { holdDatabase } = require('../dist/store/shared-database');
const { Store } = require('../dist/store/store');

const [retentionDays = Infinity, pruneDays = Infinity] = process.argv.slice(2).map(Number);
const [DAYS, TRACES_A_DAY, DAY] = [60, 250, 86_400_000];

const text = (length) => randomBytes(length / 2).toString('hex');
const message = (role, length) => JSON.stringify([{ role, parts: [{ type: 'text', content: text(length) }] }]);
const span = (startMs) => ({
  traceId: text(32),
  spanId: text(16),
  name: 'chat',
  startMs,
  endMs: startMs + 250,
  attributes: { 'gen_ai.input.messages': message('user', 1000), 'gen_ai.output.messages': message('assistant', 1000) },
});

const monitor = defineMonitor({
  key: 'live',
  every: '1d',
  maxTraces: TRACES_A_DAY,
  scorers: [scorer('judged', () => ({ score: 1, reason: text(200) })), latency()],
});

/** On PostgreSQL, a plain `vacuum` stands for the autovacuum that a day would bring. */
async function megabytes(db) {
  const isPostgres = process.env.EVALS_DATABASE_URL !== undefined;
  if (isPostgres) await sql`vacuum analyze`.execute(db);
  const size = isPostgres
    ? sql`select pg_database_size(current_database()) as bytes`
    : sql`select page_count * page_size as bytes from pragma_page_count(), pragma_page_size()`;
  return (await size.execute(db)).rows[0].bytes / 1e6;
}

async function liveThroughDays(client, db) {
  const store = new Store(db, 'default');
  const endedAt = [];
  for (let day = 1; day <= DAYS; day++) {
    const [from, to] = [(day - 1) * DAY, day * DAY];
    await store.spans.save({ spans: Array.from({ length: TRACES_A_DAY }, (_, offset) => span(from + offset)) });
    const args = [{ monitor: monitor.key, window: { from: new Date(from), to: new Date(to) } }];
    await client.workflow.execute('runMonitor', { workflowId: `day-${day}`, taskQueue: 'bench', args });
    endedAt[day] = Date.now();
    if (day > retentionDays) await eraseAgedTraces(store, monitor.key, to - retentionDays * DAY);
    const sweepMs = Date.now() - endedAt[day];
    if (day > pruneDays) await prune(store, { before: endedAt[day - pruneDays] + 1 });
    const size = await megabytes(db);
    if (day % 10 === 0) console.log(`day ${day}: ${size.toFixed(1)} MB, retention took ${sweepMs} ms`);
  }
}

async function main() {
  const folder = mkdtempSync(join(tmpdir(), 'evals-retention-'));
  const store = process.env.EVALS_DATABASE_URL ?? join(folder, 'evals.db');
  const server = await startDevServer({ namespace: 'default' });
  await Promise.all([server.ready(), installRuntime({ logLevel: 'ERROR' })]);
  const target = { namespace: 'default', connectionOptions: { address: server.address } };
  const { worker, connection } = await createWorker(target, {
    taskQueue: 'bench',
    definitions: [monitor],
    store,
    graceMs: 0,
  });
  const { db, release } = await holdDatabase(store);
  await worker.runUntil(liveThroughDays(new Client({ connection }), db));
  await Promise.all([release(), connection.close()]);
  await server.stop();
  rmSync(folder, { recursive: true });
}

void main();
