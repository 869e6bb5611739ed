import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  CancelledFailure,
  isGrpcServiceError,
  ServiceError,
  TerminatedFailure,
  WorkflowFailedError,
  type WorkflowHandle,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { EvalsError, evalsError } from '../errors/errors';
import type { GatedSummary } from '../steps/comparison';
import { PROGRESS_QUERY } from '../steps/inputs';
import { type RunProgress, type RunSummary, runSummary } from '../steps/summary';

/** gRPC's codes for a server that is restarting: CANCELLED, DEADLINE_EXCEEDED and UNAVAILABLE. */
const SERVER_AWAY: number[] = [1, 4, 14];

/** A run's workflow, through all its segments and passes. */
export class RunHandle {
  constructor(
    private workflow: WorkflowHandle,
    private readonly taskQueue?: string,
  ) {}

  get runId(): string {
    return this.workflow.workflowId;
  }

  /** The counts so far. It needs a live worker. */
  progress(): Promise<RunProgress> {
    return this.workflow.query<RunProgress>(PROGRESS_QUERY).catch((error: unknown) => this.explain(error));
  }

  /**
   * Waits for the run to end. A run that failed gives its summary too, with `status: 'failed'` and `failure`.
   *
   * @throws EvalsError when there is no summary: the input was refused (`InvalidDataset`, `UnknownKey`,
   * `ConfigurationChanged` and so on), or the workflow was `Cancelled` or `Terminated`.
   */
  async result(): Promise<GatedSummary> {
    for (;;) {
      try {
        return (await this.workflow.result()) as GatedSummary;
      } catch (error) {
        if (await this.followReset(error)) continue;
        if (error instanceof WorkflowFailedError) return this.summaryOf(error);
        const isAway =
          error instanceof ServiceError && isGrpcServiceError(error.cause) && SERVER_AWAY.includes(error.cause.code);
        if (!isAway) this.explain(error);
        await sleep(1000);
      }
    }
  }

  /** Ends the run as `cancelled`. Finished rows are kept, and `retry` goes on from there. */
  async cancel(): Promise<void> {
    await this.workflow.cancel().catch((error: unknown) => this.explain(error));
  }

  /** @internal Ends the workflow with no cleaning up, so that its batches stay open. */
  async terminate(reason: string): Promise<void> {
    await this.workflow.terminate(reason);
  }

  /** A reset terminates the execution that is awaited, and the run goes on in a new one. */
  private async followReset(error: unknown): Promise<boolean> {
    if (!(error instanceof WorkflowFailedError && error.cause instanceof TerminatedFailure)) return false;
    const latest = this.workflow.client.getHandle(this.runId);
    const { status, taskQueue } = await latest.describe();
    // On another task queue the id is a new run's, which may be of another store, and its verdict is not this one's.
    if (status.name === 'TERMINATED' || taskQueue !== (this.taskQueue ?? taskQueue)) return false;
    this.workflow = latest;
    return true;
  }

  private summaryOf({ cause, message }: WorkflowFailedError): RunSummary {
    if (cause instanceof ApplicationFailure) {
      const summary = runSummary.safeParse(cause.details?.[0]).data;
      if (summary !== undefined) return summary;
      throw new EvalsError(cause.type ?? 'Error', cause.message);
    }
    if (cause instanceof CancelledFailure) throw evalsError('Cancelled', `Run "${this.runId}" was cancelled.`);
    const type = cause instanceof TerminatedFailure ? 'Terminated' : 'TimedOut';
    throw new EvalsError(type, `The workflow of run "${this.runId}" was ended from outside: ${message}.`);
  }

  private explain(error: unknown): never {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
    throw evalsError('RunNotFound', `Run "${this.runId}" has no open workflow: ${error.message}.`);
  }
}
