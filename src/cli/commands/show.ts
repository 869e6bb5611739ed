import { asText } from '../../common/json';
import type { RowResult } from '../../runs/row-result';
import { settleIfAbandoned } from '../../runtime/abandoned-runs';
import type { RowStatus } from '../../steps/summary';
import { findRun } from '../../store/find-run';
import { openStoredRun } from '../../store/stored-run';
import { Session } from '../session';
import { summaryText } from '../summary-text';
import { formatNumber, oneLine, paint, print, printJson } from '../terminal';

interface ShowOptions {
  rows?: boolean;
  status?: RowStatus;
  json?: boolean;
}

const COLOURS = { passed: 'green', failed: 'red', error: 'red', skipped: 'yellow', pending: 'yellow' } as const;
const WIDTH = 300;

export function show(reference: string, { rows, status, json }: ShowOptions): Promise<void> {
  return Session.use(async (session) => {
    const store = await session.store();
    const run = await openStoredRun(
      store,
      await settleIfAbandoned(store, await findRun(store, reference), session.findClient),
    );
    if (!rows) return json ? printJson(run.summary) : print(await summaryText(run.summary, store));
    for await (const row of run.rows()) {
      if (status === undefined || row.status === status) await (json ? printJson(row) : print(rowText(row)));
    }
  });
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
