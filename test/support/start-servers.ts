import { startDevServer } from '../../src/temporal-server/dev-server';
import { freePort } from '../../src/temporal-server/ports';
import makeFolder from './make-folder';
import { startPgBouncer } from './pgbouncer';
import { hasPostgres, startPostgres } from './postgres';

/** Starts the servers that all end-to-end tests share. */
export default async function startServers() {
  // Jest promises no order between this and the set-up of the whole run.
  makeFolder();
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
  const bouncer = process.env.EVALS_TEST_PGBOUNCER ? await startPgBouncer() : undefined;
  if (bouncer) process.env.EVALS_TEST_POOLED_URL = bouncer.before(process.env.EVALS_TEST_POSTGRES_URL);
  globalThis.sharedServers = [temporal, postgres, bouncer];
}
