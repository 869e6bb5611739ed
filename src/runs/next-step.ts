import { shellWord } from '../text/text';
import type { RunReader } from './reader';
import { refusalOf } from './verdict';

export interface NextStep {
  /** It ends where the command begins, if there is one. */
  text: string;
  command?: string;
}

/** How to go on with a run that has ended with work left to do. */
export function nextStep({ summary, rescoreOf }: Pick<RunReader, 'summary' | 'rescoreOf'>): NextStep | undefined {
  const { runId, status, rows, errors } = summary;
  const command = `temporal-evals retry ${shellWord(runId)}`;
  // What refused one pass would refuse the next too, and its message has the ways on.
  if (status === 'running' || refusalOf(summary) !== undefined) return undefined;
  if (status === 'failed') return { text: 'Fix the cause, then:', command };
  if (status === 'completed' && summary.stoppedEarly !== undefined) return { text: 'To run the other rows:', command };
  if (status === 'cancelled' || rows.pending > 0) return { text: 'To go on:', command };
  if (rows.error === 0) return undefined;
  if (rescoreOf !== undefined && errors.every(({ scorer }) => scorer === undefined))
    return { text: 'The run that was rescored has no output for those rows. Retry that one, then rescore it again.' };
  return { text: 'To redo the errors:', command };
}
