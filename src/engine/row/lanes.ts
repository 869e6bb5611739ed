import { OutageWatch } from './outage-watch';
import { Pacer } from './pacer';

const FORGET_MS = 10 * 60_000;

/** What a worker has learnt about the service behind one task or scorer, in one pass of a run. */
export class Lane {
  readonly pacer = new Pacer();
  readonly outage = new OutageWatch();
  /** Whether the store has shown that the service answered another worker. */
  answeredElsewhere = false;
  /** Whether a 429 has come from a call that went past the cache, so that each attempt must be paced from its start. */
  makesOwnCalls = false;
  usedAt = 0;
}

/** A worker's lanes. Each worker finds its own share of a provider's limit. */
export class Lanes {
  private readonly byKey = new Map<string, Lane>();

  get(key: string): Lane {
    const lane = this.byKey.get(key) ?? this.add(key);
    lane.usedAt = Date.now();
    return lane;
  }

  private add(key: string): Lane {
    for (const [other, { usedAt }] of this.byKey) if (Date.now() - usedAt > FORGET_MS) this.byKey.delete(other);
    const lane = new Lane();
    this.byKey.set(key, lane);
    return lane;
  }
}
