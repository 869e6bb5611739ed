import type { Verdict } from '../runs/verdict';

export const EXIT = { passed: 0, missedGate: 1, refused: 2, failed: 3 } as const;

const CODES: Record<Verdict['outcome'], number> = {
  passed: EXIT.passed,
  missed: EXIT.missedGate,
  inconclusive: EXIT.missedGate,
  errors: EXIT.missedGate,
  regressed: EXIT.missedGate,
  unfinished: EXIT.missedGate,
  notComparable: EXIT.refused,
  refused: EXIT.refused,
  running: EXIT.failed,
  cancelled: EXIT.failed,
  failed: EXIT.failed,
};

// Kept here and not in `process.exitCode`, which a user's code may set too.
let worst: number = EXIT.passed;
let verdicts = 0;

export const exitCode = (): number => worst;

/** Whether the exit code tells how runs went, and not only whether the command could do its work. */
export const hasVerdict = (): boolean => verdicts > 0;

/** Keeps the worst code of several. */
export function raiseExitCode(code: number): void {
  worst = Math.max(worst, code);
}

export function exitBy({ outcome }: Pick<Verdict, 'outcome'>): void {
  verdicts++;
  raiseExitCode(CODES[outcome]);
}
