import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { sql } from 'kysely';
import { defineEvaluation, exactMatch } from '../../src';
import { openDatabase } from '../../src/store/database';
import { answerTo, numberedRows, withDeployment } from '../support/deployment';
import { hasPgBouncer, startPgBouncer } from '../support/pgbouncer';
import { newPostgresDatabase, query } from '../support/postgres';
import { describeIf } from '../support/shared';

const POSTGRES = process.env.EVALS_TEST_POSTGRES_URL;
const ROWS = 12;

const nameOf = (url) => new URL(url).pathname.slice(1);
const open = async (url) => (await openDatabase(url)).destroy();
const disconnect = (url) =>
  query(POSTGRES, `select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = '${nameOf(url)}'`);

/** Runs an evaluation on a store, to which `mishap` happens while the third row is being paid for. */
async function runThrough(store, mishap) {
  const paid = [];
  const evaluation = defineEvaluation({
    key: 'qa',
    dataset: numberedRows(ROWS),
    async task({ input }) {
      if (paid.push(input) === 3) await mishap();
      return answerTo(input);
    },
    scorers: [exactMatch()],
    concurrency: 1,
  });
  const ending = await withDeployment(evaluation, ({ run }) => run('qa').catch((error) => error), { store });
  return { ending, calls: paid.length };
}

describeIf(POSTGRES, 'PostgreSQL is not installed')('PostgreSQL', () => {
  test('each schema of a database holds a store of its own', async () => {
    const url = await newPostgresDatabase();
    const inSchema = (name) => `${url}?options=-c%20search_path%3D${name}`;
    await open(url);
    await expect(open(inSchema('second'))).rejects.toThrow('Create the schema');

    await query(url, 'create schema second');
    await open(inSchema('second'));
    expect(await query(url, `select schemaname from pg_tables where tablename = 'runs' order by 1`)).toEqual([
      { schemaname: 'public' },
      { schemaname: 'second' },
    ]);
  });

  test('a connection whose query timed out is not used again', async () => {
    const url = await newPostgresDatabase();
    await open(url);
    const db = await openDatabase(`${url}?query_timeout=2000`);
    const backendOf = async (connection) => (await sql`select pg_backend_pid() as pid`.execute(connection)).rows[0].pid;
    let timedOut;
    const slow = db.transaction().execute(async (transaction) => {
      timedOut = await backendOf(transaction);
      await sql`select pg_sleep(30)`.execute(transaction);
    });
    await expect(slow).rejects.toThrow('timeout');
    expect(await backendOf(db)).not.toBe(timedOut);
    await db.destroy();
    await disconnect(url);
  });

  test('a run sits out a failover that leaves its connections read-only', async () => {
    const url = await newPostgresDatabase();
    // A connection keeps the setting that it began with, as one to a demoted primary stays there.
    const setReadOnly = (value) =>
      query(POSTGRES, `alter database ${nameOf(url)} set default_transaction_read_only = ${value}`);
    let promotion;
    const { ending, calls } = await runThrough(url, async () => {
      await setReadOnly(true);
      await disconnect(url);
      await open(url);
      promotion = new Promise((resolve) => setTimeout(resolve, 1000)).then(() => setReadOnly(false));
    });
    await promotion;
    expect(ending).toMatchObject({ passed: true, rows: { passed: ROWS } });
    expect(calls).toBe(ROWS);
  });

  test.each([
    ['database', (url) => query(POSTGRES, `drop database ${nameOf(url)} with (force)`)],
    ['schema', (url) => query(url, 'drop schema public cascade')],
  ])('a run fails at once when its %s is dropped', async (_, drop) => {
    const url = await newPostgresDatabase();
    const { ending, calls } = await runThrough(url, () => drop(url));
    expect(ending).toMatchObject({ type: 'StoreLost', message: expect.stringContaining(`${nameOf(url)} was dropped`) });
    expect(calls).toBe(3);
  });
});

describeIf(POSTGRES && hasPgBouncer, 'PgBouncer is not installed')('behind PgBouncer in transaction mode', () => {
  let pooler;
  beforeAll(async () => void (pooler = await startPgBouncer()));
  afterAll(() => pooler.stop());

  test('many can migrate and open a store together, and no lock is left', async () => {
    const url = await newPostgresDatabase();
    for (let round = 0; round < 2; round++) await Promise.all([1, 2, 3, 4, 5].map(() => open(pooler.before(url))));
    const locks = `select objid from pg_locks join pg_database on database = oid
      where locktype = 'advisory' and datname = current_database()`;
    expect(await query(url, locks)).toEqual([]);
  });

  test('a run sits out a time in which the pooler has no server', async () => {
    const url = await newPostgresDatabase();
    const admin = (command) => query(pooler.before(new URL('pgbouncer', url)), command);
    const allow = (value) => query(POSTGRES, `alter database ${nameOf(url)} allow_connections ${value}`);
    let recovery;
    const { ending, calls } = await runThrough(pooler.before(url), async () => {
      await admin("set query_wait_timeout = '0.3'");
      await admin("set server_login_retry = '0.3'");
      await allow(false);
      await disconnect(url);
      await expect(query(pooler.before(url), 'select 1')).rejects.toMatchObject({ code: '08P01' });
      recovery = new Promise((resolve) => setTimeout(resolve, 1500)).then(() => allow(true));
    });
    await recovery;
    expect(ending).toMatchObject({ passed: true, rows: { passed: ROWS } });
    expect(calls).toBe(ROWS);
  });

  test('a private authority and a refused option fail with the way out, which works', async () => {
    const url = pooler.before(await newPostgresDatabase());
    await expect(open(`${url}?sslmode=require`)).rejects.toThrow(/self.signed.*sslrootcert=FILE.*sslmode=no-verify/);
    await open(`${url}?sslmode=require&sslrootcert=${pooler.certificate}`);
    await open(`${url}?sslmode=no-verify`);
    await expect(open(`${url}?options=-c%20search_path%3Dsecond`)).rejects.toThrow('ALTER ROLE');
  });
});
