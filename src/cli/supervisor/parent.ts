// The process that users know as the command. It starts the child that does the work, and holds what must outlive one.
import { type ChildProcess, spawn } from 'node:child_process';
import { url as inspectorUrl } from 'node:inspector';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { warn } from '../../errors/warn';
import { cachePath } from '../../temporal-server/cache-folder';
import type { TemporalTarget } from '../../temporal-server/temporal-target';
import { EXIT } from '../exit-codes';
import { onStopSignal } from '../signals';
import { note } from '../terminal';
import { Rounds } from '../watch/rounds';
import { type Answer, CHANNEL_FD, type ChildState, STATE_VARIABLE, type Report } from './protocol';

const ALWAYS_LOCAL = /^(run|monitor run)( |$)/;
const MAY_RUN_ROWS = /^(retry|rescore|worker|dev)( |$)/;
/** A worker may live for months, and its child's state travels in the environment. */
const DEATHS_KEPT = 20;
const TICK_MS = 250;
/** Beyond a call's own limit. The store may block the thread too, for up to 5 s. */
const SLACK_MS = 6000;
const DEFAULT_GRACE_MS = 3000;
/** For a block outside any task or scorer, which may be the command's own last work. */
const LONG_GRACE_MS = 15_000;

/** Whether these arguments ask for a command that runs users' tasks and scorers. A debugger wants those in its own process. */
export function needsSupervisor(args: string[]): boolean {
  const runsRows = [ALWAYS_LOCAL, MAY_RUN_ROWS].some((commands) => commands.test(args.join(' ')));
  return runsRows && !args.includes('--help') && !args.includes('-h') && inspectorUrl() === undefined;
}

/**
 * Runs the command in a child process, and gives its exit code. This process runs no user's code, so it always hears a
 * signal. When a task or a scorer ends or blocks the child, another takes over, and the engine finds the row at fault.
 */
export async function supervise(args: string[]): Promise<number> {
  const rounds = new Rounds(() => child.expectStop());
  const newChildState = (): ChildState => ({ pid: process.pid, memory: { ...rounds.memory }, deaths: [] });
  let childState = newChildState();
  let target: Promise<TemporalTarget> | undefined;
  let failure: { error: unknown } | undefined;
  const stop = new AbortController();

  function fail(error: unknown): void {
    failure ??= { error };
    child.kill();
  }
  function findServer(): Promise<TemporalTarget> {
    if (target !== undefined) return target;
    target = import('../../temporal-server/temporal-target').then(({ findOrStartTemporal }) => findOrStartTemporal());
    target.then(({ embedded }) => Promise.all([embedded?.ready(), embedded?.crashed])).catch(fail);
    return target;
  }
  async function answer(report: Report): Promise<Answer> {
    Object.assign(childState.memory, report.remember);
    if (!report.wantsServer) return rounds.answer(report);
    const address = (await findServer().catch(() => undefined))?.embedded?.address;
    return address ? { serverPort: Number(address.split(':')[1]) } : {};
  }

  let child = new Child(childState, answer);
  // The server starts up while the child loads its code.
  if (ALWAYS_LOCAL.test(args.join(' '))) void findServer();
  onStopSignal((signal) => {
    stop.abort();
    child.stop(signal);
  });

  try {
    for (;;) {
      const ending = await child.ended;
      if (failure !== undefined) throw failure.error;
      if (stop.signal.aborted) {
        if (ending.wasBlocked) note('error: the command was blocked, as by a busy loop, and had to be killed.');
        return rounds.verdict ?? codeOf(ending);
      }
      if (ending.wasInCall && !ending.isDone && !rounds.isOvertaken) {
        const how = describe(ending);
        warn(`the process that runs rows ${how}. A new one takes over, and a row that does this 3 times is an error.`);
        childState.deaths = [...childState.deaths, { pid: ending.pid, how }].slice(-DEATHS_KEPT);
      } else {
        if (!ending.isDone && !rounds.isOvertaken)
          note(`error: before the command's work was done, its process ${describe(ending)}.`);
        if (!rounds.isUnderWay || !rounds.end(codeOf(ending))) return codeOf(ending);
        childState = newChildState();
      }
      child = new Child(childState, answer);
    }
  } finally {
    rounds.close();
    await (await target?.catch(() => undefined))?.embedded?.stop();
  }
}

