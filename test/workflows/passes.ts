import { newPass } from '../../src/workflows/pass-state';

/** A new pass over this many rows. */
export const passOf = (total, settings = {}) =>
  newPass(
    total,
    {
      concurrency: 4,
      batchSize: 250,
      maximumAttempts: 4,
      haltAfter: 50,
      minPersistedRatio: 0,
      waitForSummaryMs: 0,
      maxOutageMs: 600_000,
      ...settings,
    },
    false,
  );
