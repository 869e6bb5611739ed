import ms from 'ms';

/** As in `15m`. `ms` alone rounds, and would show 90 seconds as 2m. */
export const formatDuration = (millis: number): string =>
  ms(ms(millis) as ms.StringValue) === millis ? ms(millis) : `${millis / 1000}s`;

/** As in `3 minutes ago`. It is rounded. */
export const formatAge = (millis: number): string =>
  Math.abs(millis) < 1000
    ? 'now'
    : millis > 0
      ? `${ms(millis, { long: true })} ago`
      : `in ${ms(-millis, { long: true })}`;