const codeOf = ({ isDone, code }: Ending): number => (isDone && code !== null ? code : EXIT.failed);

/** Completes "the process…". */
function describe({ code, signal, exitedWith, wasBlocked }: Ending): string {
  if (wasBlocked) return 'was blocked past the rowTimeout, as by a busy loop, and had to be killed';
  if (exitedWith !== undefined) return `ended because a task or a scorer called process.exit(${exitedWith})`;
  if (signal === null) return `exited with ${code ?? 0}`;
  // V8 aborts when its heap is full, and the kernel kills when the machine's memory is.
  const mayLackMemory = signal === 'SIGABRT' || signal === 'SIGKILL';
  return `was ended by ${signal}${mayLackMemory ? ', as happens when it runs out of memory' : ''}`;
}

interface Ending {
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
class Child {
  readonly ended: Promise<Ending>;
  private readonly process: ChildProcess;
  private state: Report = {};
  // Counted in ticks, since a clock would also count the time for which this process was suspended.
  private silentMs = 0;
  private isStopping = false;
  private wasBlocked = false;

  constructor(childState: ChildState, answer: (report: Report) => Promise<Answer>) {
    this.process = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], {
      stdio: ['inherit', 'inherit', 'inherit', 'pipe'],
      // From version 22 on, Node keeps the modules that it has compiled there, which shortens the next start.
      env: { NODE_COMPILE_CACHE: cachePath('compiled'), ...process.env, [STATE_VARIABLE]: JSON.stringify(childState) },
    });
    const channel = this.process.stdio[CHANNEL_FD] as Duplex;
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
    const killer = killWithParent(this.process);
    this.ended = new Promise<Ending>((resolve, reject) => {
      this.process.once('error', reject).once('exit', (code, signal) => {
        const { isDone = false, callLimitMs = 0, exitedWith } = this.state;
        const { pid = 0 } = this.process;
        resolve({ pid, code, signal, isDone, exitedWith, wasInCall: callLimitMs > 0, wasBlocked: this.wasBlocked });
      });
    }).finally(() => {
      clearInterval(ticks);
      killer?.kill('SIGKILL');
    });
  }

  /** From now on it is killed if it stays blocked for long. */
  expectStop(): void {
    this.isStopping = true;
    this.silentMs = 0;
  }

  stop(signal: NodeJS.Signals): void {
    this.expectStop();
    // On Windows this would kill it, and the console has told it already.
    if (process.platform !== 'win32') this.process.kill(signal);
  }

  kill(): void {
    this.process.kill('SIGKILL');
  }

  private tick(): void {
    this.silentMs += TICK_MS;
    if (this.silentMs <= this.allowedSilenceMs()) return;
    this.wasBlocked = true;
    this.kill();
  }

  private allowedSilenceMs(): number {
    const { callLimitMs = 0, graceMs = 0 } = this.state;
    const isInCall = callLimitMs > 0;
    if (this.isStopping) return Math.max(graceMs, isInCall ? DEFAULT_GRACE_MS : LONG_GRACE_MS);
    return isInCall ? callLimitMs + SLACK_MS : Infinity;
  }
}

/** Ends the child as soon as this process ends, even by `kill -9`. A blocked child would never notice. */
function killWithParent({ pid }: ChildProcess): ChildProcess | undefined {
  if (process.platform === 'win32' || pid === undefined) return undefined;
  return spawn('/bin/sh', ['-c', 'read _; kill -9 "$0"', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  }).on('error', () => undefined);
}
