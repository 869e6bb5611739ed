// Builds the last release for the upgrade tests and the benchmark, once, in the user's cache folder.
const { execSync, spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } = require('node:fs');
const { homedir } = require('node:os');
const { dirname, join, resolve } = require('node:path');

const COMMIT = '78b4e52';
const root = resolve(__dirname, '..');
const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
const folder = join(cache, 'temporal-evals', `released-${COMMIT}`);

/** A shallow clone or a source archive lacks it. */
const hasCommit = () => spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: root }).status === 0;

function build() {
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-draft-`);
  const run = (command, input) => execSync(command, { cwd: draft, input, stdio: ['pipe', 2, 2] });
  try {
    run('tar -x', execSync(`git archive ${COMMIT}`, { cwd: root, maxBuffer: Infinity }));
    run('npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error');
    run('node scripts/build.js');
    renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

module.exports = { COMMIT, folder, hasCommit };

if (require.main === module && !existsSync(folder)) {
  if (hasCommit()) build();
  else console.error(`SKIPPED the build of ${COMMIT}: this checkout does not have that commit.`);
}
