import { blameCurrentCall } from '../engine/row/current-call';

/** Keeps a task or a scorer that calls `process.exit(0)` from looking like a pass. Gives the function that ends that. */
export function guardExitCode(): () => void {
  const onExit = (code: number): void => {
    const problem = `A task or a scorer called process.exit(${code}), so its run did not finish.`;
    if (!blameCurrentCall(new Error(problem))) return;
    process.stderr.write(`error: ${problem}\n`);
    if (code === 0) process.exitCode = 3;
  };
  process.on('exit', onExit);
  return () => process.off('exit', onExit);
}
