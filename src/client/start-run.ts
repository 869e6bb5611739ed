import { randomBytes } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { type EvalsError, evalsError, invalidInput } from '../errors/errors';
import { isRecord } from '../text/json';
import { RunHandle } from './run-handle';
import { keyOf, readInput, type RunRequest } from './run-input';

/** As in `support-qa-20260131-142501-9f3a`. */
export function newRunId(key: string): string {
  const time = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  return `${key}-${time}-${randomBytes(2).toString('hex')}`;
}

export const MAX_ID_LENGTH = 200;

export function checkRunId(id: string): string {
  if (typeof id === 'string' && /^[^\p{Cc}\p{Cs}]{1,200}$/u.test(id) && id.trim() === id) return id;
  throw invalidInput(
    `A run's id must be 1 to 200 characters with no control character or outer space (got ${JSON.stringify(id)}).`,
  );
}

export interface StartSettings {
  taskQueue: string;
  /** What to do if that id's workflow is open: follow it, or refuse. */
  ifOpen: 'follow' | 'refuse';
}

export async function startRun(
  client: Client,
  { id, input }: RunRequest,
  { taskQueue, ifOpen }: StartSettings,
): Promise<RunHandle> {
  try {
    const workflow = await client.workflow.start('monitor' in input ? 'runMonitor' : 'runEvaluation', {
      workflowId: checkRunId(id),
      taskQueue,
      args: [input],
      staticSummary: keyOf(input),
    });
    return new RunHandle(workflow, taskQueue);
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
  if (ifOpen === 'refuse') throw stillRunning(id);
  const open = await readInput(client, id);
  if (isRecord(open) && keyOf(open) === keyOf(input)) return new RunHandle(client.workflow.getHandle(id));
  throw evalsError(
    'ConfigurationChanged',
    `Workflow "${id}" is already running something other than "${keyOf(input)}". Use a new id.`,
  );
}

export const stillRunning = (id: string, where = ''): EvalsError =>
  evalsError('RunInProgress', `Run "${id}" is still running${where}. Wait for it to end, or cancel it first.`);
