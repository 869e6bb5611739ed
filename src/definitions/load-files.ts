import { statSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { createJiti } from 'jiti';
import { EvalsError, invalidDefinition, messageOf } from '../common/errors';
import { expandGlobs } from '../common/expand-globs';
import { isRecord } from '../common/json';
import { noteSourceFile } from '../common/source-files';
import { type Definition, isDefinition } from './definition';
import { withJsxSettings } from './jsx';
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

async function importDefault(file: string): Promise<unknown> {
  const compiler = createJiti(file);
  const loader = createJiti(file, {
    alias,
    tsconfigPaths: true,
    jsx: true,
    // The compiler has the cache.
    fsCache: false,
    transform(options) {
      if (options.filename !== undefined) noteSourceFile(options.filename);
      return { code: compiler.transform(withJsxSettings(options)) };
    },
  });
  return loader.import(file, { default: true });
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
  for (const name of await expandGlobs(files)) {
    const entryFile = resolve(name);
    const stats = statSync(entryFile, { throwIfNoEntry: false });
    if (stats === undefined) throw invalidDefinition(`There is no file ${name}.`);
    if (stats.isDirectory()) throw invalidDefinition(`${name} is a folder. Name its files, as in ${name}/*.eval.ts.`);

    noteSourceFile(entryFile);
    const exported = await importDefault(entryFile).catch((error: unknown) => {
      throw invalidDefinition(explainLoadError(name, error));
    });
    const values: unknown[] = Array.isArray(exported) ? exported : [exported];
    if (values.length === 0 || !values.every(isDefinition)) {
      throw invalidDefinition(
        `${name} must have a default export from defineEvaluation or defineMonitor, or an array of them.`,
      );
    }
    definitions.push(...values.map((definition) => ({ ...definition, entryFile })));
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
