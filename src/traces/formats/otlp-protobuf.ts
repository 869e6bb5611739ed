import { type Long, parse, Reader, Type } from 'protobufjs';
import { PartCounter } from './request-limits';

// Only the fields that are read.
const SCHEMA = `
  syntax = "proto2";

  message TraceRequest { repeated ResourceSpans resourceSpans = 1; }
  message ResourceSpans { optional Resource resource = 1; repeated ScopeSpans scopeSpans = 2; }
  message Resource { repeated KeyValue attributes = 1; }
  message Scope { optional string name = 1; }
  message ScopeSpans { optional Scope scope = 1; repeated Span spans = 2; }
  message Span {
    optional bytes traceId = 1; optional bytes spanId = 2; optional bytes parentSpanId = 4; optional string name = 5;
    optional fixed64 startTimeUnixNano = 7; optional fixed64 endTimeUnixNano = 8;
    repeated KeyValue attributes = 9; repeated Event events = 11;
  }
  message Event { optional fixed64 timeUnixNano = 1; optional string name = 2; repeated KeyValue attributes = 3; }

  message LogsRequest { repeated ResourceLogs resourceLogs = 1; }
  message ResourceLogs { repeated ScopeLogs scopeLogs = 2; }
  message ScopeLogs { repeated LogRecord logRecords = 2; }
  message LogRecord {
    optional fixed64 timeUnixNano = 1; optional AnyValue body = 5; repeated KeyValue attributes = 6;
    optional bytes traceId = 9; optional bytes spanId = 10; optional fixed64 observedTimeUnixNano = 11;
    optional string eventName = 12;
  }

  message KeyValue { optional string key = 1; optional AnyValue value = 2; }
  message AnyValue {
    optional string stringValue = 1; optional bool boolValue = 2; optional int64 intValue = 3;
    optional double doubleValue = 4; optional ArrayValue arrayValue = 5; optional KeyValueList kvlistValue = 6;
    optional bytes bytesValue = 7;
  }
  message ArrayValue { repeated AnyValue values = 1; }
  message KeyValueList { repeated KeyValue values = 1; }

  message Response { optional PartialSuccess partialSuccess = 1; }
  // The count has the same number in the replies for traces and for logs.
  message PartialSuccess { optional int64 rejected = 1; optional string errorMessage = 2; }
  message Status { optional int32 code = 1; optional string message = 2; }
`;

const { root } = parse(SCHEMA);
root.resolveAll();

const digitsOf = ({ high, low, unsigned }: Long): string =>
  String((BigInt(unsigned ? high >>> 0 : high) << 32n) + BigInt(low >>> 0));

const [VARINT, FIXED_64, LENGTH_DELIMITED] = [0, 1, 2];
const SCALARS = new Map<unknown, { wireType: number; read(reader: Reader): unknown }>([
  ['string', { wireType: LENGTH_DELIMITED, read: (reader) => reader.string() }],
  ['bytes', { wireType: LENGTH_DELIMITED, read: (reader) => Buffer.from(reader.bytes()).toString('base64') }],
  ['bool', { wireType: VARINT, read: (reader) => reader.bool() }],
  ['int64', { wireType: VARINT, read: (reader) => digitsOf(reader.int64()) }],
  ['fixed64', { wireType: FIXED_64, read: (reader) => digitsOf(reader.fixed64()) }],
  ['double', { wireType: FIXED_64, read: (reader) => reader.double() }],
]);

/** Gives a request whose parts are within the limits in OTLP's JSON form, with its ids in base64. */
export function decodeProtobuf(name: 'TraceRequest' | 'LogsRequest', bytes: Uint8Array): unknown {
  return readMessage(root.lookupType(name), Reader.create(bytes), bytes.length, new PartCounter());
}

/** The library's own `decode` cannot stop at a limit, and its `toObject` would hold the request a second time. */
function readMessage(type: Type, reader: Reader, end: number, counter: PartCounter): object {
  const message: Record<string, unknown> = {};
  while (reader.pos < end) {
    const tag = reader.uint32();
    const [field, wireType] = [type.fieldsById[tag >>> 3], tag & 7];
    if (field?.repeated) counter.countItem(field.name);
    else counter.countField(field?.name ?? '');

    const scalar = SCALARS.get(field?.type);
    if (field === undefined || wireType !== (scalar?.wireType ?? LENGTH_DELIMITED)) {
      reader.skipType(wireType);
      continue;
    }
    let value = scalar?.read(reader);
    if (field.resolvedType instanceof Type) {
      const length = reader.uint32();
      value = readMessage(field.resolvedType, reader, reader.pos + length, counter);
    }
    const list = message[field.name];
    if (Array.isArray(list)) list.push(value);
    else message[field.name] = field.repeated ? [value] : value;
  }
  if (reader.pos !== end) throw new RangeError('A field runs past the end of its message');
  return message;
}

export function encodeProtobuf(name: 'Response' | 'Status', message: object): Uint8Array<ArrayBuffer> {
  return new Uint8Array(root.lookupType(name).encode(message).finish());
}
