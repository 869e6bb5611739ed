import { parseDuration } from './duration';

/** Completes "it must be…". */
export const A_TIME = 'a time such as 2026-01-31T14:00:00Z, a duration back from now such as 2h, or "now"';

/** Reads {@link A_TIME}. */
export function parseTime(text: string): Date | undefined {
  const ago = text === 'now' ? 0 : parseDuration(text);
  return ago === undefined ? parseIsoTime(text) : new Date(Math.max(0, Date.now() - ago));
}

/** An ISO 8601 date or time. With no offset it is UTC, so that it means the same on every machine. */
function parseIsoTime(text: string): Date | undefined {
  const [, day = '', clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text) ?? [];
  const date = new Date(`${day}T${clock}${zone}`);
  // `Date` would read February 30 as a day in March.
  return Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day) ? undefined : date;
}
