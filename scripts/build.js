// Compiles src/ into dist/, and bundles the pages' scripts and the workflows so that no command has to.
const { execFileSync } = require('node:child_process');
const { chmodSync, rmSync } = require('node:fs');
const { resolve } = require('node:path');

const root = resolve(__dirname, '..');

async function build() {
  rmSync(resolve(root, 'dist'), { recursive: true, force: true });
  for (const project of ['.', 'src/browser']) {
    const args = [require.resolve('typescript/bin/tsc'), '--project', project];
    execFileSync(process.execPath, args, { cwd: root, stdio: ['ignore', 2, 2] });
  }
  require('./build-browser');
  chmodSync(resolve(root, 'dist/cli/main.js'), 0o755);

  const { shippedBundlePath, writeWorkflowBundle } = require('../dist/worker/workflow-bundle');
  await writeWorkflowBundle(shippedBundlePath());
}

build().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
