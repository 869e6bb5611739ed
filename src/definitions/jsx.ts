import { dirname } from 'node:path';
import { getTsconfig } from 'get-tsconfig';
import type { createJiti } from 'jiti';

type TransformOptions = Parameters<ReturnType<typeof createJiti>['transform']>[0];

/**
 * Turns JSX on for `.tsx` and `.jsx` files only, with the settings of the nearest tsconfig.json. The settings
 * are added to the source as pragmas, because jiti's cache notices a changed source but not changed options.
 */
export function withJsxSettings(options: TransformOptions): TransformOptions {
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
