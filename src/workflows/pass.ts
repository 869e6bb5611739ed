import { CancellationScope, isCancellation, sleep, workflowInfo } from '@temporalio/workflow';
import type { GatedSummary } from '../steps/comparison';
import { type closeRun, syncProviderBatches } from '../steps/contracts';
import type { InputOf } from '../steps/define-step';
import type { RunSummary } from '../steps/summary';
import { callStep, failureOf, plainFailure } from './call-step';
import { Deliveries } from './deliveries';
import { advice, guard } from './guard';
import { newPass, type PassState } from './pass-state';
import type { Progress } from './progress';
import { RowScheduler } from './row-scheduler';
import { steps } from './steps';

/** OpenAI takes up to 10 minutes. */
const CANCEL_BATCHES_MS = 20 * 60_000;
const SUMMARY_POLL_MS = 2000;
/** Polls grow slower, so that a wait of hours still makes a short history. */
const SUMMARY_POLL_GROWTH = 1.1;

/** What sets an evaluation's pass apart from a monitor's. */
export interface PassPlan {
  key: string;
  load(execution: string): Promise<{ continued: boolean }>;
  waitForSummaryMs?: number;
}

export type SegmentEnd = { summary: GatedSummary } | { carried: PassState };

/** Runs one segment of a pass: all of it, unless the history grows long. However the pass ends, the store learns it. */
export async function runPass(
  plan: PassPlan,
  execution: string,
  progress: Progress,
  carried?: PassState,
): Promise<SegmentEnd> {
  const continued = carried?.continued ?? (await outsidePass(plan, plan.load(execution))).continued;
  let pass = carried;
  try {
    pass ??= await open(plan, execution, continued);
    progress.enter('evaluating', pass);
    const deliveries = new Deliveries(pass, execution);
    if (await new RowScheduler(pass, execution, deliveries, () => progress.show()).run()) return { carried: pass };

    progress.enter('finishing');
    await deliveries.finish();
    const summary = await steps.fetchSummary({ execution }, { summary: `${pass.total} rows` });
    const failure = guard(summary, pass);
    if (failure !== undefined) throw plainFailure(failure);
    await awaitRemote(summary, execution, plan.waitForSummaryMs ?? pass.settings.waitForSummaryMs);
    return { summary: await close({ execution, pass: pass.report.pass, status: 'completed' }, 'Completed') };
  } catch (error) {
    if (isCancellation(error) && pass?.settings.usesBatchApi)
      await CancellationScope.nonCancellable(() => cancelBatches(pass?.report.pass));
    throw await CancellationScope.nonCancellable(() => closeAfter(error, execution, pass?.report.pass));
  } finally {
    progress.enter('ended');
  }
}

async function open({ key }: PassPlan, execution: string, continued: boolean): Promise<PassState> {
  await steps.reconcile({ execution }, { summary: key });
  return newPass(
    await steps.createRun({ execution }, { summary: continued ? 'Another pass' : 'First pass' }),
    continued,
  );
}

/** Closes the run, and then publishes if `closeRun` asks for that. A window whose source is down has no settings that could. */
async function close(ending: InputOf<typeof closeRun>, label: string): Promise<GatedSummary> {
  const { publishWith, ...summary } = await steps.closeRun(ending, { summary: label });
  // Its failure shows in the Temporal UI and in the store, and is no failure of the run.
  if (publishWith !== undefined) await steps.publishEvents({}, { summary: summary.key }).catch(() => undefined);
  return summary;
}

async function awaitRemote(first: RunSummary, execution: string, waitMs: number): Promise<void> {
  const deadline = Date.now() + waitMs;
  let delay = SUMMARY_POLL_MS;
  for (let { remote } = first; remote?.finished === false && Date.now() < deadline; delay *= SUMMARY_POLL_GROWTH) {
    await sleep(Math.ceil(Math.min(delay, deadline - Date.now())), {
      summary: 'Until the service has counted every row',
    });
    ({ remote } = await steps.fetchSummary({ execution }, { summary: `${remote.counts.pending} rows pending there` }));
  }
}

/** Waits for what the batches have finished. If that fails, they stay open in the store, and `cancel` can try again. */
async function cancelBatches(pass?: number): Promise<void> {
  for (const deadline = Date.now() + CANCEL_BATCHES_MS; Date.now() < deadline;) {
    const step = callStep(syncProviderBatches, { pass, cancel: true }, { summary: 'Cancels the batches' });
    const { pollMs } = await step.catch(() => ({ pollMs: undefined }));
    if (pollMs === undefined) return;
    await sleep(pollMs, { summary: 'Until the provider has stopped' });
  }
}

/** Records a cancel or a failure, and gives the error for the workflow to end with. */
async function closeAfter(error: unknown, execution: string, pass?: number): Promise<unknown> {
  if (isCancellation(error)) {
    await close({ pass, status: 'cancelled' }, 'Cancelled').catch(() => undefined);
    return error;
  }
  const { type, message } = failureOf(error);
  if (type === 'WasReset') return error;
  if (type === 'PassSuperseded') return plainFailure({ type, message });

  const { workflowId, taskQueue } = workflowInfo();
  const failure = { type, message: `${message} ${advice(workflowId, taskQueue)}` };
  const summary = await close({ execution, pass, status: 'failed', failure }, `Failed: ${type}`).catch(() => undefined);
  return summary === undefined ? plainFailure(failure) : plainFailure(failure, summary);
}

/** Waits for work that no pass surrounds. If that is cancelled or fails, the store learns it all the same. */
export async function outsidePass<Value>({ key }: PassPlan, work: Promise<Value>): Promise<Value> {
  try {
    return await work;
  } catch (error) {
    const failure = isCancellation(error) ? undefined : failureOf(error);
    if (failure?.type !== 'WasReset') {
      const status = failure === undefined ? 'cancelled' : 'failed';
      const summary = failure === undefined ? 'Cancelled' : `Failed: ${failure.type}`;
      // A request that was refused at once has left no record to close.
      await CancellationScope.nonCancellable(() => close({ status, failure, outsidePassOf: key }, summary)).catch(
        () => undefined,
      );
    }
    // The UI shows a workflow's outermost failure first, and "Activity task failed" says nothing.
    throw failure === undefined ? error : plainFailure(failure);
  }
}
