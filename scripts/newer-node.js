// Installs Node 24 from conda-forge and the packages that need it, once, in the user's cache folder.
// It prints the folder of that Node's programs.
const { execFileSync } = require('node:child_process');
const { createHash } = require('node:crypto');
const { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } = require('node:fs');
const { homedir } = require('node:os');
const { delimiter, join, resolve } = require('node:path');

const manifest = resolve(__dirname, '../test/support/newer-node');
const lockHash = createHash('sha256')
  .update(readFileSync(join(manifest, 'package-lock.json')))
  .digest('hex');
const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'temporal-evals');
const prefix = join(cache, 'node-24');
const bin = join(prefix, 'bin');
const node = join(bin, 'node');
const packages = join(cache, `node-24-packages-${lockHash.slice(0, 12)}`);

const run = (program, args, options) => execFileSync(program, args, { stdio: ['ignore', 2, 2], ...options });

function installNode() {
  const from = ['--override-channels', '-c', 'conda-forge'];
  run('micromamba', ['create', '--yes', '--quiet', '--prefix', prefix, ...from, 'nodejs=24']);
}

function installPackages() {
  const draft = mkdtempSync(`${packages}-draft-`);
  const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` };
  try {
    cpSync(manifest, draft, { recursive: true });
    run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: draft, env });
    renameSync(draft, packages);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

module.exports = { node, packages };

if (require.main === module) {
  mkdirSync(cache, { recursive: true });
  if (!existsSync(node)) installNode();
  if (!existsSync(packages)) installPackages();
  console.log(bin);
}
