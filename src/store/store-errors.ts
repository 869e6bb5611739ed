import { type EvalsError, evalsError } from '../errors/errors';
import { redact } from '../errors/secrets';
import { isRecord } from '../text/json';

const storeErrors = new WeakSet<object>();

/** Tells the store's own errors from a provider's, which can carry the same network codes. */
export function isStoreError(error: unknown): boolean {
  return isRecord(error) && storeErrors.has(error);
}

export function markStoreError(error: unknown): void {
  if (isRecord(error)) storeErrors.add(error);
}

/** As in `store at /app/.evals/evals.db`. A URL loses its password and its query, which may hold another. */
export const storeAt = (location: string): string => `store at ${redact(location.replace(/\?.*/, ''))}`;

export const storeLost = (location: string, how: string): EvalsError =>
  evalsError(
    'StoreLost',
    `The ${storeAt(location)} ${how} while it was in use. Put it back or start with a new one, and restart any worker that uses it.`,
  );

export const storeDamaged = (location: string, detail: string): EvalsError =>
  evalsError('StoreDamaged', `The ${storeAt(location)} is damaged (${detail}). Restore a backup, or use a new store.`);
