import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { cachePath } from '../../server/cache-folder';
import { type Answer, type Briefing, BRIEFING_VARIABLE, CHANNEL_FD, type Report } from './protocol';

const TICK_MS = 250;
/** Beyond a call's own limit. The store may block the thread too, for up to 5 s. */
const SLACK_MS = 6000;
const DEFAULT_GRACE_MS = 3000;
/** For a block outside any task or scorer, which may be the command's own last work. */
const LONG_GRACE_MS = 15_000;

export interface Ending {
  pid: number;
  code: number | null;
  signal: NodeJS.Signals | null;
  /** Whether it ended of its own accord, so that `code` is the command's. */
  isDone: boolean;
  /** Whether a task or a scorer was in progress. */
  wasInCall: boolean;
  /** The code with which a task or a scorer called `process.exit`. */
  exitedWith?: number;
  /** Whether it was killed for being blocked. */
  wasBlocked: boolean;
}

/** One process that runs the command. It is killed if a task or a scorer blocks it past its timeout. */
export class SupervisedProcess {
  readonly ended: Promise<Ending>;
  private readonly child: ChildProcess;
  private state: Report = {};
  // Counted in ticks, since a clock would also count the time for which this process was suspended.
  private silentMs = 0;
  private isStopping = false;
  private wasBlocked = false;

  constructor(briefing: Briefing, answer: (report: Report) => Promise<Answer>) {
    this.child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
      stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
      // From version 22 on, Node keeps the modules that it has compiled there, which shortens the next start.
      env: { NODE_COMPILE_CACHE: cachePath('compiled'), ...process.env, [BRIEFING_VARIABLE]: JSON.stringify(briefing) },
    });
    const channel = this.child.stdio[CHANNEL_FD] as Duplex;
    // The channel fails when the child dies, which its exit tells.
    channel.on('error', () => undefined);
    createInterface(channel)
      .on('error', () => undefined)
      .on('line', (line) => {
        const report = JSON.parse(line) as Report;
        Object.assign(this.state, report);
        this.silentMs = 0;
        void answer(report).then((reply) => channel.write(`${JSON.stringify(reply)}\n`));
      });

    const ticks = setInterval(() => this.tick(), TICK_MS);
    const undertaker = startUndertaker(this.child);
    this.ended = new Promise<Ending>((resolve, reject) => {
      this.child.once('error', reject).once('exit', (code, signal) => {
        const { isDone = false, callLimitMs = 0, exitedWith } = this.state;
        const { pid = 0 } = this.child;
        resolve({ pid, code, signal, isDone, exitedWith, wasInCall: callLimitMs > 0, wasBlocked: this.wasBlocked });
      });
    }).finally(() => {
      clearInterval(ticks);
      undertaker?.kill('SIGKILL');
    });
  }

  /** From now on it is killed if it stays blocked for long. */
  hurry(): void {
    this.isStopping = true;
    this.silentMs = 0;
  }

  stop(signal: NodeJS.Signals): void {
    this.hurry();
    // On Windows this would kill it, and the console has told it already.
    if (process.platform !== 'win32') this.child.kill(signal);
  }

  kill(): void {
    this.child.kill('SIGKILL');
  }

  private tick(): void {
    this.silentMs += TICK_MS;
    if (this.silentMs <= this.patienceMs()) return;
    this.wasBlocked = true;
    this.kill();
  }

  /** How long it may stay silent. */
  private patienceMs(): number {
    const { callLimitMs = 0, graceMs = 0 } = this.state;
    const isInCall = callLimitMs > 0;
    if (this.isStopping) return Math.max(graceMs, isInCall ? DEFAULT_GRACE_MS : LONG_GRACE_MS);
    return isInCall ? callLimitMs + SLACK_MS : Infinity;
  }
}

/** Ends the child as soon as this process ends, even by `kill -9`. A blocked child would never notice. */
function startUndertaker({ pid }: ChildProcess): ChildProcess | undefined {
  if (process.platform === 'win32' || pid === undefined) return undefined;
  return spawn('/bin/sh', ['-c', 'read _; kill -9 "$0"', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  }).on('error', () => undefined);
}
