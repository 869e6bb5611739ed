import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ours from '../../package.json';
import { node, packages } from '../../scripts/newer-node';
import newer from './newer-node/package.json';
import { project, ROOT } from './project';
import { describeIf } from './shared';

export const describeWithNewerNode = describeIf(
  existsSync(node) && existsSync(packages),
  'Node 24 and its packages are not installed. Run: node scripts/newer-node.js',
);

function link(names, from, into) {
  for (const name of names) {
    const path = join(into, 'node_modules', name);
    mkdirSync(dirname(path), { recursive: true });
    symlinkSync(join(from, 'node_modules', name), path);
  }
}

/**
 * A `project` on Node 24, which has this package and those of newer-node/package.json. `cli` and `start` run there,
 * and `script(file, env)` starts one of its files as `start` does. `call` still runs in the test's own process.
 */
export function newerProject(files = {}, env = {}) {
  const installed = 'node_modules/temporal-evals';
  const app = project(files, env, { node, cli: `${installed}/dist/cli/main.js` });
  link(Object.keys(newer.dependencies), packages, app.folder);
  // A link would find the `ai` of this repository, where a copy finds the project's.
  const copy = join(app.folder, installed);
  for (const name of ['package.json', 'dist']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  const needed = Object.keys({ ...ours.dependencies, ...ours.peerDependencies }).filter((name) => name !== 'ai');
  link(needed, ROOT, copy);
  return { ...app, script: (file, env) => app.start([], env, file) };
}
