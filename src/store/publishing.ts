import { type AlertEvent, type AlertState, NO_ALERTS, type PublishFailure } from '../publish/alert';
import type { Database } from './database';
import { Notes } from './notes';

/** The alerts of a monitor or a scheduled evaluation, and how its destinations stand. One value, so that a change and its events are written at once. */
export interface KeyPublishing {
  alerts: AlertState;
  /** By destination: the events that it has yet to take, the oldest first. */
  outbox: Record<string, AlertEvent[]>;
  /** By destination: its last failure, until it next takes something. */
  failures: Record<string, PublishFailure & { runId: string; at: number }>;
  /** By destination: the name under which version 0.2 marked the scores that it had sent there. */
  formerNames?: Record<string, string>;
}

/** How one destination fared with one run. */
export interface RunPublishing {
  pass: number;
  /** The scores of that pass were sent for the rows below this index. */
  next?: number;
  failure?: PublishFailure;
}

const NOTHING_YET: KeyPublishing = { alerts: NO_ALERTS, outbox: {}, failures: {} };

/** What was published and what is due. It holds no row's text and no destination's address. */
export class PublishingStore {
  private readonly keys;

  constructor(
    private readonly db: Database,
    private readonly namespace: string,
  ) {
    this.keys = new Notes<KeyPublishing>(db, namespace, 'publishing');
  }

  async ofKey(key: string): Promise<KeyPublishing> {
    return (await this.keys.get(key)) ?? NOTHING_YET;
  }

  /** @param change Is called again if another worker wrote first. */
  async updateKey(key: string, change: (present: KeyPublishing) => KeyPublishing): Promise<void> {
    await this.keys.update(key, (present = NOTHING_YET) => change(present));
  }

  /** By destination. */
  async ofRun(id: string): Promise<Record<string, RunPublishing>> {
    const run = await this.db
      .selectFrom('runs')
      .select('publishing')
      .where((row) => row.and({ namespace: this.namespace, id }))
      .executeTakeFirst();
    return JSON.parse(run?.publishing ?? '{}') as Record<string, RunPublishing>;
  }

  async setOfRun(id: string, destinations: Record<string, RunPublishing>): Promise<void> {
    await this.db
      .updateTable('runs')
      .set({ publishing: JSON.stringify(destinations) })
      .where((row) => row.and({ namespace: this.namespace, id }))
      .execute();
  }
}
