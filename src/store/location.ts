import { resolve } from 'node:path';

/** Holds the SQLite store and the state of `dev`, in the working folder. */
export const STATE_FOLDER = '.evals';

/** `EVALS_DATABASE_URL`, else SQLite under `.evals/`. */
export function defaultStoreLocation(): string {
  const url = process.env.EVALS_DATABASE_URL?.trim() ?? '';
  return url === '' ? resolve(STATE_FOLDER, 'evals.db') : url;
}
