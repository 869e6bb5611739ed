import { execFile, execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { Client } from 'pg';
import { freePort } from '../../src/temporal-server/ports';
import { tempFolder } from './folders';

const DEBIAN = '/usr/lib/postgresql';
const bin = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')));

export const hasPostgres = bin !== undefined;

/** A folder for a server, and the user to run it as: PostgreSQL and PgBouncer refuse to run as root. */
export function serverHome() {
  const folder = tempFolder();
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  const user = process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
  return { folder, user };
}

/** Runs SQL on a connection of its own, and gives the rows. */
export async function query(url, text) {
  const client = new Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** Makes an empty database in the shared cluster, and gives its URL. */
export async function newPostgresDatabase() {
  const name = `evals_${randomUUID().replaceAll('-', '')}`;
  await query(process.env.EVALS_TEST_POSTGRES_URL, `create database ${name}`);
  return Object.assign(new URL(process.env.EVALS_TEST_POSTGRES_URL), { pathname: name }).href;
}

/** With `EVALS_TEST_PGBOUNCER=1`, a new database behind PgBouncer, for a test that would otherwise use SQLite. */
export function pooledDatabase() {
  const { EVALS_TEST_POOLED_URL: pooled, EVALS_TEST_POSTGRES_URL: direct } = process.env;
  if (pooled === undefined) return undefined;
  const name = `evals_${randomUUID().replaceAll('-', '')}`;
  execFileSync('psql', [direct, '-c', `create database ${name}`]);
  return Object.assign(new URL(pooled), { pathname: name }).href;
}

/** A cluster of the test's own, on loopback. */
export async function startPostgres() {
  const { folder, user } = serverHome();
  const run = (program, ...args) =>
    promisify(execFile)(join(bin, program), ['-D', 'data', ...args], { cwd: folder, ...user });

  const port = await freePort();
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off`;
  const start = () => run('pg_ctl', '-w', '-l', 'log', '-o', settings, 'start');
  await run('initdb', '-U', 'evals', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync');
  await start();
  return {
    url: `postgres://evals@127.0.0.1:${port}/postgres`,
    start,
    /** As a crash would. */
    stop: () => run('pg_ctl', '-w', '-m', 'immediate', 'stop'),
  };
}
