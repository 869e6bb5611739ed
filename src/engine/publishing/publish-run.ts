import type { Definition } from '../../definitions/definition';
import { failureText } from '../../publish/alert-wording';
import { type AlertDestination, type NamedDestination, nameDestinations, takesAlerts } from '../../publish/destination';
import type { RunRecord } from '../../runs/run';
import { isScheduled } from '../../runs/window';
import { isCommandQueue } from '../../steps/inputs';
import type { KeyPublishing, RunPublishing } from '../../store/publishing';
import { ExplainedFault, type Fault } from '../allow-list';
import type { StepScope } from '../run-scope';
import { Channel } from './channel';
import { raiseAlerts } from './raise-alerts';
import { sendScores } from './send-scores';

/** A monitor's next window waits for this step, so a destination that asks for a longer wait is left for later. */
const LONGEST_WAIT_MS = 60_000;
/** For this long after a destination was away for one window, others try it only once, so that they do not queue up. */
const KNOWN_OUTAGE_MS = 5 * 60_000;

/** Whether a run ends with `publishEvents`. A command's own worker may have other code and addresses than the schedule's. */
export const isPublished = (definition: Definition, { spec }: RunRecord): boolean =>
  definition.kind === 'monitor' ? definition.publishes : spec.isScheduled === true && !isCommandQueue(spec.taskQueue);

/** Updates the definition's alerts and sends each destination what is due. If any fails, it throws once all have had their go. */
export async function publishRun(
  definition: Definition,
  run: RunRecord,
  { store, signal }: Pick<StepScope, 'store' | 'signal'>,
): Promise<Record<string, number>> {
  // During a deploy this worker may have the monitor from before it published, and a reset may have begun another pass.
  if (!isPublished(definition, run) || run.status === 'running') return {};
  const destinations = nameDestinations(definition.publish);
  await store.publishing.updateKey(run.key, (present) => keyedByAddress(present, destinations));
  await raiseAlerts(store, definition, run);
  const { failures } = await store.publishing.ofKey(run.key);

  const records = await store.publishing.ofRun(run.id);
  const sent: Record<string, number> = {};
  const faults = new Map<string, Fault>();
  const toRetry: Fault[] = [];
  for (const named of destinations) {
    const { id, name } = named;
    const channel = new Channel(id, store, run, signal);
    await publishTo(channel, named, records[id], (record) =>
      store.publishing.setOfRun(run.id, Object.assign(records, { [id]: record })),
    );
    sent[name] = channel.sent;
    if (channel.fault === undefined) continue;
    faults.set(name, channel.fault);
    if (isWorthWaiting(channel.fault, failures[id], run)) toRetry.push(channel.fault);
  }

  const [deciding] = toRetry.length > 0 ? toRetry.sort(byLongestWait) : faults.values();
  if (deciding === undefined) return sent;
  const message = [...faults].map(([name, fault]) => failureText(name, fault)).join(' ');
  throw new ExplainedFault(message, { ...deciding, retryable: toRetry.length > 0 });
}

/** Version 0.2 knew a destination by its name. Whichever has that name at the first window since inherits its records. */
function keyedByAddress(present: KeyPublishing, destinations: NamedDestination[]): KeyPublishing {
  if (present.formerNames !== undefined) return present;
  const { alerts, outbox, failures } = present;
  const keyed = { alerts, outbox: {}, failures: {}, formerNames: {} } as Required<KeyPublishing>;
  for (const { id, name } of destinations) {
    keyed.formerNames[id] = name;
    if (outbox[name] !== undefined) keyed.outbox[id] = outbox[name];
    if (failures[name] !== undefined) keyed.failures[id] = { ...failures[name], name };
  }
  return keyed;
}

function isWorthWaiting(
  { retryable, retryAfterMs = 0 }: Fault,
  last: KeyPublishing['failures'][string] | undefined,
  run: RunRecord,
): boolean {
  const isKnownOutage = last?.retryable === true && last.runId !== run.id && Date.now() - last.at < KNOWN_OUTAGE_MS;
  return retryable && retryAfterMs <= LONGEST_WAIT_MS && !isKnownOutage;
}

const byLongestWait = (a: Fault, b: Fault): number => (b.retryAfterMs ?? 0) - (a.retryAfterMs ?? 0);

async function publishTo(
  channel: Channel,
  { name, destination }: NamedDestination,
  earlier: RunPublishing | undefined,
  save: (record: RunPublishing) => Promise<void>,
): Promise<void> {
  const { run } = channel;
  const ofThisPass = earlier?.pass === run.pass ? earlier : undefined;
  // The step is being tried again for the sake of another destination.
  if (ofThisPass?.failure?.retryable === false) {
    channel.fault = { ...ofThisPass.failure, rateLimited: false, shared: false };
    return;
  }

  const record: RunPublishing = { pass: run.pass, next: ofThisPass?.next };
  if (!takesAlerts(destination)) {
    await sendScores(channel, destination, record.next ?? 0, (next) => save(Object.assign(record, { next })));
  } else if (isScheduled(run)) {
    // `monitor run` may have other addresses than the deployed workers, so it leaves their outbox alone.
    await sendAlerts(channel, destination);
  }

  const failure = channel.fault && { name, cause: channel.fault.cause, retryable: channel.fault.retryable };
  if (failure === undefined && channel.sent === 0 && earlier?.failure?.retryable !== true) return;
  await save({ ...record, failure });
  if (failure === undefined && channel.sent === 0) return;
  await channel.store.publishing.updateKey(run.key, ({ failures, ...rest }) => {
    const { [channel.id]: replaced, ...others } = failures;
    const own = failure && { [channel.id]: { ...failure, runId: run.id, at: Date.now() } };
    return { ...rest, failures: { ...others, ...own } };
  });
}

/** Empties a destination's outbox in order. It stops at an event that is worth another attempt, which then stays first. */
async function sendAlerts(channel: Channel, destination: AlertDestination): Promise<void> {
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
