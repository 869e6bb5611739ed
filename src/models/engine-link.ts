import type { JsonObject } from '../text/json';
import type { TraceMessage } from '../traces/trace';
import type { RowWorkflow } from '../traces/workflow-runs';
import type { Model, Question } from './model';
import type { TaskContext } from './task';

// A registered symbol, so that it survives two copies of this package in one process.
export const ENGINE = Symbol.for('temporal-evals.engine');

export interface ModelCall {
  model: Model;
  question: Question;
}

/** Work that costs money. */
export interface Purchase<Bought, Value> {
  /** Its place in the cache. With none, it is paid for and not kept. */
  key: string | undefined;
  /** Does the work and records what it cost. What it gives must survive as JSON. */
  pay: () => Bought | Promise<Bought>;
  /** Throws for a result that must not be kept or reused. */
  accept: (bought: Bought) => Value | Promise<Value>;
  /** Prices a result that was kept before its price was known. */
  costOf?: (bought: Bought) => number | undefined;
  /** Set when `pay` is one call of a model, whose reply may then come from a provider's batch. */
  call?: ModelCall;
}

/** What a row is parked for. */
export interface Parking {
  /** The name by which `store.claims.wake` makes the row due. */
  awaited: string;
  /** Completes "waiting for…", with none of the row's data. */
  reason: string;
  /** When the row is due anyway, in epoch milliseconds. */
  until: number;
}

/** What the engine lends to a model call, in a task or a scorer. */
export interface PayingLink {
  isCaching: boolean;
  hasCostBudget: boolean;
  keyOfRequest(requestHash: string): string;
  payOnce<Bought, Value>(purchase: Purchase<Bought, Value>): Promise<Value>;
  /** A model has reported no tokens, which halts a run that has a `tokenBudget`. */
  noteUncountedCall(model: string): void;
  /** Leaves the time of this work out of the row's latency and its timeout. */
  offTheClock<Value>(work: () => Promise<Value>): Promise<Value>;
  /** Ends the attempt at no fault, and gives up the row's place. The next attempt begins from the checkpoints. */
  park(parking: Parking): never;
  /** An attempt that fails or is stopped waits for this work before it stores what it spent. */
  beforeEnding(work: Promise<unknown>): void;
}

/** A task's context, with what only this package's own tasks use. One that a user's test has made lacks that part. */
export interface EngineContext<Params = unknown> extends TaskContext<Params> {
  [ENGINE]?: PayingLink & {
    /** The name of the innermost checkpoint that is in progress. */
    openCheckpoint(): string | undefined;
    recordConversation(messages: TraceMessage[]): void;
    recordAttributes(attributes: JsonObject): void;
    /** Puts what this work spends on the simulated user's account, and keeps it out of the row's trace. */
    asUser<Value>(work: () => Promise<Value>): Promise<Value>;
    /** The row's latency so far. */
    latencyMs(): number;
    /** `ref` tells it from an earlier run that had the same id. */
    run: { id: string; ref: string };
    /** Names the row's workflow in the task's result, be that an output or an error. */
    linkWorkflow(workflow: RowWorkflow): void;
    /** Corrects the row's latency, by a negative time too. */
    addLatency(ms: number): void;
    /** This work is done if the attempt fails and no retry is due. What it records is still charged to the row. */
    onFinalFailure(work: () => Promise<void>): void;
    /** The worker waits for this as it stops. One function is called once, however often it is given. */
    onWorkerStop(stop: () => Promise<void>): void;
  };
}
