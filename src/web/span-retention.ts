import { z } from 'zod';
import { duration, parseOptions, type Duration } from '../common/options';
import type { SpanStore } from '../store/spans';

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

/** Deletes old spans now and then every hour. `stop` waits for a sweep that is under way. */
export function startRetention(
  spans: Pick<SpanStore, 'prune'>,
  { retention = '30d', onError }: RetentionOptions = {},
): { stop(): Promise<void> } {
  const keptMs = parseOptions('Trace intake', retentionSchema, { retention }).retention;
  let sweeping: Promise<unknown> = Promise.resolve();
  const sweep = (): void => {
    sweeping = sweeping
      .then(() => spans.prune(new Date(Math.max(0, Date.now() - keptMs))))
      .catch((error: unknown) => onError?.(error));
  };
  sweep();
  const timer = setInterval(sweep, Math.min(keptMs, SWEEP_EVERY_MS)).unref();
  return {
    async stop() {
      clearInterval(timer);
      await sweeping;
    },
  };
}
