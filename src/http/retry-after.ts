import { isRecord } from '../text/json';

const AMOUNT = /^\d{1,12}(\.\d+)?$/;

/**
 * The delay that response headers ask for, from `retry-after-ms` or else `Retry-After`. It takes a plain object or
 * a `Headers`, since errors of any client may carry them.
 */
export function retryAfterMs(headers: unknown): number | undefined {
  if (!isRecord(headers)) return undefined;
  const entries = Symbol.iterator in headers ? [...(headers as Iterable<[string, unknown]>)] : Object.entries(headers);
  const header = (name: string): string => String(entries.find(([key]) => key.toLowerCase() === name)?.[1]).trim();

  const [millis, after] = [header('retry-after-ms'), header('retry-after')];
  if (AMOUNT.test(millis)) return Math.ceil(Number(millis));
  if (AMOUNT.test(after)) return Math.ceil(Number(after) * 1000);
  // Date.parse finds a date in nearly anything, such as "-1".
  const date = after.endsWith('GMT') ? Date.parse(after) : NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}
