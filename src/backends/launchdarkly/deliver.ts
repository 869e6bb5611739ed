import type { RowResult } from '../../runs/row-result';
import { withoutCiCommands } from '../../text/text';
import type { BackendContext } from '../backend';
import { criterionEvent, type Event, generationEvent, withoutOutput } from './events';
import type { EvaluationContext, SdkClient } from './options';
import { planOf } from './plan';
import { remoteRunOf, runWithErrors } from './remote-run';
import { statusOf } from './rest';
import { withClient } from './sdk';
import type { Settings } from './settings';
import { isCriterion } from './snapshot';
import { note } from './state';

const MAX_FLUSH_EVENTS = 500;
const ROWS_PER_NOTE = 500;

/** Such a client makes no request but the flush, and no timer or full queue takes events from it. */
const EVENTS_ONLY = {
  useLdd: true,
  capacity: MAX_FLUSH_EVENTS + 1,
  allAttributesPrivate: false,
  privateAttributes: [],
  featureStore: undefined,
  updateProcessor: undefined,
  bigSegments: undefined,
};

/** Users' own clients whose last flush was not acknowledged. */
const interrupted = new WeakSet<SdkClient>();

/** Sends the rows' generation events and then their criterion events. It resolves once all are acknowledged. */
export async function deliver(settings: Settings, context: BackendContext, rows: RowResult[]): Promise<void> {
  const { projectKey } = settings;
  const run = await remoteRunOf(context);
  const judges = new Map((await planOf(context)).judges);
  const criteria = new Set(context.config.scorers.filter(isCriterion).map(({ name }) => name));
  if (rows.some(({ status }) => status === 'error')) await runWithErrors.set(context, run.id);

  const envelopes = (await stamp(context, run.id, rows)).map((stamped) => ({ projectKey, run, ...stamped }));
  const generations = envelopes.map(generationEvent);
  const scores = envelopes.flatMap((envelope) =>
    envelope.row.scores
      .filter(({ name }) => criteria.has(name))
      .map((result) => criterionEvent(envelope, result, judges.get(result.name))),
  );
  const subject = { kind: 'evaluation', key: run.id, projectKey, evaluationId: run.evaluation.id } as const;
  for (const events of [generations, scores]) {
    for (let from = 0; from < events.length; from += MAX_FLUSH_EVENTS) {
      await flushOrSplit({ settings, subject, signal: context.signal }, events.slice(from, from + MAX_FLUSH_EVENTS));
    }
  }
}

/** All else in a payload comes from the row's stored results. With its first `emittedAt` kept too, a resend is a copy. */
async function stamp(context: BackendContext, runId: string, rows: RowResult[]) {
  const now = Date.now();
  const pageOf = ({ index }: RowResult): number => Math.floor(index / ROWS_PER_NOTE);
  const stamped: { row: RowResult; emittedAt: number }[] = [];
  for (const page of new Set(rows.map(pageOf))) {
    const emitted = note<Record<number, number>>(`LaunchDarkly emitted ${runId} ${page}`);
    const times = (await emitted.get(context)) ?? {};
    for (const row of rows) if (pageOf(row) === page) stamped.push({ row, emittedAt: (times[row.index] ??= now) });
    await emitted.set(context, times);
  }
  return stamped;
}

interface Channel {
  settings: Settings;
  subject: EvaluationContext;
  signal: AbortSignal;
}

async function flushOrSplit(channel: Channel, events: Event[]): Promise<void> {
  try {
    await flush(channel, events);
  } catch (error) {
    if (statusOf(error) !== 413) throw error;
    if (events.length > 1) {
      const half = Math.ceil(events.length / 2);
      await flushOrSplit(channel, events.slice(0, half));
      return flushOrSplit(channel, events.slice(half));
    }
    const smaller = events[0] && withoutOutput(events[0]);
    if (smaller === undefined) throw error;
    await flush(channel, [smaller]);
  }
}

async function flush({ settings, subject, signal }: Channel, events: Event[]): Promise<void> {
  const lines = events.map(toLine);
  if (settings.log === undefined) process.stdout.write(`${withoutCiCommands(lines.join('\n'))}\n`);
  else for (const line of lines) settings.log(line);

  const errand = {
    what: 'Sending events to LaunchDarkly',
    timeoutMs: settings.flushTimeout,
    signal,
    sdkOptions: EVENTS_ONLY,
  };
  try {
    await withClient(settings, errand, (client) => {
      // A failed batch takes the context's attributes with it, and a 7.x client would not repeat them for minutes.
      if (interrupted.delete(client)) client.identify(subject);
      // No await until the flush, or a timer or another flush could take these events and hide their fate.
      for (const { key, data } of events) client.track(key, subject, data, 1);
      // Only the callback hears of a failure in both SDKs: the 9.x promise resolves regardless.
      return new Promise<void>((resolve, reject) => void client.flush((error) => (error ? reject(error) : resolve())));
    });
  } catch (error) {
    if (settings.client !== undefined) interrupted.add(settings.client);
    throw error;
  }
}

function toLine({ key, data: { rowIndex, criterionType, emittedAt, eventId } }: Event): string {
  const criterion = criterionType === undefined ? '' : ` criterionType=${JSON.stringify(criterionType)}`;
  return `${key} emittedAt=${emittedAt} eventId=${eventId} rowIndex=${rowIndex}${criterion}`;
}
