// Installs dependencies and builds, each only when it is out of date. It prints to stderr alone.
const { execSync } = require('node:child_process');
const { readdirSync, statSync } = require('node:fs');
const { resolve } = require('node:path');

process.chdir(resolve(__dirname, '..'));

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) =>
  (changedAt(folder) ? readdirSync(folder, { recursive: true }) : []).map((name) => `${folder}/${name}`);
const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
  console.error('Installing dependencies.');
  run('npm ci --include=dev --no-audit --no-fund --loglevel=error');
}

const builtAt = changedAt(filesIn('dist').find((file) => file.includes('workflow-bundle')) ?? 'none');
if (filesIn('src').some((file) => changedAt(file) > builtAt)) {
  console.error('Building.');
  run('node scripts/build.js');
}
