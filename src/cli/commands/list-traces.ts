import { Session } from '../../client/session';
import type { RowInput } from '../../datasets/row';
import { invalidInput } from '../../errors/errors';
import { datasetRowOfSpans, datasetRowOfTrace } from '../../report/dataset-rows';
import { formatScore, formatTime } from '../../report/wording';
import { AnnotationIndex } from '../../runs/annotation';
import type { RunSpec } from '../../runs/run';
import { unitOf, unitTitleOf } from '../../runs/window-gates';
import type { RowStatus } from '../../steps/summary';
import { readMonitorTraces, type TraceQuery } from '../../store/monitor-traces';
import type { Store } from '../../store/store';
import { asText } from '../../text/json';
import type { Conditions } from '../../traces/conditions';
import { readTrace } from '../../traces/read-trace';
import { printDataset } from '../print-dataset';
import { note, oneLine, print, printJson, table, whyStdoutFailed } from '../terminal';

interface ListOptions {
  since?: Date;
  where?: Conditions;
  monitor?: string;
  status?: RowStatus;
  label?: string;
  limit?: number;
  json?: boolean;
  dataset?: boolean;
  append?: string;
}

/** A trace in each of the forms in which it can be printed. */
interface Listed {
  json: object;
  datasetRow: RowInput | undefined;
  cells: string[];
}

const TEXT_WIDTH = 40;
const STORE_COLUMNS = ['Time (UTC)', 'Service', 'Input', 'Output'];
const MONITOR_COLUMNS = ['Time (UTC)', 'Status', 'Input', 'Output', 'Scores'];

export function listTraces(options: ListOptions): Promise<void> {
  const {
    since,
    where,
    monitor,
    status,
    label,
    json,
    dataset,
    append,
    limit = json || dataset ? Infinity : 50,
  } = options;
  if ((status ?? label) !== undefined && monitor === undefined) {
    const name = status === undefined ? 'label' : 'status';
    throw invalidInput(`--${name} needs --monitor KEY, since a trace gets its ${name} from a monitor.`);
  }
  return Session.use(async (session) => {
    const store = await session.store();
    const query = { from: since?.getTime(), where, label, statuses: status && [status] };
    const found = monitor === undefined ? storedTraces(store, query) : monitorTraces(store, monitor, query);
    const spec = monitor === undefined ? {} : await latestSpec(store, monitor);
    let count = 0;
    async function* taken<Form extends keyof Listed>(form: Form): AsyncIterable<Listed[Form]> {
      for await (const trace of found) {
        if (++count > limit || whyStdoutFailed() !== undefined) return;
        yield trace[form];
      }
    }

    if (dataset) await printDataset(taken('datasetRow'), append);
    else if (json) for await (const trace of taken('json')) await printJson(trace);
    else
      await printTable(
        [unitTitleOf(spec), ...(monitor === undefined ? STORE_COLUMNS : MONITOR_COLUMNS)],
        taken('cells'),
      );
    if (count > limit) note(`These are the latest ${limit}. For more, pass --limit.`);
    if (count === 0)
      note(
        `No ${(since ?? where ?? monitor) === undefined ? '' : 'such '}${unitOf(spec)}s in namespace "${store.namespace}" of this store.`,
      );
  });
}

async function latestSpec(store: Store, monitor: string): Promise<RunSpec> {
  for await (const { spec } of store.runs.windows(monitor)) return spec;
  throw invalidInput(`No monitor "${oneLine(monitor)}" has runs in namespace "${store.namespace}" of this store.`);
}

async function printTable(columns: string[], cells: AsyncIterable<string[]>): Promise<void> {
  const lines: string[][] = [];
  for await (const line of cells) lines.push(line);
  if (lines.length > 0) await print(table(columns, lines));
}

const textCells = (...texts: unknown[]): string[] => texts.map((text) => oneLine(asText(text ?? '–'), TEXT_WIDTH));

async function* storedTraces(store: Store, query: TraceQuery): AsyncIterable<Listed> {
  for await (const { traceId, time } of store.spans.latest(query)) {
    const spans = await store.spans.read(traceId);
    // It has just expired.
    if (spans.length === 0) continue;
    const trace = readTrace(spans);
    yield {
      json: { ...trace, time: new Date(time).toISOString() },
      datasetRow: datasetRowOfSpans(trace),
      cells: [traceId, formatTime(time), ...textCells(trace.service, trace.input, trace.output)],
    };
  }
}

async function* monitorTraces(store: Store, key: string, query: TraceQuery): AsyncIterable<Listed> {
  const annotations = new AnnotationIndex(await store.annotations.list(key));
  for await (const { run, row, time } of readMonitorTraces(store, key, query)) {
    const scores = row.scores.map((score) => `${score.name} ${formatScore(score, run.spec.config)}`).join(', ');
    yield {
      json: { traceId: row.id, time: new Date(time).toISOString(), runId: run.id, ...row },
      datasetRow: datasetRowOfTrace(row, annotations.correctionOf(row)),
      cells: [
        oneLine(row.id, 200),
        formatTime(time),
        row.status,
        ...textCells(row.input, row.error ?? row.output),
        oneLine(scores),
      ],
    };
  }
}
