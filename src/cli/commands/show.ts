import { asText } from '../../common/json';
import type { ReportedRun } from '../../report/verdict';
import type { RowResult } from '../../runs/row-result';
import type { RowStatus } from '../../steps/summary';
import { Exporter, type ExportOptions } from '../exporter';
import { isBundle, openRun } from '../open-run';
import { Session } from '../session';
import { summaryText } from '../summary-text';
import { formatNumber, oneLine, paint, print, printJson } from '../terminal';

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
    const opened = await openRun(session, reference);
    const run = await Exporter.exportOne(session, options, opened);
    if (options.rows) return printRows(run, options);
    if (options.json) return printJson(run.summary);
    const source = isBundle(opened) ? { bundle: opened } : { store: await session.store() };
    await print(await summaryText(run.summary, { ...source, changes: run.changes }));
  });
}

async function printRows(run: ReportedRun, { status, json, csv }: ShowOptions): Promise<void> {
  const table = csv ? await import('../../report/csv') : undefined;
  if (table !== undefined) await print(table.csvHeader(run.config));
  for await (const row of run.rows()) {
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
            `${name}: ${score === undefined ? status : formatNumber(score)}${detail ? ` (${detail})` : ''}`,
          );
        })
      : [field('error', error)]),
    '',
  ].join('\n');
}
