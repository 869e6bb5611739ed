import { createReadStream } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { invalidDataset, messageOf } from '../errors/errors';
import { isRecord } from '../text/json';

export interface DataFile {
  path: string;
  /** What messages call the file. */
  name: string;
  signal: AbortSignal;
}

const MAX_UNPACKED_BYTES = 2 * 1024 ** 3;
const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  Z_BUF_ERROR: 'the gzip file is cut short. Copy or download it again',
  Z_DATA_ERROR: 'it is damaged, or is not gzip. If it is already unpacked, take .gz off its name',
};

export const GZIP_EXTENSION = /\.gz$/i;

/** Streams a file's bytes, unpacked if its name ends in `.gz`. */
export async function* readBytes({ path, name, signal }: DataFile): AsyncIterable<Buffer> {
  const isPacked = GZIP_EXTENSION.test(path);
  const source = createReadStream(path, { signal });
  // A failure of either stream surfaces in the loop below.
  const stream = isPacked ? pipeline(source, createGunzip({ chunkSize: 64 * 1024 }), () => undefined) : source;
  let length = 0;
  try {
    for await (const bytes of stream as AsyncIterable<Buffer>) {
      length += bytes.length;
      if (isPacked && length > MAX_UNPACKED_BYTES) {
        throw invalidDataset(`${name} unpacks to more than the limit of 2 GiB. If that is right, unpack it first`);
      }
      yield bytes;
    }
  } catch (error) {
    signal.throwIfAborted();
    if (!isRecord(error) || typeof error.code !== 'string') throw error;
    throw invalidDataset(`Cannot read the dataset ${path}: ${READ_FAILURES[error.code] ?? messageOf(error)}`);
  }
}
