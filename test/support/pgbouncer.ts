import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { freePort } from '../../src/temporal-server/ports';
import { serverHome } from './postgres';
import { waitFor } from './wait';

const program = [...process.env.PATH.split(delimiter), '/usr/sbin']
  .map((folder) => join(folder, 'pgbouncer'))
  .find((file) => existsSync(file));

export const hasPgBouncer = program !== undefined;

/** PgBouncer in transaction mode, before the shared cluster. It also takes TLS, with a certificate that it signed itself. */
export async function startPgBouncer() {
  const { folder, user } = serverHome();
  const cluster = new URL(process.env.EVALS_TEST_POSTGRES_URL);
  const port = await freePort();
  const request = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout key.pem -out certificate.pem';
  const names = '-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1';
  execFileSync('openssl', `${request} ${names}`.split(' '), { cwd: folder, stdio: 'pipe' });
  chmodSync(join(folder, 'key.pem'), 0o644);
  writeFileSync(join(folder, 'users.txt'), `"${cluster.username}" "${cluster.password}"\n`);
  writeFileSync(
    join(folder, 'pgbouncer.ini'),
    `[databases]
* = host=${cluster.hostname} port=${cluster.port || 5432}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
admin_users = ${cluster.username}
pool_mode = transaction
default_pool_size = 3
; Each transaction goes to another connection, so whatever relies on a session fails every time.
server_round_robin = 1
client_tls_sslmode = allow
client_tls_key_file = key.pem
client_tls_cert_file = certificate.pem
`,
  );

  const server = spawn(program, ['pgbouncer.ini'], { cwd: folder, ...user, stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  server.stderr.on('data', (text) => (log += text));
  await waitFor(() => {
    if (server.exitCode !== null) throw new Error(`PgBouncer did not start:\n${log}`);
    return log.includes('process up');
  });
  return {
    certificate: join(folder, 'certificate.pem'),
    /** The URL by which PgBouncer reaches the same database. */
    before: (url) => Object.assign(new URL(url), { hostname: '127.0.0.1', port }).href,
    async stop() {
      server.kill('SIGKILL');
      await once(server, 'close');
    },
  };
}
