import { RunHandle } from '../../runtime/run-handle';
import { newRunId } from '../../runtime/start-run';
import { invalidInput } from '../../common/errors';
import { KEY_RULE, key as keySchema } from '../../steps/inputs';
import { findRun } from '../../store/find-run';
import { runDeployed } from '../run-deployed';
import { inputFromFlags, type RunOptions } from '../run-flags';
import { Session } from '../../runtime/session';
import { oneLine, print } from '../terminal';

export function start(key: string, options: RunOptions & { taskQueue: string; wait?: boolean }): Promise<void> {
  if (!keySchema.safeParse(key).success) throw invalidInput(`"${key}" is no key: a key ${KEY_RULE}.`);
  const { id = newRunId(key), param: params } = options;
  const input = { evaluation: key, params, ...inputFromFlags(options) };
  return Session.use((session) => runDeployed(session, { id, input }, { ...options, ifOpen: 'follow' }));
}

export function cancel(reference: string): Promise<void> {
  return Session.use(async (session) => {
    const client = await session.client();
    // A run that no worker has loaded yet is not in the store.
    const id = reference.includes('@latest')
      ? (await findRun(await session.store(), reference)).spec.workflowId
      : reference;
    await new RunHandle(client.workflow.getHandle(id)).cancel();
    await print(`Asked run ${oneLine(id, 200)} to stop. Its finished rows are kept.`);
  });
}
