import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';

/** The fingerprint of a dataset's file. A file that is not here, as on another worker, has none. */
export async function datasetFingerprint(file: string | undefined): Promise<Record<string, string>> {
  // A pipe can be read only once.
  if (file === undefined || !(await stat(file).catch(() => undefined))?.isFile()) return {};
  const hash = createHash('sha256');
  await pipeline(createReadStream(file), hash);
  return { 'dataset file': hash.digest('hex').slice(0, 16) };
}
