import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';

export const cachePath = (...names: string[]): string =>
  join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'temporal-evals', ...names);

export function makeCacheFolder(): void {
  mkdirSync(cachePath(), { recursive: true });
}
