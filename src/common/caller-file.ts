import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The file from which `callee` was called, or `undefined` for code that has none, such as a REPL's. */
export function callerFile(callee: (...args: never[]) => unknown): string | undefined {
  const original = Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace');
  Error.prepareStackTrace = (_error, sites) => sites;
  try {
    const holder: { stack?: NodeJS.CallSite[] } = {};
    Error.captureStackTrace(holder, callee);
    for (const site of holder.stack ?? []) {
      const name = site.getFileName() ?? '';
      if (name.startsWith('file:')) return fileURLToPath(name);
      if (isAbsolute(name)) return name;
    }
    return undefined;
  } finally {
    Object.defineProperty(Error, 'prepareStackTrace', original ?? { value: undefined });
  }
}
