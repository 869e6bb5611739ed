import { sliceRun } from '../../analysis/slices';
import { isBundle } from '../../bundle/load-bundle';
import { invalidInput } from '../../common/errors';
import { listIds } from '../../common/text';
import { asDataset } from '../../report/dataset-rows';
import { countsText } from '../../report/wording';
import type { RunReader } from '../../runs/reader';
import type { RowResult } from '../../runs/row-result';
import { type ExportOptions, Exports } from '../../runtime/exports';
import { openRun } from '../../runtime/open-run';
import { Session } from '../../runtime/session';
import type { RowStatus } from '../../steps/summary';
import { printDataset } from '../print-dataset';
import { rowText } from '../text/row';
import { slicesText } from '../text/slice';
import { summaryText } from '../text/summary';
import { note, print, printJson, whyStdoutFailed } from '../terminal';

interface ShowOptions extends ExportOptions {
  by?: string;
  csv?: boolean;
  dataset?: boolean;
  rows?: boolean;
  status?: RowStatus;
  only?: string[];
  limit?: number;
  json?: boolean;
}

export function show(reference: string, options: ShowOptions): Promise<void> {
  return Session.use(async (session) => {
    const judged = await Exports.writeAll(session, options, await openRun(session, reference));
    const { run } = judged;
    if (options.by !== undefined) return printSlices(run, options);
    if (options.rows) return printRows(run, options);
    if (options.json) return printJson(run.summary);
    await print(await summaryText(judged, isBundle(run) ? undefined : await session.store()));
  });
}

async function printSlices(run: RunReader, { by, json }: ShowOptions): Promise<void> {
  for (const slicing of await sliceRun(run, by)) {
    if (json) for (const slice of slicing.slices) await printJson(slice);
    else await print(slicesText(slicing, run.summary.trials));
  }
}

async function printRows(run: RunReader, options: ShowOptions): Promise<void> {
  const { status, only, limit, json, csv, dataset } = options;
  const rows = chosen(only === undefined ? run.rows() : run.rowsAt(await indexesOf(run, only)), status, limit);
  if ((await (dataset ? printDataset(asDataset(run, rows)) : printEach(run, rows, options))) > 0) return;

  const counts = countsText(run.summary.rows);
  const none = `No ${only === undefined ? '' : 'such '}row has the status ${status ?? ''}. The run has ${counts}.`;
  const message = counts === '' ? 'The run has no rows.' : none;
  if (json || csv || dataset) note(message);
  else await print(message);
}

async function* chosen(rows: AsyncIterable<RowResult>, status?: RowStatus, limit = Infinity): AsyncIterable<RowResult> {
  let count = 0;
  for await (const row of rows) {
    if (status !== undefined && row.status !== status) continue;
    yield row;
    if (++count === limit) return;
  }
}

/** Gives the number of rows that it came to. */
async function printEach(
  run: RunReader,
  rows: AsyncIterable<RowResult>,
  { only, json, csv }: ShowOptions,
): Promise<number> {
  const table = csv ? await import('../../report/csv') : undefined;
  if (table !== undefined) await print(table.csvHeader(run));
  let count = 0;
  for await (const row of rows) {
    count++;
    if (whyStdoutFailed() !== undefined) break;
    if (json) await printJson(row);
    else await print(table?.csvRow(row) ?? rowText(row, run.config, { isWhole: only !== undefined }));
  }
  return count;
}

async function indexesOf(run: RunReader, ids: string[]): Promise<number[]> {
  const wanted = new Set(ids);
  const missing = new Set(ids);
  const indexes: number[] = [];
  for await (const { id, index } of run.heads()) {
    if (wanted.has(id)) indexes.push(index);
    missing.delete(id);
  }
  if (missing.size === 0) return indexes;
  throw invalidInput(`Run "${run.summary.runId}" has no row with the id ${listIds([...missing], 5, JSON.stringify)}.`);
}
