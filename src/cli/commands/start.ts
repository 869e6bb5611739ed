import { Session } from '../../client/session';
import { newRunId } from '../../client/start-run';
import { invalidInput } from '../../errors/errors';
import { KEY_RULE, key as keySchema } from '../../steps/inputs';
import { runDeployed } from '../run-deployed';
import { inputFromFlags, type RunOptions } from '../run-flags';

export function start(key: string, options: RunOptions & { taskQueue: string; wait?: boolean }): Promise<void> {
  if (!keySchema.safeParse(key).success) throw invalidInput(`"${key}" is no key: a key ${KEY_RULE}.`);
  const { id = newRunId(key), param: params } = options;
  const input = { evaluation: key, params, ...inputFromFlags(options) };
  return Session.use((session) => runDeployed(session, { id, input }, { ...options, ifOpen: 'follow' }));
}
