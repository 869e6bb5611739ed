import { Hono } from 'hono';
import { EvalsError, evalsError, invalidInput } from '../errors/errors';
import type { SpanSink } from '../traces/batch';
import { readOtlp, type OtlpBatch } from '../traces/formats/otlp';
import { decodeJson } from '../traces/formats/otlp-json';
import { decodeProtobuf, encodeProtobuf } from '../traces/formats/otlp-protobuf';
import { withinStoredSize } from '../traces/formats/stored-size';
import { BodyQueue } from './request-body';

const RETRY_AFTER_SECONDS = '2';
const JSON_TYPE = 'application/json';
const PROTOBUF_TYPE = 'application/x-protobuf';

const SIGNALS = [
  { path: '/v1/traces', message: 'TraceRequest', rejectedField: 'rejectedSpans' },
  { path: '/v1/logs', message: 'LogsRequest', rejectedField: 'rejectedLogRecords' },
] as const;
type Signal = (typeof SIGNALS)[number];

/** Each refusal's HTTP status, and the gRPC code that OTLP puts in its body. */
const REFUSALS = new Map([
  ['InvalidInput', { status: 400, code: 3 }],
  ['TooLarge', { status: 413, code: 8 }],
  ['UnsupportedMedia', { status: 415, code: 3 }],
  ['StoreUnavailable', { status: 503, code: 14 }],
]);

export interface IntakeOptions {
  /** Hears why the store failed. The exporter is only told to try again. */
  onError?: (error: unknown) => void;
}

/** OTLP/HTTP: `/v1/traces` for spans, and `/v1/logs` for GenAI events. A 200 means that they are stored. */
export function intake(spans: SpanSink, { onError }: IntakeOptions = {}): Hono {
  const bodies = new BodyQueue();
  async function receive(request: Request, signal: Signal, type: string): Promise<Response> {
    // A web page cannot send these types to another origin unasked, so this check also keeps pages from adding spans.
    if (type !== JSON_TYPE && type !== PROTOBUF_TYPE) {
      throw evalsError('UnsupportedMedia', `Content-Type must be ${JSON_TYPE} or ${PROTOBUF_TYPE}`);
    }
    return bodies.inTurn(request, (body) => save(readBatch(body, signal, type), signal, type));
  }

  async function save(batch: OtlpBatch, signal: Signal, type: string): Promise<Response> {
    if (batch.problem !== undefined && batch.spans.length + batch.logs.length === 0) throw invalidInput(batch.problem);
    await spans.save(batch).catch((error: unknown) => {
      onError?.(error);
      throw evalsError('StoreUnavailable', 'The store is unavailable. Send the request again.');
    });
    const { rejected, problem: errorMessage } = batch;
    if (type === PROTOBUF_TYPE) {
      return protobufReply('Response', rejected === 0 ? {} : { partialSuccess: { rejected, errorMessage } }, 200);
    }
    const partialSuccess = { [signal.rejectedField]: String(rejected), errorMessage };
    return Response.json(rejected === 0 ? {} : { partialSuccess });
  }

  const app = new Hono();
  for (const signal of SIGNALS) {
    app.post(signal.path, ({ req }) => {
      const type = req.header('content-type')?.split(';')[0]?.trim().toLowerCase() ?? '';
      return receive(req.raw, signal, type).catch((error: unknown) => refuse(error, type));
    });
    app.all(signal.path, (context) => context.text('Send OTLP here with POST.\n', 405, { allow: 'POST' }));
  }
  return app;
}

function refuse(error: unknown, type: string): Response {
  const refusal = EvalsError.is(error) && REFUSALS.get(error.type);
  if (!refusal) throw error;
  const body = { code: refusal.code, message: error.message };
  const { status } = refusal;
  const reply = type === PROTOBUF_TYPE ? protobufReply('Status', body, status) : Response.json(body, { status });
  if (status === 503) reply.headers.set('retry-after', RETRY_AFTER_SECONDS);
  return reply;
}

const protobufReply = (name: 'Response' | 'Status', body: object, status: number): Response =>
  new Response(encodeProtobuf(name, body), { status, headers: { 'content-type': PROTOBUF_TYPE } });

function readBatch(body: Buffer, signal: Signal, type: string): OtlpBatch {
  let decoded: unknown;
  try {
    decoded = type === JSON_TYPE ? decodeJson(body) : decodeProtobuf(signal.message, body);
  } catch (error) {
    if (EvalsError.is(error)) throw error;
    throw invalidInput(`The body is not valid ${type === JSON_TYPE ? 'JSON' : 'OTLP protobuf'}`);
  }
  return withinStoredSize(readOtlp(decoded));
}
