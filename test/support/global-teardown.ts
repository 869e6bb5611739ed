import { rmSync } from 'node:fs';

export default async function tearDown() {
  await Promise.all((globalThis.sharedServers ?? []).map((server) => server?.stop()));
  rmSync(process.env.EVALS_TEST_FOLDER, { recursive: true, force: true });
}
