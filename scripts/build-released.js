// Builds the last release for the upgrade tests, once, in the user's cache folder. Its SQLite driver needs a compiler.
const { execSync, spawnSync } = require('node:child_process');
const { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } = require('node:fs');
const { homedir } = require('node:os');
const { dirname, join, resolve } = require('node:path');

const COMMIT = 'f00b25c';
const root = resolve(__dirname, '..');
const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
// A compiled driver serves one version of Node's module interface.
const folder = join(cache, 'temporal-evals', `released-${COMMIT}-abi${process.versions.modules}`);

/** A shallow clone or a source archive lacks it. */
const hasCommit = () => spawnSync('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: root }).status === 0;

function build() {
  mkdirSync(dirname(folder), { recursive: true });
  const draft = mkdtempSync(`${folder}-draft-`);
  // Optimising SQLite takes minutes, and the tests store only a few rows.
  const env = { ...process.env, CFLAGS: '-O0', CXXFLAGS: '-O0', npm_config_build_from_source: 'true' };
  const run = (command, input) => execSync(command, { cwd: draft, env, input, stdio: ['pipe', 2, 2] });
  try {
    run('tar -x', execSync(`git archive ${COMMIT}`, { cwd: root, maxBuffer: Infinity }));
    run('npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error');
    run('npm rebuild better-sqlite3 --loglevel=error');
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
