import { hostname } from 'node:os';
import type { CommandLease, Store } from '../store/store';
import { isAlive } from '../server/temporal-target';

const RENEW_MS = 3000;
const EXPIRY_MS = 15_000;
/** A live process on this machine may just be busy. Past this, its pid is taken to be another process's. */
const LOCAL_EXPIRY_MS = 120_000;

/** Shows in the store that the command behind a task queue is alive. Gives the function that ends that. */
export async function holdLease(store: Store, taskQueue: string, pid: number): Promise<() => Promise<void>> {
  const renew = () => store.commands.set(taskQueue, { host: hostname(), pid, seenAt: Date.now() });
  await renew();
  const renewing = setInterval(() => void renew().catch(() => undefined), RENEW_MS).unref();
  return async () => {
    clearInterval(renewing);
    await store.commands.delete(taskQueue).catch(() => undefined);
  };
}

export async function findLiveCommand(store: Store, taskQueue: string): Promise<CommandLease | undefined> {
  const lease = await store.commands.get(taskQueue);
  if (lease === undefined) return undefined;
  const age = Date.now() - lease.seenAt;
  return (lease.host === hostname() ? isAlive(lease.pid) && age < LOCAL_EXPIRY_MS : age < EXPIRY_MS)
    ? lease
    : undefined;
}
