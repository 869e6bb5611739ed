import { z } from 'zod';
import { type Duration, duration } from '../errors/options';
import type { Destination } from '../publish/destination';
import { isRecord } from '../text/json';

/** When an evaluation runs by itself, and what it is compared with. */
export type ScheduleOptions<GivenParams> = (
  | {
      /** Minute, hour, day of the month, month and day of the week, as in `'0 3 * * *'`. */
      cron: string;
      /** As in `'Europe/Paris'`. Default: UTC. */
      timeZone?: string;
      every?: undefined;
    }
  | { every: Duration; cron?: undefined; timeZone?: undefined }
) & {
  params?: GivenParams;
  /**
   * A run's id, `@latest:label=value` or a bundle's folder on the workers. Default: the first scheduled run that passed,
   * and then each that is significantly better.
   */
  baseline?: string;
};

/** How often a schedule fires. */
export const interval = duration.refine(
  (ms) => ms >= 1000 && ms % 1000 === 0,
  `must be whole seconds, such as '30s' or '5m'`,
);

export const destinations = z
  .array(
    z.custom<Destination>(
      (value) => isRecord(value) && typeof (value.sendAlert ?? value.sendScores) === 'function',
      'must be slack(), webhook() or otlp(), from temporal-evals/publish',
    ),
    'must be a list, such as [slack(url)]',
  )
  .default([]);

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

export const scheduleOptions = z
  .strictObject(
    {
      cron: z.string().trim().min(1).optional(),
      timeZone: z.string().refine(isTimeZone, "must be a time zone's name, such as 'Europe/Paris'").optional(),
      every: interval.optional(),
      params: z.record(z.string(), z.unknown()).optional(),
      baseline: z.string().min(1).optional(),
    },
    { error: ({ code }) => (code === 'invalid_type' ? "must be { cron: '0 3 * * *' } or { every: '6h' }" : undefined) },
  )
  .refine(({ cron, every }) => (cron === undefined) !== (every === undefined), 'needs one of cron and every')
  .refine(({ cron, timeZone }) => cron !== undefined || timeZone === undefined, 'takes a timeZone only with cron');

export type Schedule = z.output<typeof scheduleOptions>;
