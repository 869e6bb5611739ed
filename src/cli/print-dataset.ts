import type { RowInput } from '../datasets/row';
import { formatCount, listIds, plural } from '../text/text';
import { note, print, printJson, whyStdoutFailed } from './terminal';

type MaybeRows = AsyncIterable<RowInput | undefined> | Iterable<RowInput | undefined>;

/**
 * Prints rows as JSON Lines, or adds the new ones to a file, and tells how many could not be made.
 * Gives the number of both.
 */
export async function printDataset(rows: MaybeRows, appendTo: string | undefined): Promise<number> {
  let [made, leftOut] = [0, 0];
  async function* madeRows(): AsyncIterable<RowInput> {
    for await (const row of rows) {
      if (whyStdoutFailed() !== undefined) return;
      if (row === undefined) {
        leftOut++;
      } else {
        made++;
        yield row;
      }
    }
  }
  if (appendTo === undefined) for await (const row of madeRows()) await printJson(row);
  else await append(appendTo, madeRows());
  if (leftOut > 0) note(`Left out ${plural(leftOut, 'trace')} whose input was not recorded or has been erased.`);
  return made + leftOut;
}

async function append(file: string, rows: AsyncIterable<RowInput>): Promise<void> {
  const { appendRows } = await import('../datasets/append-rows');
  const { added, present, differing } = await appendRows(file, rows);
  await print(
    `Added ${plural(added, 'row')} to ${file}.${present > 0 ? ` It already had ${formatCount(present)}.` : ''}`,
  );
  if (differing.length === 0) return;
  note(
    `The file keeps its own expected output, which differs, for ${listIds(differing, 5, JSON.stringify)}. ` +
      'To take the new one, delete the row there and append again.',
  );
}
