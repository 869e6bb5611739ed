import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { afterEach, expect, jest, test } from '@jest/globals';
import { startDevServer } from '../../src/temporal-server/dev-server';
import { freePort, LOOPBACK } from '../../src/temporal-server/ports';
import { tempFolder } from '../support/folders';

afterEach(() => jest.restoreAllMocks());

/** Listens for a moment, and gives the port. */
async function listen(port) {
  const server = createServer().listen(port, LOOPBACK);
  await once(server, 'listening');
  const taken = server.address().port;
  await once(server.close(), 'close');
  return taken;
}

test('a free port goes to nobody who asks for any port, and can be taken by its number', async () => {
  const chosen = [];
  for (let count = 0; count < 50; count++) chosen.push(await freePort());
  // Linux draws from about 7,000 ports, so by chance alone 14 of these would be among the chosen.
  const given = [];
  for (let count = 0; count < 2000; count++) given.push(await listen(0));

  expect(given.filter((port) => chosen.includes(port))).toEqual([]);
  expect(await listen(chosen[0])).toBe(chosen[0]);
});

test.each([
  ['echo on stdout; exit 1', 'stopped (exit code 1). on stdout'],
  ['echo on stderr >&2; exit 2', 'stopped (exit code 2). on stderr'],
  ['kill -9 $$', 'stopped (SIGKILL).'],
])('a server that ends by "%s" says how, with its last words', async (script, message) => {
  const program = join(tempFolder(), 'temporal');
  writeFileSync(program, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  jest.replaceProperty(process, 'env', { TEMPORAL_CLI_PATH: program });
  const server = await startDevServer({ namespace: 'default' });
  await expect(server.ready()).rejects.toThrow(message);
});
