import { isBundle } from '../../bundle/load-bundle';
import { formatFigure } from '../../common/figures';
import { asText } from '../../common/json';
import type { RunReader } from '../../runs/reader';
import type { RowResult } from '../../runs/row-result';
import type { RowStatus } from '../../steps/summary';
import { type ExportOptions, Exports } from '../../runtime/exports';
import { openRun } from '../../runtime/open-run';
import { Session } from '../../runtime/session';
import { summaryText } from '../summary-text';
import { oneLine, paint, print, printJson, whyStdoutFailed } from '../terminal';

interface ShowOptions extends ExportOptions {
  csv?: boolean;
  rows?: boolean;
  status?: RowStatus;
  json?: boolean;
}

const COLOURS = { passed: 'green', failed: 'red', error: 'red', skipped: 'yellow', pending: 'yellow' } as const;
const WIDTH = 300;

export function show(reference: string, options: ShowOptions): Promise<void> {
  return Session.use(async (session) => {
    const judged = await Exports.writeAll(session, options, await openRun(session, reference));
    const { run } = judged;
    if (options.rows) return printRows(run, options);
    if (options.json) return printJson(run.summary);
    await print(await summaryText(judged, isBundle(run) ? undefined : await session.store()));
  });
}

async function printRows(run: RunReader, { status, json, csv }: ShowOptions): Promise<void> {
  const table = csv ? await import('../../report/csv') : undefined;
  if (table !== undefined) await print(table.csvHeader(run.config));
  for await (const row of run.rows()) {
    if (whyStdoutFailed() !== undefined) return;
    if (status !== undefined && row.status !== status) continue;
    await (json ? printJson(row) : print((table?.csvRow ?? rowText)(row)));
  }
}

function rowText({ id, index, status, input, output, expectedOutput, error, trace, scores }: RowResult): string {
  const field = (name: string, text: string): string => `  ${paint('dim', name.padEnd(8))}  ${oneLine(text, WIDTH)}`;
  return [
    `${paint(COLOURS[status], status)}  ${oneLine(id)}  ${paint('dim', `index ${index}`)}`,
    field('input', asText(input)),
    ...(trace === undefined ? [] : [field('output', asText(output))]),
    ...(expectedOutput === undefined ? [] : [field('expected', asText(expectedOutput))]),
    ...(error === undefined
      ? scores.map(({ name, score, status, reason, error }) => {
          const detail = error ?? reason;
          return field(
            'score',
            `${name}: ${score === undefined ? status : formatFigure(score)}${detail ? ` (${detail})` : ''}`,
          );
        })
      : [field('error', error)]),
    '',
  ].join('\n');
}
