/** An ISO 8601 date or time. With no offset it is UTC, so that it means the same on every machine. */
export function parseTime(text: string): Date | undefined {
  const [, day = '', clock = '00:00', zone = 'Z'] =
    /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:?\d\d)?)?$/i.exec(text) ?? [];
  const date = new Date(`${day}T${clock}${zone}`);
  // `Date` would read February 30 as a day in March.
  return Number.isNaN(date.getTime()) || !new Date(day).toISOString().startsWith(day) ? undefined : date;
}
