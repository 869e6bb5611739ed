import type { Client, WorkflowHandle } from '@temporalio/client';
import { evalsError, messageOf } from '../errors/errors';
import { isRecord, type Json, parseJson } from '../text/json';
import { listOf, nameOf, objectOf } from '../traces/conventions/values';
import type { Failure } from './failures';

export type HistoryEvent = NonNullable<Awaited<ReturnType<WorkflowHandle['fetchHistory']>>['events']>[number];
type Completion = NonNullable<HistoryEvent['activityTaskCompletedEventAttributes']>;
export type Payloads = Completion['result'];
export type ProtoFailure = NonNullable<HistoryEvent['activityTaskFailedEventAttributes']>['failure'];
export type Converter = Pick<Client['options']['loadedDataConverter'], 'payloadCodecs' | 'payloadConverter'>;
export type DecodingContext = Parameters<Converter['payloadConverter']['fromPayload']>[1];

/** One run of a workflow. */
export interface Execution {
  namespace: string;
  workflowId: string;
  runId: string;
}

export function millisOf(time: HistoryEvent['eventTime']): number {
  return Number(time?.seconds ?? 0) * 1000 + Math.floor((time?.nanos ?? 0) / 1e6);
}

/** Turns a history's payloads into JSON, with the codecs and the converter of the workflow's owner. */
export class Decoder {
  /** @param advice What to do about a payload that cannot be decoded. */
  constructor(
    private readonly converter: Converter,
    private readonly advice: string,
  ) {}

  /** @param place Names the payloads in an error, as in `event 5 of workflow "a"`. */
  async values(given: Payloads, context: DecodingContext, place: string): Promise<Json[]> {
    let payloads = given?.payloads ?? [];
    if (payloads.length === 0) return [];
    const { payloadCodecs, payloadConverter } = this.converter;
    try {
      for (const codec of payloadCodecs.toReversed()) payloads = await codec.decode(payloads, context);
      return payloads.map((payload) => {
        const [encoding, type] = ['encoding', 'messageType'].map((name) => textOf(payload.metadata?.[name]));
        if (type?.endsWith('.ExternalStorageReference')) throw new Error('It is kept in external storage');
        // Without its schema the converter refuses a protobuf message, though this form of it is plain JSON.
        if (encoding === 'json/protobuf') return JSON.parse(textOf(payload.data)) as Json;
        return asJson(payloadConverter.fromPayload(payload, context));
      });
    } catch (error) {
      // The parser's own message quotes the data.
      const reason = isRecord(error) && error.name === 'SyntaxError' ? 'It is not JSON' : messageOf(error);
      throw evalsError('UnreadableHistory', `Cannot decode a payload in ${place}: ${reason}. ${this.advice}`);
    }
  }

  async failure(given: ProtoFailure, context: DecodingContext, place: string): Promise<Failure> {
    const { message, encodedAttributes, applicationFailureInfo: info, timeoutFailureInfo, cause } = given ?? {};
    const [hidden] = await this.values({ payloads: encodedAttributes ? [encodedAttributes] : [] }, context, place);
    return {
      type: timeoutFailureInfo ? 'TimeoutError' : nameOf(info?.type),
      message: nameOf(objectOf(hidden).message) ?? nameOf(message) ?? 'It failed with no message',
      details: await this.values(info?.details, context, place),
      cause: cause ? await this.failure(cause, context, place) : undefined,
    };
  }
}

export const textOf = (bytes: Uint8Array | null | undefined): string => new TextDecoder().decode(bytes ?? undefined);

/** A converter of one's own may give dates, big integers or bytes. */
function asJson(value: unknown): Json {
  const text = JSON.stringify([value], (_key, item: unknown) => {
    if (typeof item === 'bigint') return String(item);
    return ArrayBuffer.isView(item) ? `[${item.byteLength} bytes]` : item;
  });
  return listOf(parseJson(text))[0] ?? null;
}
