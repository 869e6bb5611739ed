import contentDisposition from 'content-disposition';
import type { RowInput } from '../../datasets/row';

/** Streams rows as a JSON Lines file that is named for an evaluation or a monitor. */
export function datasetDownload(key: string, rows: AsyncIterable<RowInput | undefined>): Response {
  async function* lines(): AsyncIterable<Uint8Array> {
    for await (const row of rows) if (row !== undefined) yield Buffer.from(`${JSON.stringify(row)}\n`);
  }
  return new Response(ReadableStream.from(lines()), {
    headers: { 'content-type': 'application/jsonl', 'content-disposition': contentDisposition(`${key}.jsonl`) },
  });
}
