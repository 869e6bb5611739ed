import { OTHER } from '../../analysis/slice-groups';
import { sliceRun, type Slicing } from '../../analysis/slices';
import { isBundle } from '../../bundle/load-bundle';
import { openRun } from '../../client/open-run';
import { Session } from '../../client/session';
import { invalidInput } from '../../errors/errors';
import { type ExportOptions, Exports } from '../../exports/exports';
import { asDataset } from '../../report/dataset-rows';
import { sliceTable, slicingView } from '../../report/views/slices';
import { countsText } from '../../report/wording';
import { labelsOf } from '../../runs/failure-kinds';
import type { RunReader } from '../../runs/reader';
import { choiceText } from '../../runs/row-choice';
import type { RowResult } from '../../runs/row-result';
import type { RowStatus } from '../../steps/summary';
import { asText, hasValue } from '../../text/json';
import { listIds, shellWord } from '../../text/text';
import { printDataset } from '../print-dataset';
import { note, print, printJson, tableText, whyStdoutFailed } from '../terminal';
import { rowText } from '../text/row';
import { summaryText } from '../text/summary';

interface ShowOptions extends ExportOptions {
  by?: string;
  csv?: boolean;
  dataset?: boolean;
  append?: string;
  rows?: boolean;
  status?: RowStatus;
  only?: string[];
  where?: Record<string, string[]>;
  label?: string;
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
    else
      await print(
        [tableText(sliceTable(slicingView(slicing, run.summary.trials))), ...howToOpen(run, slicing)].join('\n'),
      );
  }
}

/** The slices `other` and `null` have no value to ask for. */
function howToOpen({ name }: RunReader, { by, slices }: Slicing): string[] {
  const weakest = slices.find(({ value }) => value !== null && value !== OTHER && typeof value !== 'object');
  if (weakest === undefined) return [];
  const where = `${shellWord(by)}=${shellWord(asText(weakest.value))}`;
  return [`The weakest come first. To see a slice's rows: temporal-evals show ${shellWord(name)} --where ${where}`];
}

async function printRows(run: RunReader, options: ShowOptions): Promise<void> {
  const { status, only, where, label, limit, json, csv, dataset, append } = options;
  const isChoice = (only ?? where ?? label) !== undefined;
  const rows = chosen(isChoice ? run.rowsAt(await indexesOf(run, options)) : run.rows(), status, limit);
  if ((await (dataset ? printDataset(asDataset(run, rows), append) : printEach(run, rows, options))) > 0) return;

  const counts = countsText(run.summary.rows);
  const none = `No ${isChoice ? 'such ' : ''}row has the status ${status ?? ''}. The run has ${counts}.`;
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

async function indexesOf(run: RunReader, { only, where = {}, label }: ShowOptions): Promise<number[]> {
  const conditions = Object.values(where);
  const wanted = new Set(only);
  const missing = new Set(only);
  const indexes: number[] = [];
  for await (const { id, index, fields, scores } of run.heads(Object.keys(where))) {
    const isMatch = conditions.every((values, position) => hasValue(fields[position], values));
    const isOfKind = label === undefined || labelsOf(scores).includes(label);
    if (isMatch && isOfKind && (only === undefined || wanted.has(id))) indexes.push(index);
    missing.delete(id);
  }
  const opening = `Run "${run.summary.runId}" has no row`;
  if (missing.size > 0) throw invalidInput(`${opening} with the id ${listIds([...missing], 5, JSON.stringify)}.`);
  if (indexes.length > 0) return indexes;
  const flags = `${choiceText({ only, where })}${label === undefined ? '' : ` --label ${label}`}`.trim();
  const help = label === undefined ? '"--by NAME" lists the values of a field' : 'Its summary lists the labels';
  throw invalidInput(`${opening} that fits ${flags}. ${help}.`);
}
