export const FIRST_LEVEL = 8;
export const HIGHEST_LEVEL = 100;

/** Calls count as no slower up to this ratio to the best round's, and as queueing from the second. */
const STEADY_RATIO = 1.25;
const QUEUEING_RATIO = 1.5;
/** Added to both sides of that ratio, so that a few milliseconds decide nothing. */
const JITTER_MS = 20;
/** After a 429, the level stays clear of the one that drew it for this many rounds. */
const CALM_ROUNDS = 30;

/**
 * The level of `concurrency: 'auto'`. It changes once in a round, which is `level` rows that all began after the last
 * change, so that each change is judged by its own effect.
 */
export interface AutoConcurrency {
  level: number;
  round: { since: number; rows: number; totalMs: number };
  /** The mean latency of the best round. */
  bestMs?: number;
  /** Set once a level has proved too high. Near it, the level grows by steps and no longer doubles. */
  ceiling?: { level: number; rounds: number };
}

export const startAutoConcurrency = (): AutoConcurrency => ({
  level: FIRST_LEVEL,
  round: { since: 0, rows: 0, totalMs: 0 },
});

export function noteCalls(
  auto: AutoConcurrency,
  claimedAt: number,
  { callMs, wasThrottled }: { callMs?: number; wasThrottled?: boolean },
  now: number,
): void {
  const { level, round } = auto;
  if (claimedAt < round.since) return;
  if (wasThrottled) {
    auto.ceiling = { level, rounds: CALM_ROUNDS };
    auto.level = Math.max(1, Math.floor(level * 0.8));
  } else {
    if (callMs === undefined) return;
    round.totalMs += callMs + JITTER_MS;
    if (++round.rows < Math.max(level, FIRST_LEVEL)) return;
    auto.level = levelAfterRound(auto, round.totalMs / round.rows);
  }
  auto.round = { since: auto.level === level && !wasThrottled ? round.since : now, rows: 0, totalMs: 0 };
}

function levelAfterRound(auto: AutoConcurrency, meanMs: number): number {
  const { level, ceiling } = auto;
  // Latency never takes the level under its start. What calls take there is the measure, also if rows have grown slower.
  auto.bestMs = level <= FIRST_LEVEL ? meanMs : Math.min(auto.bestMs ?? meanMs, meanMs);
  const ratio = meanMs / auto.bestMs;
  if (ratio > QUEUEING_RATIO) {
    // Only a new measure tells a queue from a service that has become slower for everyone.
    auto.ceiling = { level, rounds: 0 };
    return FIRST_LEVEL;
  }
  if (ratio > STEADY_RATIO) return Math.floor(level * 0.95);
  if (ceiling === undefined) return Math.min(level * 2, HIGHEST_LEVEL);
  const limit = ceiling.rounds-- > 0 ? Math.max(level, Math.floor(ceiling.level * 0.9)) : HIGHEST_LEVEL;
  const doubled = Math.min(level * 2, Math.floor(ceiling.level * 0.75));
  return Math.min(Math.max(doubled, Math.ceil(level * 1.05)), limit);
}
