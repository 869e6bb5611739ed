import type { Range, RowWait, RunSettings } from '../steps/contracts';

export interface WaitingRow extends Pick<RowWait, 'reason' | 'until' | 'tokens'> {
  index: number;
  /** When its next attempt is due. */
  at: number;
}

/** All that a pass carries from one segment of its workflow to the next. Histories hold it, so fields may only be added. */
export interface PassState {
  total: number;
  settings: RunSettings;
  /** Rows not yet started, in order. */
  todo: Range[];
  /** Rows that get an `evaluateRow` of their own, no sooner than `at`. */
  singles: { index: number; at: number }[];
  counts: { passed: number; failed: number; error: number; skipped: number };
  tokens: number;
  /** What the rows that it has gone through cost, in this pass and earlier ones. */
  usd?: number;
  /** Whether a call of theirs had no price. */
  unpriced?: boolean;
  /** Consecutive rows that failed for a cause that all share. */
  streak: number;
  /** Why no more rows start. */
  halted?: string;
  /** The recent time of one row in a span. */
  rowMs?: number;
  /** Finished rows that persistScores has not taken yet, and those among them whose attempts all died. */
  undelivered: Range[];
  died: { index: number; cause: string }[];
  /** Set once a delivery has failed. The rows go on, and the end of the pass delivers what is missing. */
  deliveryFailed: boolean;
  continued: boolean;
  /** Rows that take no place while they wait, the soonest due first. */
  waiting?: WaitingRow[];
  /** Consecutive rows that have had to wait. */
  waitStreak?: number;
  /** While it is set, rows start one at a time as probes, the next at `until`. */
  pause?: { since: number; until: number; probes: number; isProbing: boolean };
  /** A span that died may have been working on any unfinished row below this index. */
  suspectsBelow?: number;
}

export function newPass(total: number, settings: RunSettings, continued: boolean): PassState {
  return {
    total,
    settings,
    todo: total > 0 ? [{ from: 0, to: total }] : [],
    singles: [],
    counts: { passed: 0, failed: 0, error: 0, skipped: 0 },
    tokens: 0,
    streak: 0,
    undelivered: [],
    died: [],
    deliveryFailed: false,
    continued,
  };
}

export const countRows = (ranges: Range[]): number => ranges.reduce((sum, { from, to }) => sum + to - from, 0);

/** Adds a range that overlaps none of the others, keeping them in order and joining neighbours. */
export function withRange(ranges: Range[], added: Range): Range[] {
  if (added.from >= added.to) return ranges;
  const joined: Range[] = [];
  for (const range of [...ranges, added].sort((a, b) => a.from - b.from)) {
    const last = joined[joined.length - 1];
    if (last?.to === range.from) last.to = range.to;
    else joined.push({ ...range });
  }
  return joined;
}
