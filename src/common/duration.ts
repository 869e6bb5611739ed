import ms from 'ms';

/** As in `15m`. `ms` alone rounds, and would show 90 seconds as 2m. */
export const formatDuration = (millis: number): string =>
  ms(ms(millis) as ms.StringValue) === millis ? ms(millis) : `${millis / 1000}s`;
