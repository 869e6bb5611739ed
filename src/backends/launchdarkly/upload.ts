import { kindOf, problemAt } from '../../datasets/messages';
import type { Row } from '../../datasets/row';
import { asText, type JsonObject } from '../../text/json';

const MAX_BATCH_ROWS = 500;
/** The service's limit on a body is not published, so large rows make smaller batches. */
const MAX_BATCH_CHARS = 4 * 1024 * 1024;

export interface UploadedRow {
  rowIdx: number;
  input: string;
  expectedOutput: string | null;
  variables: JsonObject;
  metadata: JsonObject | null;
}

/** Throws for a row that the service would refuse. */
export function toUploadedRow({ index, input, expectedOutput = null, variables = {}, metadata }: Row): UploadedRow {
  if (typeof input !== 'string' || input === '') {
    const [kind, advice] = input === '' ? ['an empty one', ''] : [kindOf(input), '. Put other values in variables'];
    throw problemAt(
      `Dataset row ${index + 1}`,
      `LaunchDarkly needs input to be a non-empty string, not ${kind}${advice}`,
    );
  }
  return {
    rowIdx: index,
    input,
    expectedOutput: expectedOutput === null ? null : asText(expectedOutput),
    variables,
    metadata: Object.keys(metadata).length === 0 ? null : metadata,
  };
}

/** The batches of the rows from index `from` on. */
export async function* uploadBatches(rows: AsyncIterable<Row>, from: number): AsyncIterable<UploadedRow[]> {
  let batch: UploadedRow[] = [];
  let chars = 0;
  for await (const row of rows) {
    if (row.index < from) continue;
    const uploaded = toUploadedRow(row);
    batch.push(uploaded);
    chars += JSON.stringify(uploaded).length;
    if (batch.length < MAX_BATCH_ROWS && chars < MAX_BATCH_CHARS) continue;
    yield batch;
    [batch, chars] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}
