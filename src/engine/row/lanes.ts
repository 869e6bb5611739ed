import type { Model } from '../../models/model';
import { TASK_SLOT } from '../../runs/result';
import type { RunRecord } from '../../runs/run';
import type { Store } from '../../store/store';
import { OutageWatch } from './outage-watch';
import { Pacer } from './pacer';

const FORGET_MS = 10 * 60_000;

/** What tells the lanes of one pass from those of another. */
interface LaneScope {
  store: Store;
  run: RunRecord;
  origin: { model?: Model | undefined };
}

/** What a worker has learnt about the service behind one task or scorer, in one pass of a run. */
export class Lane {
  readonly outage = new OutageWatch();
  /** Whether the store has shown that the service answered another worker. */
  answeredElsewhere = false;
  /** Whether a 429 has come from a call that went past the cache, so that each attempt must be paced from its start. */
  makesOwnCalls = false;
  usedAt = 0;

  constructor(
    /** Lanes with the same provider have the same pacer. */
    readonly provider: string,
    readonly pacer = new Pacer(),
  ) {}
}

/** A worker's lanes. Each worker finds its own share of a provider's limit. */
export class Lanes {
  private readonly byKey = new Map<string, Lane>();

  get(scope: LaneScope, slot: string): Lane {
    const key = `${scope.run.ref} ${scope.run.pass} ${slot}`;
    const lane = this.byKey.get(key) ?? this.add(key, providerOf(scope, slot));
    lane.usedAt = Date.now();
    return lane;
  }

  private add(key: string, provider: string): Lane {
    for (const [other, { usedAt }] of this.byKey) if (Date.now() - usedAt > FORGET_MS) this.byKey.delete(other);
    const lane = new Lane(provider, [...this.byKey.values()].find((other) => other.provider === provider)?.pacer);
    this.byKey.set(key, lane);
    return lane;
  }
}

/**
 * Stands for whatever a slot calls, so that the runs of one definition, such as the variants of a matrix, slow down
 * together. Only `llm` tells where it calls, so any other task is taken to have one provider. A later pass starts
 * afresh, as the cause of its 429s has usually been mended.
 */
function providerOf({ store, run, origin }: LaneScope, slot: string): string {
  const model = slot === TASK_SLOT ? origin.model : undefined;
  return JSON.stringify([store.namespace, run.key, run.pass, slot, model?.endpoint ?? model?.provider]);
}
