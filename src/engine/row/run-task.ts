import type { Evaluation } from '../../definitions/evaluation';
import { evalsError } from '../../errors/errors';
import { ENGINE, type EngineContext } from '../../models/engine-link';
import type { TaskContext } from '../../models/task';
import { conversationOf, withConversation } from '../../runs/conversation';
import { maskedParts, unmasked } from '../../runs/masking';
import { CHECKPOINT_PREFIX, plainResult, type Result, TASK_SLOT, type TaskPart, USER_ACCOUNT } from '../../runs/result';
import { copyJson, findJsonProblem, hashJson, type Json, type JsonObject } from '../../text/json';
import type { TraceMessage } from '../../traces/trace';
import type { RowWorkflow } from '../../traces/workflow-runs';
import { attempt, type Finished } from './attempt';
import { lazyFields } from './lazy-fields';
import { Purchases } from './purchases';
import { Recorder } from './recorder';
import type { RowState } from './row-state';
import { Expenses, type SlotCall } from './slot-call';
import { WorkDir } from './work-dir';

export async function runTask(state: RowState, { task, tools }: Evaluation): Promise<void> {
  const workDir = new WorkDir(state);
  async function withEvidence(finished: Finished): Promise<Finished> {
    finished.payload.evidence = await workDir.store();
    return finished;
  }
  try {
    await attempt(
      state,
      TASK_SLOT,
      async (call) => {
        const masked = new Set<TaskPart>();
        const output: unknown = await task(copyJson(state.row), contextOf(state, call, workDir, tools, masked));
        if (output === undefined) throw evalsError('InvalidOutput', 'The task gave no output. Is a return missing?');
        const payload = payloadOf(state, asJson(output, 'output'), call.recorder);
        return { state: 'done', payload: masked.size > 0 ? { ...payload, masked: [...masked] } : payload };
      },
      (finished) => (workDir.isUsed ? withEvidence(finished) : undefined),
      // The task's own error says more than one about its clean-up or its files.
      async (call) => {
        await Promise.allSettled(call.finalCleanups.map((work) => work()));
        return workDir.store().catch(() => undefined);
      },
    );
  } finally {
    if (workDir.isUsed) await workDir.remove();
  }
}

function payloadOf({ scope, row }: RowState, value: Json | undefined, { recorded, conversation }: Recorder) {
  return withConversation(conversation, { config: scope.run.spec.config, row, payload: { value, recorded } });
}

/** @param masked Collects the parts of the task's result that a checkpoint with a masked secret has gone into. */
function contextOf(
  state: RowState,
  call: SlotCall,
  workDir: WorkDir,
  tools: TaskContext['tools'],
  masked: Set<TaskPart>,
): EngineContext<JsonObject> {
  const { config } = state.scope.run.spec;
  const names = new Set<string>();
  const purchases = new Purchases(state, TASK_SLOT, call);

  async function makeCheckpoint(slot: string, name: string, work: () => unknown): Promise<Result> {
    const part = call.recorder.forPart(name);
    const startedAt = Date.now();
    try {
      const value = await call.recordingTo(part, work);
      const json = value === undefined ? undefined : asJson(value, `The value of checkpoint "${name}"`);
      const payload = {
        ...payloadOf(state, json, part),
        ...(part.requests.length > 0 && { requests: part.requests }),
        evidence: await workDir.store(),
        startedAt,
        latencyMs: Date.now() - startedAt,
      };
      call.recorder.reusedMs += part.reusedMs;
      return await call.expenses.commit(plainResult(slot, 'done', state.scope.run.pass, payload));
    } catch (error) {
      names.delete(name);
      throw error;
    }
  }

  async function asUser<Value>(work: () => Promise<Value>): Promise<Value> {
    const { recorder } = call;
    const expenses = new Expenses(state, USER_ACCOUNT);
    const apart = new Recorder(expenses, recorder.checkpoint, true);
    try {
      return await call.recordingTo(apart, work);
    } finally {
      recorder.requests.push(...apart.requests);
      await expenses.close();
    }
  }

  const context: Omit<EngineContext<JsonObject>, LazyField> = {
    params: copyJson(config.params),
    tools,
    record: (recording) => call.recorder.record(recording),
    cached: purchases.cached,
    async checkpoint<Value>(name: string, work: () => Value | Promise<Value>) {
      call.signal.throwIfAborted();
      // A loop that forgot its counter would otherwise get its first turn's answer for ever.
      if (names.has(name)) {
        throw evalsError(
          'InvalidCheckpoint',
          `The checkpoint "${name}" is used twice in one row. Give each its own name.`,
        );
      }
      names.add(name);
      const slot = CHECKPOINT_PREFIX + hashJson(name).slice(0, 32);
      if (!state.slots.has(slot) && !(await state.mayPay(TASK_SLOT))) call.supersede();
      call.signal.throwIfAborted();
      const stored = state.slots.get(slot);
      const hasWholeFiles = await workDir.restore(stored?.payload.evidence ?? []);
      purchases.countSkipped(stored?.payload.requests);
      const payload = unmasked((stored ?? (await makeCheckpoint(slot, name, work))).payload);
      for (const part of hasWholeFiles ? maskedParts(payload) : (['output', 'trace'] as const)) masked.add(part);
      call.recorder.replay({ ...payload, conversation: conversationOf({ config, row: state.row, payload }) });
      return copyJson(payload.value) as Value;
    },
    [ENGINE]: Object.assign(purchases, {
      openCheckpoint: () => call.recorder.checkpoint,
      recordConversation: (messages: TraceMessage[]) => call.recorder.addConversation(messages),
      recordAttributes: (attributes: JsonObject) => call.recorder.add({ attributes }),
      asUser,
      latencyMs: () => call.stopwatch.latencyMs,
      run: state.scope.run,
      linkWorkflow: (workflow: RowWorkflow) => void (call.workflow = workflow),
      addLatency: (ms: number) => call.stopwatch.add(ms),
      onFinalFailure: (work: () => Promise<void>) => void call.finalCleanups.push(work),
      onWorkerStop: (stop: () => Promise<void>) => void state.scope.worker.stops.add(stop),
    }),
  };
  return withLazyFields(context, { state, call, workDir });
}

type LazyField = 'signal' | 'idempotencyKey' | 'workDir';

const withLazyFields = lazyFields<{ state: RowState; call: SlotCall; workDir: WorkDir }, Pick<TaskContext, LazyField>>({
  signal: ({ call }) => call.signal,
  idempotencyKey: ({ state }) => hashJson([state.scope.run.ref, state.row.index]).slice(0, 32),
  workDir: ({ workDir }) => workDir.path,
});

function asJson(value: unknown, name: string): Json {
  const problem = findJsonProblem(value, name);
  if (problem !== undefined) throw evalsError('InvalidOutput', problem);
  return value as Json;
}
