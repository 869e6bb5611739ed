import { chmodSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Makes the folder that all tests write in, and keeps the developer's own settings away from them. */
export default function makeFolder() {
  if (globalThis.testFolder) return;
  for (const name of Object.keys(process.env)) {
    if (/^(TEMPORAL_(?!CLI_PATH)|EVALS_(?!TEST_)|LD_)/.test(name)) delete process.env[name];
  }
  // Every Node process would parse these certificates as it starts, and no test leaves loopback.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const folder = mkdtempSync(join(tmpdir(), 'temporal-evals-test-'));
  chmodSync(folder, 0o755);
  process.env.TEMPORAL_CONFIG_FILE = join(folder, 'no-profiles.toml');
  globalThis.testFolder = process.env.EVALS_TEST_FOLDER = folder;
}
