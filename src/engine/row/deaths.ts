import { isDead, parseHolder } from '../../store/leases';
import type { Abortable } from './abort';
import { knownDeaths } from './known-deaths';

export const PROCESS_DIED = 'process died';

/** @param holder The one that died with only this row in progress. */
export function explainDeath(holder = ''): string {
  const { how = 'died. A task or a scorer may run out of memory, call process.exit or block for good' } =
    knownDeaths().find(({ pid }) => isDead(holder) && pid === parseHolder(holder).pid) ?? {};
  return (
    `With only this row in progress, the process ${how}. ` +
    'That makes 3 deaths with this row. Fix the cause, and a retry tries it again.'
  );
}

interface Entrant {
  alone: boolean;
  admit: () => void;
}

/** Lets any number of rows run together, or one alone. They enter in the order in which they came. */
class SoloGate {
  private inside = 0;
  private isTaken = false;
  private readonly queue = new Set<Entrant>();

  async run<Value>(alone: boolean, signal: Abortable, work: () => Promise<Value>): Promise<Value> {
    if (this.queue.size === 0 && this.hasRoom(alone)) this.enter(alone);
    else await this.waitInLine(alone, signal);
    try {
      return await work();
    } finally {
      this.inside--;
      this.isTaken = false;
      this.admitNext();
    }
  }

  private hasRoom(alone: boolean): boolean {
    return alone ? this.inside === 0 : !this.isTaken;
  }

  private enter(alone: boolean): void {
    this.inside++;
    this.isTaken = alone;
  }

  private waitInLine(alone: boolean, signal: Abortable): Promise<void> {
    return new Promise((resolve, reject) => {
      if (signal.aborted) throw signal.reason;
      const leave = (): void => {
        this.queue.delete(entrant);
        this.admitNext();
        const reason = signal.reason as Error;
        reject(reason);
      };
      const admit = (): void => {
        signal.removeEventListener('abort', leave);
        resolve();
      };
      const entrant = { alone, admit };
      this.queue.add(entrant);
      signal.addEventListener('abort', leave);
    });
  }

  private admitNext(): void {
    for (const entrant of this.queue) {
      if (!this.hasRoom(entrant.alone)) return;
      this.queue.delete(entrant);
      this.enter(entrant.alone);
      entrant.admit();
    }
  }
}

/** One for the whole process, since a death takes the rows of all its runs and workers. */
export const soloGate = new SoloGate();
