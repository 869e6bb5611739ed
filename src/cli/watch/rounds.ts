import { plural } from '../../text/text';
import { EXIT } from '../exit-codes';
import type { Answer, Report } from '../supervisor/protocol';
import { note } from '../terminal';
import { WatchedFiles } from './watched-files';

/** A child is blocked while it waits for an answer, so it gets one after this long, and asks again. */
const ANSWER_WITHIN_MS = 200;

/**
 * The supervisor's side of `run --watch`. Each round has a child of its own, so no edited module is ever stale. That
 * child starts when the last one ends, and makes itself ready while the user edits. Other commands have no rounds.
 */
export class Rounds {
  /** What the children have asked to have kept for later rounds. */
  readonly memory: NonNullable<Report['keep']> = {};
  isUnderWay = false;
  private lastCode?: number;
  /** Whether a file has changed since the latest round began. */
  private isStale = false;
  private hasLoaded = false;
  private wake?: () => void;
  private readonly files = new WatchedFiles(() => this.noteChange());

  /** @param onStale Called when a file changes under a round. */
  constructor(private readonly onStale: () => void) {}

  get isOvertaken(): boolean {
    return this.isUnderWay && this.isStale;
  }

  /** The exit code of the latest round, for as long as it holds for the files as they are. */
  get verdict(): number | undefined {
    if (this.isUnderWay) return undefined;
    return this.isStale || this.files.hasChanged ? EXIT.failed : this.lastCode;
  }

  async answer({ wantsRound, sourceFile, writtenFile, hasLoaded, keep }: Report): Promise<Answer> {
    Object.assign(this.memory, keep);
    if (sourceFile !== undefined) this.files.add(sourceFile);
    if (writtenFile !== undefined) this.files.noteWritten(writtenFile);
    if (hasLoaded) this.hasLoaded = true;
    if (!wantsRound) return { isOvertaken: this.isOvertaken };

    const isDue = (): boolean => this.lastCode === undefined || this.isStale;
    if (!isDue()) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        setTimeout(resolve, ANSWER_WITHIN_MS);
      });
    }
    if (isDue()) this.begin();
    return { hasRound: this.isUnderWay };
  }

  /** Ends the round, and says whether a change could bring another. */
  end(code: number): boolean {
    this.isUnderWay = false;
    this.lastCode = code;
    this.files.endRound({ hasLoaded: this.hasLoaded });
    if (this.isStale) return true;
    if (this.files.size > 0) note(`\nWatching ${plural(this.files.size, 'file')}. Press Ctrl-C to stop.`);
    return this.files.size > 0;
  }

  close(): void {
    this.files.close();
  }

  private begin(): void {
    if (this.lastCode !== undefined) note(`\n── A file changed at ${new Date().toTimeString().slice(0, 8)} ──`);
    this.isUnderWay = true;
    this.isStale = false;
    this.hasLoaded = false;
    this.files.beginRound();
  }

  private noteChange(): void {
    if (this.isUnderWay && !this.isStale) this.onStale();
    this.isStale = true;
    this.wake?.();
  }
}
