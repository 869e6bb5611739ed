import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';

type Callee = (...args: never[]) => unknown;

const MAX_FRAMES = 50;

/** The file from which `callee` was called, or `undefined` for code that has none, such as a REPL's. */
export const callerFile = (callee: Callee): string | undefined => stackFiles(callee).find((file) => isAbsolute(file));

/** The files of the calls that led to `callee`, innermost first. Node's own are named as in `node:fs`. */
export function stackFiles(callee: Callee = stackFiles): string[] {
  const original = Object.getOwnPropertyDescriptor(Error, 'prepareStackTrace');
  const { stackTraceLimit } = Error;
  Error.prepareStackTrace = (_error, sites) => sites;
  Error.stackTraceLimit = MAX_FRAMES;
  try {
    const holder: { stack?: NodeJS.CallSite[] } = {};
    Error.captureStackTrace(holder, callee);
    return (holder.stack ?? [])
      .map((site) => site.getFileName() ?? '')
      .map((name) => (name.startsWith('file:') ? fileURLToPath(name) : name))
      .filter((name) => isAbsolute(name) || name.startsWith('node:'));
  } finally {
    Object.defineProperty(Error, 'prepareStackTrace', original ?? { value: undefined });
    Error.stackTraceLimit = stackTraceLimit;
  }
}
