import type { RunScope } from './run-scope';

type Setting = Pick<RunScope, 'run' | 'definition'>;

/** How old a cached reply may be, in milliseconds. Gives nothing when the run's cache is off. */
export function cacheMaxAge({ run, definition }: Setting): number | undefined {
  if (definition.kind === 'monitor') return undefined;
  const { cache = false } = definition;
  if (!(run.spec.cache ?? cache !== false)) return undefined;
  return typeof cache === 'object' ? cache.maxAge : Infinity;
}

/** A rescore keeps its judges' scores with or without the cache, unless it is told to reuse nothing. */
export const keepsScores = ({ run: { spec } }: Setting): boolean => spec.rescore !== undefined && spec.cache !== false;
