import { invalidInput } from '../../common/errors';
import { expandGlobs } from '../../common/expand-globs';
import { asText } from '../../common/json';
import { loadDefinitions } from '../../definitions/load-files';
import { importTraceFile } from '../../traces/import-file';
import { missingContent, readTrace } from '../../traces/read-trace';
import type { TraceSource } from '../../traces/source';
import type { Trace } from '../../traces/trace';
import { Session } from '../../runtime/session';
import { note, oneLine, paint, print, printJson } from '../terminal';

export function importFiles(files: string[], { json }: { json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const store = await session.store();
    for (const file of await expandGlobs(files)) {
      const imported = await importTraceFile(file, store.spans);
      if (json) {
        await printJson({ file, ...imported });
        continue;
      }
      const { traces, spans, duplicates, firstStart, lastStart } = imported;
      const times = firstStart === undefined ? '' : `, from ${firstStart} to ${lastStart ?? firstStart}`;
      await print(
        `${oneLine(file, 200)}: ${traces} traces${times}. ${spans} spans are new, ${duplicates} were there already.`,
      );
    }
  });
}

export function show(id: string, { file, json }: { file?: string; json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const source = (file === undefined ? undefined : await sourceIn(file)) ?? (await session.store()).spans;
    const spans = await source.read(id, { signal: new AbortController().signal });
    if (spans.length === 0)
      throw invalidInput(`There is no trace "${id}" in ${file === undefined ? 'the store' : `the source of ${file}`}.`);
    const trace = readTrace(spans);
    await (json ? printJson(trace) : print(traceText(trace)));
    const missing = missingContent(trace);
    if (missing !== undefined) note(`${missing}. Scorers will skip it.`);
  });
}

async function sourceIn(file: string): Promise<TraceSource | undefined> {
  const monitor = (await loadDefinitions([file])).find((definition) => definition.kind === 'monitor');
  if (monitor === undefined) throw invalidInput(`There is no monitor in ${file}.`);
  return monitor.source;
}

function traceText(trace: Trace): string {
  const { traceId, service, model, usage, latencyMs, input, output, toolCalls, documents } = trace;
  const fields = [
    ['trace', traceId],
    ['span', trace.spanId],
    ['session', trace.sessionId],
    ['user', trace.userId],
    ['service', service],
    ['model', model],
    ['tokens', usage && `${usage.inputTokens} in, ${usage.outputTokens} out`],
    ['latency', `${latencyMs} ms`],
    ['input', input],
    ['output', output],
    ...toolCalls.map((call) => ['tool', `${call.name}(${asText(call.arguments)}) → ${asText(call.result)}`] as const),
    ...documents.map((text) => ['document', text] as const),
  ] as const;
  return fields.map(([name, text]) => `${paint('dim', name.padEnd(8))}  ${oneLine(text ?? '–', 1000)}`).join('\n');
}
