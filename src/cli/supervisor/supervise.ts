import { url as inspectorUrl } from 'node:inspector';
import { warn } from '../../common/warn';
import type { TemporalTarget } from '../../server/temporal-target';
import { EXIT } from '../exit-codes';
import { onStopSignal } from '../signals';
import { note } from '../terminal';
import type { Answer, Briefing, Report } from './protocol';
import { type Ending, SupervisedProcess } from './supervised-process';

const ALWAYS_LOCAL = /^(run|monitor run)( |$)/;
const MAY_RUN_ROWS = /^(retry|rescore|worker|dev)( |$)/;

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
  const briefing: Briefing = { pid: process.pid, memory: {} };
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
  async function answer({ remember, wantsServer }: Report): Promise<Answer> {
    Object.assign(briefing.memory, remember);
    const address = wantsServer && (await findServer().catch(() => undefined))?.embedded?.address;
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
      if (ending.isDone) return ending.code ?? EXIT.failed;
      if (stop.signal.aborted || !ending.wasInCall) {
        if (!stop.signal.aborted || ending.wasBlocked) note(`error: ${describe(ending)}.`);
        return EXIT.failed;
      }
      warn(`${describe(ending)}. A new one takes over, and a row that does this 3 times becomes an error.`);
      child = new SupervisedProcess(briefing, answer);
    }
  } finally {
    await (await target?.catch(() => undefined))?.embedded?.stop();
  }
}

function describe({ code, signal, wasBlocked, wasInCall }: Ending): string {
  if (wasBlocked) return 'a task or a scorer blocked the process that runs them, which had to be killed';
  const how = signal === null ? `exited with ${code ?? 0}` : `was ended by ${signal}`;
  const why = signal === 'SIGABRT' || signal === 'SIGKILL' ? ', perhaps for lack of memory,' : '';
  return wasInCall
    ? `the process that runs tasks and scorers ${how}${why} while rows were in progress`
    : `the process that does the command's work ${how}${why} before that was done`;
}
