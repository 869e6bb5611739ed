import { mkdtempSync, chmodSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startDevServer } from '../../src/server/dev-server';
import { freePort } from '../../src/server/ports';
import { hasPostgres, startPostgres } from './postgres';

/** Starts the servers that all test files share, and keeps the developer's own settings away from them. */
export default async function setUp() {
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_(?!CLI_PATH)|EVALS_(?!TEST_)|LD_)/.test(name)) delete process.env[name];
  }
  const folder = mkdtempSync(join(tmpdir(), 'temporal-evals-test-'));
  chmodSync(folder, 0o755);
  process.env.EVALS_TEST_FOLDER = folder;
  process.env.TEMPORAL_CONFIG_FILE = join(folder, 'no-profiles.toml');

  const uiPort = await freePort();
  const [temporal, postgres] = await Promise.all([
    startDevServer({
      namespace: 'other',
      uiPort,
      dynamicConfig: { 'frontend.enableServerVersionCheck': false },
    }),
    hasPostgres && !process.env.EVALS_TEST_POSTGRES_URL ? startPostgres() : undefined,
  ]);
  await temporal.ready();
  process.env.EVALS_TEST_TEMPORAL_ADDRESS = temporal.address;
  process.env.EVALS_TEST_TEMPORAL_UI = `http://127.0.0.1:${uiPort}`;
  if (postgres) process.env.EVALS_TEST_POSTGRES_URL = postgres.url;
  globalThis.sharedServers = [temporal, postgres];
}
