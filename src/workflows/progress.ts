import { defineQuery, setCurrentDetails, setHandler } from '@temporalio/workflow';
import { PROGRESS_QUERY } from '../steps/inputs';
import type { RunProgress } from '../steps/summary';
import type { PassState } from './pass-state';

/** Shows a pass's counts through the `progress` query and in the workflow's details. Neither adds to history. */
export class Progress {
  private phase: RunProgress['phase'] = 'loading';

  constructor(private pass?: PassState) {
    setHandler(defineQuery<RunProgress>(PROGRESS_QUERY), () => this.read(), { description: 'Counts the rows so far.' });
    this.show();
  }

  enter(phase: RunProgress['phase'], pass = this.pass): void {
    this.phase = phase;
    this.pass = pass;
    this.show();
  }

  show(): void {
    const { phase, total, passed, failed, error, skipped, pending, tokens, usd, unpriced, waiting } = this.read();
    const time = waiting?.since === undefined ? `until ${waiting?.until ?? ''}` : `since ${waiting.since}`;
    const wait = waiting === undefined ? '' : ` **Waiting** for ${waiting.reason} ${time}.`;
    const cost = usd === undefined ? '' : ` It has cost ${unpriced ? 'at least ' : ''}$${usd.toFixed(4)}.`;
    setCurrentDetails(
      phase === 'loading'
        ? 'Loading rows'
        : `**${total - pending} of ${total} rows**: ${passed} passed, ${failed} failed, ${error} ${error === 1 ? 'error' : 'errors'}, ` +
            `${skipped} skipped, ${pending} pending. ${tokens} tokens in this pass.${cost}${wait}`,
    );
  }

  private read(): RunProgress {
    const { total = 0, continued = false, report, sync } = this.pass ?? {};
    const { tokens = 0, usd, unpriced } = report ?? {};
    const { passed = 0, failed = 0, error = 0, skipped = 0 } = report?.counts ?? {};
    const pending = Math.max(0, total - passed - failed - error - skipped);
    const until = new Date(Math.max(sync?.at ?? 0, Date.now())).toISOString();
    const batchWait = sync?.waiting && { rows: pending, reason: sync.waiting.reason, since: sync.waiting.since, until };
    const waiting =
      this.phase === 'evaluating' && report?.halted === undefined ? (report?.waiting ?? batchWait) : undefined;
    return {
      phase: this.phase,
      total,
      passed,
      failed,
      error,
      skipped,
      pending,
      tokens,
      usd,
      unpriced,
      continued,
      waiting,
    };
  }
}
