import { url as inspectorUrl } from 'node:inspector';
import { warn } from '../../common/warn';
import type { TemporalTarget } from '../../server/temporal-target';
import { EXIT } from '../exit-codes';
import { onStopSignal } from '../signals';
import { note } from '../terminal';
import type { Answer, Briefing, Report } from './protocol';
import { Rounds } from './rounds';
import { type Ending, SupervisedProcess } from './supervised-process';

const ALWAYS_LOCAL = /^(run|monitor run)( |$)/;
const MAY_RUN_ROWS = /^(retry|rescore|worker|dev)( |$)/;
/** A worker may live for months, and its briefing travels in the environment. */
const DEATHS_KEPT = 20;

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
  const rounds = new Rounds(() => child.hurry());
  const newBriefing = (): Briefing => ({ pid: process.pid, memory: { ...rounds.memory }, deaths: [] });
  let briefing = newBriefing();
  let target: Promise<TemporalTarget> | undefined;
  let failure: { error: unknown } | undefined;
  const stop = new AbortController();

  function fail(error: unknown): void {
    failure ??= { error };
    child.kill();
  }
  function findServer(): Promise<TemporalTarget> {
    if (target !== undefined) return target;
    target = import('../../server/temporal-target').then(({ findOrStartTemporal }) => findOrStartTemporal());
    target.then(({ embedded }) => Promise.all([embedded?.ready(), embedded?.crashed])).catch(fail);
    return target;
  }
  async function answer(report: Report): Promise<Answer> {
    Object.assign(briefing.memory, report.remember);
    if (!report.wantsServer) return rounds.answer(report);
    const address = (await findServer().catch(() => undefined))?.embedded?.address;
    return address ? { serverPort: Number(address.split(':')[1]) } : {};
  }

  let child = new SupervisedProcess(briefing, answer);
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
        briefing.deaths = [...briefing.deaths, { pid: ending.pid, how }].slice(-DEATHS_KEPT);
      } else {
        if (!ending.isDone && !rounds.isOvertaken)
          note(`error: before the command's work was done, its process ${describe(ending)}.`);
        if (!rounds.isUnderWay || !rounds.end(codeOf(ending))) return codeOf(ending);
        briefing = newBriefing();
      }
      child = new SupervisedProcess(briefing, answer);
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
