import type { AlertDestination } from '../../publish/destination';
import type { Channel } from './channel';

/** Empties a destination's outbox in order. It stops at an event that is worth another attempt, which then stays first. */
export async function sendAlerts(channel: Channel, destination: AlertDestination): Promise<void> {
  const { id, store, run } = channel;
  const firstDue = async () => (await store.publishing.ofKey(run.key)).outbox[id]?.[0];

  async function sendFirst(): Promise<boolean> {
    const event = await firstDue();
    if (event === undefined || !(await channel.send(1, () => destination.sendAlert(event)))) return false;
    await store.publishing.updateKey(run.key, ({ outbox, ...rest }) => ({
      ...rest,
      outbox: { ...outbox, [id]: (outbox[id] ?? []).filter((waiting) => waiting.id !== event.id) },
    }));
    return true;
  }

  let canGoOn = true;
  while (canGoOn && (await firstDue()) !== undefined) canGoOn = await channel.withLease(sendFirst);
}
