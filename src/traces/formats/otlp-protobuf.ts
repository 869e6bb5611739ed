import { parse } from 'protobufjs';

// Only the fields that are read. As proto2, a value that is 0, false or empty is told from one that is absent.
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

/** Gives the request in OTLP's JSON form, with its ids in base64. */
export function decodeProtobuf(name: 'TraceRequest' | 'LogsRequest', bytes: Uint8Array): unknown {
  const type = root.lookupType(name);
  return type.toObject(type.decode(bytes), { longs: String, bytes: String });
}

export function encodeProtobuf(name: 'Response' | 'Status', message: object): Uint8Array<ArrayBuffer> {
  return new Uint8Array(root.lookupType(name).encode(message).finish());
}
