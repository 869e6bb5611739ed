import type { OwnFailure } from '../steps/failures';
import { isCommandQueue } from '../steps/inputs';
import type { RunSummary } from '../steps/summary';
import type { PassState } from './pass-state';

/** Gives the failure of a pass that did too little to count as a result. Missing a gate is a result. */
export function guard(summary: RunSummary, { settings, report }: PassState): OwnFailure | undefined {
  if (summary.stoppedEarly !== undefined) return undefined;
  const { halted, counts } = report;
  const { total, persisted, pending, error } = summary.rows;
  const why = explain(summary, halted);
  if (total > 0 && persisted === 0) {
    const what = total === 1 ? 'The only row got no score.' : `None of the ${total} rows got a score.`;
    return { type: 'NoRowsPersisted', message: what + why };
  }
  if (total > 0 && persisted / total < settings.minPersistedRatio) {
    return {
      type: 'TooFewRowsPersisted',
      message: `Only ${persisted} of ${total} rows got a score, under the minPersistedRatio of ${settings.minPersistedRatio}.${why}`,
    };
  }
  // A halt that came with the last rows kept nothing from being done. Errors of an earlier pass are still to do.
  if (halted !== undefined && (pending > 0 || error > counts.error)) {
    return { type: 'RunHalted', message: `${pending} of ${total} rows ${pending === 1 ? 'is' : 'are'} pending.${why}` };
  }
  return undefined;
}

function explain({ runId, errors, rows }: RunSummary, halted: string | undefined): string {
  const causes = errors.slice(0, 5).map(({ cause, scorer, count }) => `${count} × ${cause} in ${scorer ?? 'the task'}`);
  if (rows.skipped > 0) causes.push(`${rows.skipped} × skipped for lack of evidence`);
  return (
    (halted === undefined ? '' : ` The run halted because ${halted}.`) +
    (causes.length === 0 ? '' : ` Causes: ${causes.join(', ')}.`) +
    // An error's message may quote a row, so history holds only its cause.
    (errors.length === 0 ? '' : ` For the full text, run "temporal-evals show ${runId}".`)
  );
}

/** What to do about a failed pass. A command's queue dies with it, so a reset there would wait for ever. */
export function advice(runId: string, taskQueue: string): string {
  const retry = `run "temporal-evals retry ${runId}"`;
  const how = isCommandQueue(taskQueue) ? retry : `reset this workflow to any event or ${retry}`;
  return `Fix the cause, then ${how}: only errors and pending rows are redone.`;
}
