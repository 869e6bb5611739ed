import type { RunSummary } from '../steps/summary';

export const EXIT = { passed: 0, missedGate: 1, refused: 2, failed: 3 } as const;

export function exitCodeOf({ status, passed }: Pick<RunSummary, 'status' | 'passed'>): number {
  if (status !== 'completed') return EXIT.failed;
  return passed ? EXIT.passed : EXIT.missedGate;
}

/** Keeps the worst code of several runs. */
export function raiseExitCode(code: number): void {
  process.exitCode = Math.max(Number(process.exitCode ?? 0), code);
}
