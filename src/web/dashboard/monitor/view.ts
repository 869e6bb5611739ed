import { invalidInput } from '../../../errors/errors';
import { boundsOf, type TimeRange } from '../../../runs/window';
import { A_TIME, parseTime } from '../../../text/time';
import { links, wholeNumber } from '../links';
import type { MonitorStatus } from './status';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** The choices of time range, each back from now. */
export const RANGES = new Map([
  ['15m', 15 * MINUTE],
  ['1h', HOUR],
  ['6h', 6 * HOUR],
  ['24h', DAY],
  ['7d', 7 * DAY],
  ['30d', 30 * DAY],
  ['all', Infinity],
]);

/** The default range is the shortest that has room for this many windows. */
const DEFAULT_WINDOWS = 60;

/** What the reader has chosen to see. It is all in the page's address. */
export interface ViewQuery {
  range?: string;
  from?: string;
  to?: string;
  /** `failures` leaves out the traces and windows that went well, and `failed` the traces with errors too. */
  only?: string;
  /** Lists only the traces that failed with this label. */
  label?: string;
  /** Of the list of traces. */
  page?: string;
}

export interface View extends Partial<TimeRange> {
  /** Without the page, which another choice would not keep. */
  query: ViewQuery;
  /** The name of one of {@link RANGES}, unless the reader gave times. */
  range?: string;
  onlyFailures: boolean;
  page: number;
}

export function viewOf({ range, from, to, only, label, page }: ViewQuery, status: MonitorStatus): View {
  const chosen = {
    query: { range, from, to, only, label: label || undefined },
    onlyFailures: only === 'failures' || only === 'failed',
    page: wholeNumber(page) || 1,
  };
  if (from || to) {
    const times = { from: timeOf('from', from), to: timeOf('to', to) };
    if ((times.from ?? -Infinity) >= (times.to ?? Infinity)) throw invalidInput('"from" must be before "to".');
    return { ...chosen, ...times };
  }
  const name = range ?? defaultRange(status);
  const length = RANGES.get(name);
  if (length === undefined) throw invalidInput(`"range" must be one of ${[...RANGES.keys()].join(', ')}.`);
  return { ...chosen, range: name, from: length === Infinity ? undefined : status.now - length };
}

function defaultRange({ schedule, windows: [latest], now }: MonitorStatus): string {
  if (latest === undefined) return 'all';
  const { from, to } = boundsOf(latest.record);
  const every = typeof schedule === 'object' ? schedule.every : to - from;
  const needed = Math.max(DEFAULT_WINDOWS * every, 2 * (now - to));
  return [...RANGES].find(([, length]) => length >= needed)?.[0] ?? 'all';
}

export function timeOf(name: string, text: string | undefined): number | undefined {
  if (!text) return undefined;
  const time = parseTime(text);
  if (time === undefined) throw invalidInput(`"${name}" must be ${A_TIME}.`);
  return time.getTime();
}

/** Without milliseconds, unless it has some. */
export const isoTime = (time: number): string => new Date(time).toISOString().replace('.000Z', 'Z');

export function viewLink(key: string, query: ViewQuery, path = links.monitor(key)): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length === 0 ? path : `${path}?${String(new URLSearchParams(given))}`;
}
