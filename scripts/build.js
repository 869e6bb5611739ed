// Compiles src/ into dist/, and bundles the workflows so that no command has to.
const { execFileSync } = require('node:child_process');
const { chmodSync, rmSync } = require('node:fs');
const { resolve } = require('node:path');

const root = resolve(__dirname, '..');

async function build() {
  rmSync(resolve(root, 'dist'), { recursive: true, force: true });
  execFileSync(process.execPath, [require.resolve('typescript/bin/tsc')], { cwd: root, stdio: ['ignore', 2, 2] });
  chmodSync(resolve(root, 'dist/cli/main.js'), 0o755);

  const { shippedBundlePath, writeWorkflowBundle } = require('../dist/runtime/workflow-bundle');
  await writeWorkflowBundle(shippedBundlePath());
}

build().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
