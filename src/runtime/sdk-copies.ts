import { dirname } from 'node:path';
import type { Worker } from '@temporalio/worker';
import { evalsError } from '../common/errors';

/** The packages whose classes pass between a worker and this package's steps and workflows. */
const SHARED = ['activity', 'client', 'workflow'].map((name) => `@temporalio/${name}`);

/** Refuses a worker whose SDK is not the copy that this package loads. With two copies, its runs would hang. */
export async function assertOneSdk(worker: Worker): Promise<void> {
  const sdk = await import('@temporalio/worker');
  if (!(worker instanceof sdk.Worker)) throw secondCopy('@temporalio/worker');

  const paths = [dirname(require.resolve('@temporalio/worker'))];
  const doubled = SHARED.find((name) => require.resolve(name) !== require.resolve(name, { paths }));
  if (doubled !== undefined) throw secondCopy(doubled);
}

function secondCopy(name: string): Error {
  const folder = dirname(require.resolve(`${name}/package.json`));
  return evalsError(
    'InvalidDefinition',
    `evalsPlugin: there are two copies of Temporal's SDK. temporal-evals loads ${name} from ${folder}, and the ` +
      `worker uses another. Install one version of ${['@temporalio/worker', ...SHARED].join(', ')} in your ` +
      `project. "npm ls ${name}" lists the copies.`,
  );
}
