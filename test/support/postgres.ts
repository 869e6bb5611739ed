import { execFile, execFileSync } from 'node:child_process';
import { chownSync, existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../src/server/ports';
import { tempFolder } from './folders';

const DEBIAN = '/usr/lib/postgresql';
const bin = [
  ...process.env.PATH.split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')));

export const hasPostgres = bin !== undefined;

/** A cluster of the test's own, on loopback. */
export async function startPostgres() {
  const folder = tempFolder();
  // PostgreSQL refuses to run as root.
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  const user = process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : undefined;
  if (user) chownSync(folder, user.uid, user.gid);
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
