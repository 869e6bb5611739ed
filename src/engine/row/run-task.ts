import { AsyncLocalStorage } from 'node:async_hooks';
import { evalsError } from '../../common/errors';
import { copyJson, findJsonProblem, hashJson, type Json } from '../../common/json';
import type { Evaluation } from '../../definitions/evaluation';
import type { TaskContext } from '../../models/task';
import { plainResult, type Result, TASK_SLOT } from '../../runs/result';
import { attempt, type Retry } from './attempt';
import type { Call } from './call';
import { Recorder } from './recorder';
import type { RowState } from './row-state';
import { WorkDir } from './work-dir';

/** The checkpoint that is in progress, so that what it records is stored and replayed with it. */
const openCheckpoint = new AsyncLocalStorage<{ call: Call; recorder: Recorder }>();

export async function runTask(state: RowState, { task, tools }: Evaluation): Promise<Retry | undefined> {
  const workDir = new WorkDir(state);
  try {
    return await attempt(
      state,
      TASK_SLOT,
      async (call) => {
        const output: unknown = await task(copyJson(state.row), contextOf(state, call, workDir, tools));
        if (output === undefined) throw evalsError('InvalidOutput', 'The task gave no output. Is a return missing?');
        return { state: 'done', payload: { value: asJson(output, 'output'), recorded: call.recorder.recorded } };
      },
      async (finished) => {
        finished.payload.evidence = await workDir.store();
        return finished;
      },
      // The task's own error says more than one about its files.
      () => workDir.store().catch(() => undefined),
    );
  } finally {
    await workDir.remove();
  }
}

function contextOf(state: RowState, call: Call, workDir: WorkDir, tools: TaskContext['tools']): TaskContext {
  const names = new Set<string>();
  const recorder = (): Recorder => {
    const open = openCheckpoint.getStore();
    return open?.call === call ? open.recorder : call.recorder;
  };

  async function makeCheckpoint(slot: string, name: string, work: () => unknown): Promise<Result> {
    const inner = new Recorder();
    const startedAt = Date.now();
    try {
      const value = await openCheckpoint.run({ call, recorder: inner }, work);
      const payload = {
        value: value === undefined ? undefined : asJson(value, `The value of checkpoint "${name}"`),
        recorded: inner.recorded,
        evidence: await workDir.store(),
        startedAt,
        latencyMs: Date.now() - startedAt,
      };
      const usage = inner.unbilled;
      const passTokens = usage.inputTokens + usage.outputTokens;
      return await state.commit({ ...plainResult(slot, 'done', state.scope.run.pass, payload), usage, passTokens });
    } catch (error) {
      recorder().bill(inner.unbilled);
      names.delete(name);
      throw error;
    }
  }

  return {
    params: copyJson(state.scope.run.spec.config.params),
    tools,
    get signal() {
      return call.signal;
    },
    get workDir() {
      return workDir.path;
    },
    record: (recording) => recorder().record(recording),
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
      const slot = `checkpoint:${hashJson(name).slice(0, 32)}`;
      const stored = state.slots.get(slot);
      if (stored?.payload.evidence !== undefined) await workDir.restore(stored.payload.evidence);
      const { payload } = stored ?? (await makeCheckpoint(slot, name, work));
      recorder().replay(payload.recorded);
      return copyJson(payload.value) as Value;
    },
  };
}

function asJson(value: unknown, name: string): Json {
  const problem = findJsonProblem(value, name);
  if (problem !== undefined) throw evalsError('InvalidOutput', problem);
  return value as Json;
}
