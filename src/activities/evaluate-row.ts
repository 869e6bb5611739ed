import { enterPass } from '../engine/row/enter-pass';
import { supersededPass } from '../engine/row/holder';
import type { RowScope } from '../engine/row/row-state';
import { describeTrouble, waitOf, workRow } from '../engine/row/work-row';
import type { StepScope } from '../engine/run-scope';
import { invalidInput } from '../errors/errors';
import type { RowEnding } from '../runs/pass';
import type { Result, Slots } from '../runs/result';
import { addCharges, NO_CHARGES } from '../runs/spending';
import type * as contracts from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import { PROVIDER_BATCH } from '../store/provider-batches';
import { plainFailure } from './failure';

export async function evaluateRow(
  { index, pass }: InputOf<typeof contracts.evaluateRow>,
  step: StepScope,
): Promise<contracts.RowOutcome> {
  const scope = await enterPass(step, pass);
  const { store, run, holder } = scope;
  if (index >= run.total) throw invalidInput(`Run "${run.id}" has ${run.total} rows, and none at index ${index}.`);
  for (;;) {
    const claim = await holder.claim(step.signal, index);
    if (!('row' in claim)) {
      step.signal.throwIfAborted();
      const stored = await store.results.read(run.ref, { from: index, to: index + 1 });
      return outcomeOf(scope, index, stored.get(index) ?? new Map<string, Result>(), claim.dueInMs);
    }
    const abort = (): void => claim.controller.abort(scope.signal.reason);
    scope.signal.addEventListener('abort', abort);
    const ending = await workRow(scope, claim).finally(() => scope.signal.removeEventListener('abort', abort));
    scope.metrics.flush();
    const wasHeld = await holder.release(claim, ending);
    // A row that was taken over is reported once its new holder is done with it.
    if (!wasHeld || (ending.status === 'pending' && ending.wait === undefined)) continue;
    return outcomeOf(scope, index, claim.slots, ending.wait && Math.max(0, ending.wait.retryAt - Date.now()), ending);
  }
}

/** Failing the activity is what shows a row and its cause in the Temporal UI. As BENIGN, it is not logged as a bug. */
function outcomeOf(
  scope: RowScope,
  index: number,
  slots: Slots,
  dueInMs: number | undefined,
  ending?: RowEnding,
): contracts.RowOutcome {
  const { run, holder } = scope;
  const { report } = holder;
  if (report === undefined || holder.isSuperseded) throw supersededPass(run);
  const category = 'BENIGN';
  const wait = waitOf(scope, slots);
  if (dueInMs !== undefined && wait?.awaited !== PROVIDER_BATCH) {
    // The built-in workflows ask for these types back, and give the row's place to another. For others, Temporal retries.
    const [type, message] =
      wait === undefined || wait.kind === 'backoff'
        ? ['RowRetrying', `Row ${index}: ${describeTrouble(scope, slots, 'retrying')}`]
        : ['RowWaiting', `Row ${index} waits for ${wait.reason} until ${new Date(wait.until).toISOString()}`];
    const details = [{ dueInMs, report } satisfies contracts.RowWait];
    throw plainFailure({ type, message, category, nextRetryDelay: Math.max(dueInMs, 1), details });
  }

  const results = [...slots.values()];
  const ofThisPass = results.filter(({ pass }) => pass === run.pass);
  const { usd, unpriced } = results.map(({ charges }) => charges).reduce(addCharges, NO_CHARGES);
  const judged = scope.judge(slots).status;
  // A halt leaves the error of an earlier pass to be redone.
  const isLeft = ending === undefined && judged === 'error' && !ofThisPass.some(({ state }) => state === 'error');
  const status = isLeft ? 'pending' : judged;
  const outcome = {
    status,
    tokens: ofThisPass.reduce((sum, { passTokens }) => sum + passTokens, 0),
    usd: usd ?? undefined,
    unpriced: unpriced > 0 || undefined,
    halt: status === 'pending' ? report.halted : undefined,
    worked: ofThisPass.length > 0,
    sharedCause: ending?.sharedCause,
    report,
  };
  if (status !== 'error') return outcome;
  const message = `Row ${index}: ${describeTrouble(scope, slots, 'error')}`;
  throw plainFailure({ type: 'RowFailed', message, category, nonRetryable: true, details: [outcome] });
}
