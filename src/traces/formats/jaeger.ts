import type { Json, JsonObject } from '../../text/json';
import { isStorable, nameOf, nonEmpty } from '../conventions/values';
import { readSpanId, readTraceId } from '../ids';
import type { Span, SpanEvent } from '../source';
import { badField, child, children, idsOf, millisOf, placed, startOf, type Placed } from './fields';

/** Reads what Jaeger's UI downloads: `{ data: [trace] }`, or one such trace. */
export function readJaeger(value: unknown): Span[] {
  const download = placed(value, '');
  return ('data' in download.fields ? children(download, 'data') : [download]).flatMap((trace) => {
    const processes = child(trace, 'processes');
    const resources = new Map(Object.keys(processes.fields).map((id) => [id, readProcess(child(processes, id))]));
    return children(trace, 'spans').map((span) =>
      readSpan(span, resources.get(nameOf(span.fields.processID) ?? '') ?? readProcess(child(span, 'process'))),
    );
  });
}

function readProcess(process: Placed): JsonObject {
  const service = nameOf(process.fields.serviceName);
  return { ...tagsOf(process, 'tags'), ...(service !== undefined && { 'service.name': service }) };
}

function readSpan(span: Placed, resource: JsonObject): Span {
  const ids = idsOf(span, 'traceID', 'spanID');
  const startMs = startOf(span, 'startTime', 'microseconds');
  // The other references are links.
  const parent = children(span, 'references').find(
    ({ fields }) => fields.refType === 'CHILD_OF' && readTraceId(fields.traceID) === ids.traceId,
  );
  return {
    ...ids,
    parentSpanId: readSpanId(parent?.fields.spanID ?? span.fields.parentSpanID),
    name: nameOf(span.fields.operationName) ?? '',
    startMs,
    endMs: startMs + (millisOf(span, 'duration', 'microseconds') ?? 0),
    attributes: tagsOf(span, 'tags'),
    resource,
    events: nonEmpty(children(span, 'logs').map(readEvent)),
  };
}

function readEvent(log: Placed): SpanEvent {
  const { event, ...attributes } = tagsOf(log, 'fields');
  return { name: nameOf(event) ?? '', timeMs: millisOf(log, 'timestamp', 'microseconds'), attributes };
}

function tagsOf(owner: Placed, key: string): JsonObject {
  return Object.fromEntries(
    children(owner, key).map((tag) => {
      if (!isStorable(tag.fields.value)) throw badField(tag, 'value', 'is too large a number, or is nested too deep');
      return [nameOf(tag.fields.key) ?? '', (tag.fields.value ?? null) as Json];
    }),
  );
}
