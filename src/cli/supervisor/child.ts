// The side of the process that does a command's work.
import { readSync, writeSync } from 'node:fs';
import { beforeEachCall, openCallLimitMs } from '../../engine/row/call';
import { learnOfDeaths } from '../../engine/row/known-deaths';
import type { Json } from '../../text/json';
import { type Answer, type ChildState, STATE_VARIABLE, CHANNEL_FD, type Report } from './protocol';

const HEARTBEAT_MS = 250;

const given = process.env[STATE_VARIABLE];
// A task may run this command line too, as a command of its own.
Reflect.deleteProperty(process.env, STATE_VARIABLE);
const unsupervised: ChildState = { pid: process.pid, memory: {}, deaths: [] };
const { pid, memory, deaths } = given === undefined ? unsupervised : (JSON.parse(given) as ChildState);
learnOfDeaths(deaths);

/** Without a supervisor, all of this file still works, and nothing is sent. */
export const isSupervised = given !== undefined;

export const commandPid = pid;

/**
 * Waits for the answer without giving up the thread. So a report has arrived before the code that follows can block or
 * die, and freezing the command's process freezes its work too.
 */
export function report(message: Report): Answer {
  if (!isSupervised) return {};
  const buffer = Buffer.alloc(256);
  try {
    writeSync(CHANNEL_FD, `${JSON.stringify(message)}\n`);
    return JSON.parse(buffer.toString('utf8', 0, readSync(CHANNEL_FD, buffer))) as Answer;
  } catch {
    // The supervisor is gone, so the command has been killed.
    process.kill(process.pid, 'SIGKILL');
    return {};
  }
}

/** Tells the supervisor that this process is alive, and for how long a task or a scorer may keep it silent. */
export function startHeartbeats(): void {
  let last = { at: 0, callLimitMs: 0 };
  function beat(): void {
    last = { at: Date.now(), callLimitMs: openCallLimitMs() };
    report({ callLimitMs: last.callLimitMs });
  }
  setInterval(beat, HEARTBEAT_MS).unref();
  beforeEachCall(() => {
    if (openCallLimitMs() > last.callLimitMs || Date.now() - last.at > HEARTBEAT_MS) beat();
  });
}

/** What this process, or one that died before it, has kept under that name. */
export const recall = (name: string): Json | undefined => (Object.hasOwn(memory, name) ? memory[name] : undefined);

/** Keeps a value for the process that takes over if this one dies. */
export function remember(name: string, value: Json): void {
  memory[name] = value;
  report({ remember: { [name]: value } });
}

/** Keeps a value for the later rounds of `--watch`. */
export function keepForLaterRounds(name: string, value: Json): void {
  report({ keep: { [name]: value } });
}

/** Makes a name once for the whole command or round, however many processes that takes. */
export function lastingName(purpose: string, make: () => string): string {
  const known = recall(purpose);
  if (typeof known === 'string') return known;
  const name = make();
  remember(purpose, name);
  return name;
}
