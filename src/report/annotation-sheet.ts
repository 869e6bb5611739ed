import { contentHashOf } from '../runs/annotation';
import type { RunReader } from '../runs/reader';
import type { RowResult } from '../runs/row-result';
import { csvCell, csvLine } from './csv';

/** Says which row and which output a line of the sheet is about, in a form that no spreadsheet takes for a number. */
export const checkOf = (row: RowResult): string => `row${row.index}x${contentHashOf(row).slice(0, 8)}`;

/** The index in a cell that {@link checkOf} made. Another file may have a column of that name for its own ends. */
export function indexInCheck(cell: string): number | undefined {
  const [, index] = /^row(\d+)x[\da-f]{8}$/.exec(cell) ?? [];
  return index === undefined ? undefined : Number(index);
}

const ifAny = <Item>(items: Item[] | undefined): Item[] | undefined => (items?.length ? items : undefined);

/** A single exchange is all in the input and the output. */
function conversationOf({ trace }: RowResult): string | undefined {
  const messages = trace?.messages ?? [];
  if (messages.filter(({ role }) => role === 'user').length < 2) return undefined;
  return messages.map(({ role, content }) => `${role}: ${content}`).join('\n\n');
}

/** What a person needs to judge a row, and nothing that a scorer said. A column that no row has a value for is left out. */
const COLUMNS: Record<string, (row: RowResult) => unknown> = {
  id: ({ id }) => id,
  trial: ({ trial }) => trial,
  input: ({ input }) => input,
  output: ({ output }) => output,
  reference: ({ expectedOutput }) => expectedOutput,
  variables: ({ variables }) => variables,
  conversation: conversationOf,
  documents: ({ trace }) => ifAny(trace?.documents)?.join('\n\n'),
  toolCalls: ({ trace }) => ifAny(trace?.toolCalls),
  value: () => '',
  note: () => '',
  // It starts empty: a spreadsheet rewrites cells such as 1/2, which would then pass for corrections.
  expectedOutput: () => '',
  check: checkOf,
};

const ALWAYS = new Set(['id', 'input', 'output', 'value', 'note']);

/** The CSV in which people annotate these rows, in this order. */
export async function sheetLines(run: RunReader, indexes: number[]): Promise<string[]> {
  const rows = new Map<number, RowResult>();
  for await (const row of run.rowsAt(indexes)) rows.set(row.index, row);
  const inOrder = indexes.flatMap((index) => rows.get(index) ?? []);
  const columns = Object.entries(COLUMNS).filter(
    ([name, read]) => ALWAYS.has(name) || inOrder.some((row) => read(row) !== undefined),
  );
  return [
    csvLine(columns.map(([name]) => name)),
    ...inOrder.map((row) => csvLine(columns.map(([, read]) => csvCell(read(row))))),
  ];
}
