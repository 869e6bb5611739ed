import { statSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { getTsconfig } from 'get-tsconfig';
import { createJiti } from 'jiti';
import { EvalsError, invalidDefinition, messageOf } from '../errors/errors';
import { stackFiles } from '../project-files/caller-file';
import { expandGlobs } from '../project-files/expand-globs';
import { isProjectFile, noteSourceFile, observeFiles } from '../project-files/source-files';
import { isRecord } from '../text/json';
import { ProjectFiles } from './code-version';
import { type Definition, isDefinition } from './definition';
import { forbidEvaluate } from './script-guard';

const ENTRIES = {
  '': 'index',
  '/steps': 'steps/index',
  '/workflows': 'workflows/index',
  '/ai-sdk': 'ai-sdk',
  '/launchdarkly': 'launchdarkly',
  '/publish': 'publish/index',
};

// The files get this very copy of the package, so they also load where it is not installed.
const alias = Object.fromEntries(
  Object.entries(ENTRIES).map(([subpath, entry]) => [
    `temporal-evals${subpath}`,
    resolve(__dirname, '..', `${entry}.js`),
  ]),
);

async function importDefault(file: string, project: ProjectFiles): Promise<unknown> {
  const compiler = createJiti(file);
  const loader = createJiti(file, {
    alias,
    tsconfigPaths: true,
    jsx: true,
    // The compiler has the cache.
    fsCache: false,
    transform(options) {
      if (options.filename !== undefined && isProjectFile(options.filename))
        project.add(stackFiles().find(isProjectFile) ?? file, options.filename);
      return { code: compiler.transform(withJsxSettings(options)) };
    },
  });
  const stopObserving = observeFiles(({ path, isWrite, by = file }) => {
    if (!isWrite) project.add(by, path);
  });
  return loader.import(file, { default: true }).finally(stopObserving);
}

function resolveImport(name: string, parent: string): string | undefined {
  const url = createJiti(parent, { alias, tsconfigPaths: true, jsx: true }).esmResolve(name, { try: true });
  return url?.startsWith('file:') ? fileURLToPath(url) : undefined;
}

/** Loads the compiler and this package, which is most of the time that a first {@link loadDefinitions} takes. */
export async function warmUpLoader(): Promise<void> {
  const source = "import { a } from 'a'; export default a({ task: async ({ b }: B): Promise<string> => `${b}` });";
  createJiti(__filename, { fsCache: false }).transform({ source, filename: 'warm-up.ts', ts: true, async: true });
  await createJiti(__filename, { alias }).import('temporal-evals');
}

/** Loads TypeScript or JavaScript files whose default export is a definition or an array of them. A name may be a glob. */
export async function loadDefinitions(files: string[]): Promise<Definition[]> {
  forbidEvaluate();
  const definitions: Definition[] = [];
  const project = new ProjectFiles(resolveImport);
  for (const name of await expandGlobs(files)) {
    const entryFile = resolve(name);
    const stats = statSync(entryFile, { throwIfNoEntry: false });
    if (stats === undefined) throw invalidDefinition(`There is no file ${name}.`);
    if (stats.isDirectory()) throw invalidDefinition(`${name} is a folder. Name its files, as in ${name}/*.eval.ts.`);

    noteSourceFile(entryFile);
    const exported = await importDefault(entryFile, project).catch((error: unknown) => {
      throw invalidDefinition(explainLoadError(name, error));
    });
    const values: unknown[] = Array.isArray(exported) ? exported : [exported];
    if (values.length === 0 || !values.every(isDefinition)) {
      throw invalidDefinition(
        `${name} must have a default export from defineEvaluation or defineMonitor, or an array of them.`,
      );
    }
    const filesHash = project.hashOf(entryFile);
    definitions.push(...values.map((definition) => ({ ...definition, entryFile, filesHash })));
  }
  return definitions;
}

function explainLoadError(name: string, error: unknown): string {
  if (EvalsError.is(error)) return `${name}: ${error.message}`;
  const message = messageOf(error).split('\nRequire stack:')[0] ?? '';
  const stack = isRecord(error) && typeof error.stack === 'string' ? error.stack : '';
  const frame = [...stack.matchAll(/^ +at (?:.*\()?(?:file:\/\/)?(\/[^()\n]+:\d+):\d+\)?$/gm)]
    .map(([, place = '']) => place)
    .find((place) => !place.includes('node_modules') && !place.startsWith(resolve(__dirname, '..')));
  return `Cannot load ${name}: ${message.trim()}${frame === undefined ? '' : ` (at ${relative('.', frame)})`}`;
}

type TransformOptions = Parameters<ReturnType<typeof createJiti>['transform']>[0];

/**
 * Turns JSX on for `.tsx` and `.jsx` files only, with the settings of the nearest tsconfig.json. The settings
 * are added to the source as pragmas, because jiti's cache notices a changed source but not changed options.
 */
function withJsxSettings(options: TransformOptions): TransformOptions {
  const { filename = '', source } = options;
  if (!/\.[jt]sx$/.test(filename)) return { ...options, jsx: false };
  const comments = pragmasFor(filename, source).map((pragma) => `\n/** ${pragma} */`);
  return { ...options, jsx: true, source: source + comments.join('') };
}

function pragmasFor(file: string, source: string): string[] {
  // The file's own pragmas come before the project's settings.
  if (/@jsx(Runtime)?\s/.test(source)) return [];
  if (source.includes('@jsxImportSource')) return ['@jsxRuntime automatic'];

  const { jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } =
    getTsconfig(dirname(file))?.config.compilerOptions ?? {};
  const isClassic = jsx === 'react' || (jsxFactory !== undefined && jsxImportSource === undefined);
  return isClassic
    ? [`@jsx ${jsxFactory ?? 'React.createElement'}`, `@jsxFrag ${jsxFragmentFactory ?? 'React.Fragment'}`]
    : ['@jsxRuntime automatic', `@jsxImportSource ${jsxImportSource ?? 'react'}`];
}
