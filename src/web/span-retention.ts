import { z } from 'zod';
import { duration, parseOptions, type Duration } from '../errors/options';

interface RetentionOptions {
  /** How long a span is kept after it arrived. Default `'30d'`, and at least a minute. */
  retention?: Duration;
  /** Hears why a sweep failed. The next one runs all the same. */
  onError?: (error: unknown) => void;
}

const SWEEP_EVERY_MS = 60 * 60_000;
const retentionSchema = z.object({
  // A bare `30` would be milliseconds, and delete everything.
  retention: duration.refine((millis) => millis >= 60_000, `must be at least a minute, with its unit, as in '30d'`),
});

/** Has old traces expired now and then every hour. `stop` signals a sweep that is under way, and waits for it. */
export function startRetention(
  expire: (receivedBefore: Date, signal: AbortSignal) => Promise<unknown>,
  { retention = '30d', onError }: RetentionOptions = {},
): { stop(): Promise<void> } {
  const keptMs = parseOptions('Trace intake', retentionSchema, { retention }).retention;
  const stopping = new AbortController();
  let sweeping: Promise<unknown> = Promise.resolve();
  const sweep = (): void => {
    sweeping = sweeping
      .then(() => expire(new Date(Math.max(0, Date.now() - keptMs)), stopping.signal))
      .catch((error: unknown) => onError?.(error));
  };
  sweep();
  const timer = setInterval(sweep, Math.min(keptMs, SWEEP_EVERY_MS)).unref();
  return {
    async stop() {
      clearInterval(timer);
      stopping.abort();
      await sweeping;
    },
  };
}
