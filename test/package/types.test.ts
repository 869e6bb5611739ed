import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { tempFolder } from '../support/folders';
import { ROOT } from '../support/project';

const filesIn = (folder, extension) =>
  readdirSync(join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(extension))
    .map((name) => join(ROOT, folder, name));

/** Writes each `ts` block of the docs as a module. One that opens with `// name.ts` gets that name, for others to import. */
function writeSnippets() {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/temporal-evals'));
  for (const name of ['zod', '@temporalio', '@ai-sdk', '@jest', '@launchdarkly', '@opentelemetry', 'ai']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  }
  return [join(ROOT, 'README.md'), join(ROOT, 'SKILL.md'), ...filesIn('docs', '.md')].flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], position) => {
      const file = join(
        folder,
        /^\/\/ ([\w.-]+\.ts)\b/.exec(code)?.[1] ?? `${basename(page, '.md')}-${position + 1}.mts`,
      );
      writeFileSync(file, code, { flag: 'wx' });
      return file;
    }),
  );
}

test('the docs and the examples compile against the built package, and a wrong field does not', () => {
  const snippets = writeSnippets();
  expect(snippets.length).toBeGreaterThan(10);
  // `tsc --init` turns these on.
  const checks = '--strict --exactOptionalPropertyTypes --declaration --skipLibCheck';
  const flags = `--ignoreConfig --noEmit --module node20 --types node ${checks}`.split(' ');
  const files = [...snippets, ...filesIn('examples', '.ts'), join(__dirname, 'inference.fixture.ts')];
  const { stdout, status } = spawnSync(process.execPath, [require.resolve('typescript/bin/tsc'), ...flags, ...files], {
    cwd: ROOT,
    encoding: 'utf8',
  });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});

test('the main entry loads no optional integration', () => {
  const script = `require('temporal-evals'); console.log(Object.keys(require.cache).join('\\n'))`;
  const { stdout } = spawnSync(process.execPath, ['-e', script], { cwd: ROOT, encoding: 'utf8' });
  expect(stdout).toContain('dist/index.js');
  expect(
    stdout.split('\n').filter((file) => /launchdarkly|ai-sdk|node_modules\/(ai|pg|@temporalio\/worker)\//.test(file)),
  ).toEqual([]);
});
