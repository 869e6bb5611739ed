import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { version as sdkVersion } from '@temporalio/worker/package.json';
import { cachePath, makeCacheFolder } from '../temporal-server/cache-folder';

const DIST = resolve(__dirname, '../../dist');

// A bundle holds a copy of the SDK's workflow library, and serves only a worker of the same version.
const BUNDLE_NAME = `workflow-bundle-${sdkVersion}`;

export const shippedBundlePath = (): string => join(DIST, `${BUNDLE_NAME}.js`);

/** The bundle that came with the package or, under another version of the SDK, one that is built once and cached. */
export async function findWorkflowBundle(): Promise<string> {
  if (existsSync(shippedBundlePath())) return shippedBundlePath();

  const sources = createHash('sha256');
  for (const folder of ['steps', 'workflows']) {
    for (const file of readdirSync(join(DIST, folder))) sources.update(readFileSync(join(DIST, folder, file)));
  }
  const cached = cachePath(`${BUNDLE_NAME}-${sources.digest('hex').slice(0, 16)}.js`);
  if (existsSync(cached)) return cached;
  makeCacheFolder();
  // In a process of its own, because webpack cannot run inside Jest, where `evaluate()` may be.
  const script = 'require(process.argv[1]).writeWorkflowBundle(process.argv[2])';
  await promisify(execFile)(process.execPath, ['-e', script, join(DIST, 'worker/workflow-bundle.js'), cached]);
  return cached;
}

export async function writeWorkflowBundle(file: string): Promise<void> {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const otherLanguages = join(dirname(require.resolve('zod')), 'v4/locales/index.cjs');
  // A worker parses the bundle twice as it starts. Without zod's translations and the source map, whose paths
  // would be those of the machine that built it, that is a quarter of the text.
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(DIST, 'workflows/index.js'),
    logger: new DefaultLogger('ERROR'),
    webpackConfigHook: (config) => ({
      ...config,
      resolve: { ...config.resolve, alias: Object.assign({}, config.resolve?.alias, { [otherLanguages]: false }) },
    }),
  });
  const emptyMap = JSON.stringify({ version: 3, file: 'workflows.js', sources: [], names: [], mappings: '' });
  const draft = `${file}.${process.pid}`;
  writeFileSync(draft, code.slice(0, code.lastIndexOf('base64,')) + `base64,${btoa(emptyMap)}`);
  renameSync(draft, file);
}
