import type { Death } from '../../engine/row/known-deaths';
import type { Json } from '../../text/json';

/** Holds the child's {@link ChildState}. */
export const STATE_VARIABLE = 'EVALS_SUPERVISOR';

/** The child writes one {@link Report} a line here, and waits for a line with the {@link Answer}. */
export const CHANNEL_FD = 3;

/** What a child starts with. */
export interface ChildState {
  /** The supervisor's, which is the one that users know as the command's. */
  pid: number;
  /** What earlier children asked to have kept. */
  memory: Record<string, Json>;
  /** Of the latest children before this one. */
  deaths: Death[];
}

/** Any report is a sign of life. Each field stays in force until it is sent again. */
export interface Report {
  /** The longest that the tasks and scorers in progress may take, or 0 if there is none. */
  callLimitMs?: number;
  /** How long it may stay blocked once it has been asked to stop. */
  graceMs?: number;
  remember?: ChildState['memory'];
  /** Asks for the embedded Temporal server, which must outlive a child. */
  wantsServer?: true;
  /** Under `--watch`, asks whether there is something to run. The answer waits a moment for that. */
  wantsRound?: true;
  /** A file that the round has read. */
  sourceFile?: string;
  /** A file that the round is about to write. */
  writtenFile?: string;
  /** The round's definitions have loaded. */
  hasLoaded?: true;
  /** Like `remember`, which lasts for one round, but for the later rounds. */
  keep?: ChildState['memory'];
  /** A task or a scorer has called `process.exit` with this code. */
  exitedWith?: number;
  /** It is about to exit of its own accord. */
  isDone?: true;
}

export interface Answer {
  /** Of the embedded server. Absent when a server is configured. */
  serverPort?: number;
  /** The round that was asked for has begun. */
  hasRound?: boolean;
  /** A file has changed since the round began. */
  isOvertaken?: boolean;
}
