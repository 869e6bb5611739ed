import { sumUsage, type Usage } from '../steps/usage';

/** Calls, and what they cost. */
export interface Charges {
  /** Dollars paid. It is null until a call has a price, and a reused call with a price adds 0. */
  usd: number | null;
  /** What the reused calls cost when they were made. */
  savedUsd: number;
  made: number;
  reused: number;
  /** Those of `made` whose price is unknown. */
  unpriced: number;
  /** Calls that were sent and may be billed, but timed out or were lost. They are not among `made`. */
  unanswered: number;
}

export interface Spending {
  usage: Usage;
  charges: Charges;
}

export const NO_CHARGES: Charges = Object.freeze({
  usd: null,
  savedUsd: 0,
  made: 0,
  reused: 0,
  unpriced: 0,
  unanswered: 0,
});
export const NOTHING_SPENT: Spending = Object.freeze({ usage: Object.freeze(sumUsage([])), charges: NO_CHARGES });

export const addCharges = (a: Charges, b: Charges): Charges => ({
  usd: a.usd === null ? b.usd : a.usd + (b.usd ?? 0),
  savedUsd: a.savedUsd + b.savedUsd,
  made: a.made + b.made,
  reused: a.reused + b.reused,
  unpriced: a.unpriced + b.unpriced,
  unanswered: a.unanswered + b.unanswered,
});

export const addSpending = (a: Spending, b: Spending): Spending => ({
  usage: sumUsage([a.usage, b.usage]),
  charges: addCharges(a.charges, b.charges),
});

/** The charges of one call that was made. Without `cost`, its price is unknown. */
export const paidCall = (cost: number | undefined): Charges => ({
  usd: cost ?? null,
  savedUsd: 0,
  made: 1,
  reused: 0,
  unpriced: cost === undefined ? 1 : 0,
  unanswered: 0,
});

/** @param cost What those calls cost when they were made, if that is known. */
export const reusedCalls = (reused: number, cost: number | undefined): Charges => ({
  usd: cost === undefined ? null : 0,
  savedUsd: cost ?? 0,
  made: 0,
  reused,
  unpriced: 0,
  unanswered: 0,
});

export const isAllReused = ({ made, reused }: Charges): boolean => made === 0 && reused > 0;

/** Takes the dust off a sum, so that ten calls of $0.10 cost $1. */
export const roundUsd = <Usd extends number | null>(usd: Usd): Usd =>
  (usd === null ? usd : Number(usd.toPrecision(12))) as Usd;
