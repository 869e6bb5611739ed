import { z } from 'zod';
import { parseOptions } from '../errors/options';
import { headerValue } from '../http/http';
import { registerCredentials } from '../http/http-error';
import { parseJson } from '../text/json';
import { clip, plural } from '../text/text';
import { SCORE_EVENT } from '../traces/batch';
import { readSpanId, readTraceId } from '../traces/ids';
import { type Destination, hashAddress, type ScoreEvent } from './destination';
import { Declined, destinationUrl, post } from './post';

export interface OtlpOptions {
  /** An OTLP/HTTP address, such as `http://localhost:4318`, with or without `/v1/logs`. `undefined` is refused. */
  endpoint: string | undefined;
  /** Further request headers, such as a vendor's key. One that is `undefined` is left out. */
  headers?: Record<string, string | undefined>;
  /** Whether to send each score's reason, which can quote your users. Default: false. */
  reasons?: boolean;
}

const MAX_REASON = 4000;
const SENDER = 'temporal-evals';

const optionsSchema = z.strictObject({
  endpoint: destinationUrl,
  headers: z.record(z.string(), headerValue.optional()).default({}),
  reasons: z.boolean().default(false),
});

const partialSuccess = z.object({ partialSuccess: z.object({ rejectedLogRecords: z.coerce.number().positive() }) });

/** Sends a monitor's scores as OpenTelemetry `gen_ai.evaluation.result` events, each on the span that was judged. */
export function otlp(options: OtlpOptions): Destination {
  const { endpoint: url, reasons, ...rest } = parseOptions('otlp', optionsSchema, options);
  url.pathname = `${url.pathname.replace(/(\/v1\/(logs|traces))?\/?$/, '')}/v1/logs`;
  const headers: Record<string, string> = {};
  for (const [name, value] of Object.entries(rest.headers)) if (value) headers[name.toLowerCase()] = value;
  registerCredentials([...Object.entries(headers), ...url.searchParams]);

  return {
    kind: 'otlp',
    addressHash: hashAddress(url),
    async sendScores(monitor, events) {
      const logRecords = events.map((event) => logRecordOf(monitor, reasons ? event : { ...event, reason: undefined }));
      const resource = { attributes: attributesOf({ 'service.name': SENDER }) };
      const request = { resourceLogs: [{ resource, scopeLogs: [{ scope: { name: SENDER }, logRecords }] }] };
      const reply = partialSuccess.safeParse(parseJson(await post(url, JSON.stringify(request), headers))).data;
      if (reply === undefined) return;
      const rejected = plural(reply.partialSuccess.rejectedLogRecords, 'event');
      throw new Declined(`it rejected ${rejected} of ${events.length}`, { status: 200 });
    },
  };
}

function logRecordOf(monitor: string, event: ScoreEvent) {
  const { passed, reason } = event;
  const time = `${Math.round(event.timeMs)}000000`;
  // A source of the user's own may have ids of another form, for which a collector refuses the whole request.
  const traceId = readTraceId(event.traceId);
  return {
    eventName: SCORE_EVENT,
    timeUnixNano: time,
    observedTimeUnixNano: time,
    traceId,
    spanId: traceId && readSpanId(event.spanId),
    attributes: attributesOf({
      // Collectors from before the `eventName` field look here.
      'event.name': SCORE_EVENT,
      'gen_ai.evaluation.name': event.scorer,
      'gen_ai.evaluation.score.value': event.score,
      'gen_ai.evaluation.score.label': passed === undefined ? undefined : passed ? 'pass' : 'fail',
      'gen_ai.evaluation.explanation': reason && clip(reason, MAX_REASON),
      'gen_ai.response.id': event.responseId,
      'error.type': event.errorCause,
      'temporal_evals.monitor': monitor,
    }),
  };
}

function attributesOf(values: Record<string, string | number | undefined>) {
  return Object.entries(values).flatMap(([key, value]) => {
    if (value === undefined) return [];
    return { key, value: typeof value === 'number' ? { doubleValue: value } : { stringValue: value } };
  });
}
