import type { PassState } from './pass-state';

interface Spent {
  tokens: number;
  usd?: number;
  unpriced?: boolean;
  /** Why a step declined to work. */
  halt?: string;
  /** Whether a row was worked on that no shared cause failed. */
  recovered: boolean;
  sharedCause?: string;
}

/** Counts finished work against `tokenBudget` and `haltAfter`, and halts the pass at either or at a step's word. */
export function noteWork(pass: PassState, { tokens, usd, unpriced, halt, recovered, sharedCause }: Spent): void {
  const { haltAfter, tokenBudget = Infinity } = pass.settings;
  pass.tokens += tokens;
  if (usd !== undefined) pass.usd = (pass.usd ?? 0) + usd;
  pass.unpriced ??= unpriced;
  pass.halted ??= halt;
  if (recovered) pass.streak = 0;
  if (sharedCause !== undefined && ++pass.streak >= haltAfter) {
    pass.halted ??=
      haltAfter === 1
        ? `a row failed with ${sharedCause}`
        : `${haltAfter} consecutive rows failed, the last with ${sharedCause}`;
  }
  if (pass.tokens >= tokenBudget) pass.halted ??= `its tokenBudget of ${tokenBudget} is spent`;
}
