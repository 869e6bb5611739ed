import ms from 'ms';

/** In milliseconds. A bare number is refused, as it could mean seconds. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const millis = /^[\d.]{1,20} *[a-z]{1,20}$/i.test(text)
    ? (ms(text as ms.StringValue) as number | undefined)
    : undefined;
  return millis === undefined ? undefined : Math.round(millis);
}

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
