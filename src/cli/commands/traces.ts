import { readHistoryFiles } from '../../agents/history-file';
import { Session } from '../../client/session';
import { loadDefinitions } from '../../definitions/load-files';
import { invalidInput } from '../../errors/errors';
import { expandGlobs } from '../../project-files/expand-globs';
import { formatUsd } from '../../report/cost-wording';
import { datasetRowOfSpans } from '../../report/dataset-rows';
import { asText } from '../../text/json';
import { formatCount, plural } from '../../text/text';
import { importTraceFile } from '../../traces/import-file';
import { missingContent, readTrace } from '../../traces/read-trace';
import type { TraceSource } from '../../traces/source';
import type { Trace } from '../../traces/trace';
import { WORKFLOW, workflowError } from '../../traces/workflow-runs';
import { printDataset } from '../print-dataset';
import { note, oneLine, paint, print, printJson } from '../terminal';

const MAX_IDS = 20;

export function importFiles(files: string[], { json }: { json?: boolean }): Promise<void> {
  return Session.use(async (session) => {
    const store = await session.store();
    const paths = await expandGlobs(files);
    const histories = await readHistoryFiles(paths);
    for (const file of paths) {
      const imported = await importTraceFile(file, store.spans, histories.get(file));
      if (json) {
        await printJson({ file, ...imported });
        continue;
      }
      const { traces, traceIds, spans, duplicates, forgotten, firstStart, lastStart } = imported;
      const times = firstStart === undefined ? '' : `, from ${firstStart} to ${lastStart ?? firstStart}`;
      await print(
        `${oneLine(file, 200)}: ${traces} traces${times}. ${spans} spans are new, ${duplicates} were there already.`,
      );
      for (const id of traceIds.slice(0, MAX_IDS)) await print(`  ${id}`);
      if (traces > MAX_IDS) await print(`  and ${formatCount(traces - MAX_IDS)} more, which --json lists`);
      if (forgotten !== undefined) note(`Left out ${plural(forgotten, 'record')} of forgotten traces.`);
    }
  });
}

export function show(
  id: string,
  { file, json, dataset, append }: { file?: string; json?: boolean; dataset?: boolean; append?: string },
): Promise<void> {
  return Session.use(async (session) => {
    const source = (file === undefined ? undefined : await sourceIn(file)) ?? (await session.store()).spans;
    const spans = await source.read(id, { signal: new AbortController().signal });
    if (spans.length === 0)
      throw invalidInput(`There is no trace "${id}" in ${file === undefined ? 'the store' : `the source of ${file}`}.`);
    const trace = readTrace(spans);
    const missing = missingContent(trace);
    if (dataset) {
      const row = datasetRowOfSpans(trace);
      if (row === undefined) throw invalidInput(`${missing ?? 'The trace has no input'}. A dataset's row needs one.`);
      await printDataset([row], append);
      return;
    }
    await (json ? printJson(trace) : print(traceText(trace)));
    const error = workflowError(trace);
    if (error !== undefined) note(oneLine(error.message, 1000));
    else if (missing !== undefined) note(`${missing}. Scorers will skip it.`);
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
    ...(WORKFLOW.id in trace.attributes ? [['workflow', asText(trace.attributes[WORKFLOW.id])] as const] : []),
    ['session', trace.sessionId],
    ['user', trace.userId],
    ['service', service],
    ['model', model],
    ['tokens', usage && `${usage.inputTokens} in, ${usage.outputTokens} out`],
    ['cost', trace.cost === undefined ? null : formatUsd(trace.cost)],
    ['latency', `${latencyMs} ms`],
    ['input', input],
    ['output', output],
    ...toolCalls.map((call) => ['tool', `${call.name}(${asText(call.arguments)}) → ${asText(call.result)}`] as const),
    ...documents.map((text) => ['document', text] as const),
  ] as const;
  return fields.map(([name, text]) => `${paint('dim', name.padEnd(8))}  ${oneLine(text ?? '–', 1000)}`).join('\n');
}
