import { plural } from '../common/text';
import type { RowInput } from '../datasets/row';
import { note, printJson, whyStdoutFailed } from './terminal';

/** Prints rows as JSON Lines, and tells how many could not be made. Gives the number of both. */
export async function printDataset(rows: AsyncIterable<RowInput | undefined>): Promise<number> {
  let [printed, leftOut] = [0, 0];
  for await (const row of rows) {
    if (whyStdoutFailed() !== undefined) break;
    if (row === undefined) {
      leftOut++;
    } else {
      printed++;
      await printJson(row);
    }
  }
  if (leftOut > 0) note(`Left out ${plural(leftOut, 'trace')} whose input was not recorded or has been erased.`);
  return printed + leftOut;
}
