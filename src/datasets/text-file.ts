import { createReadStream } from 'node:fs';
import { invalidDataset, messageOf } from '../common/errors';
import { isRecord } from '../common/json';

export interface TextFile {
  path: string;
  /** What messages call the file. */
  name: string;
  encoding: string;
  signal: AbortSignal;
}

const HEAD_LENGTH = 64 * 1024;
const READ_FAILURES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export const placeIn = (file: TextFile, line: number): string => `${file.name} line ${line}`;

export function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/**
 * Streams a file's text with no byte-order mark and with every line ending as `\n`. The first piece
 * is the whole file or at least 65,536 characters, which is enough to tell its layout.
 */
export async function* readText(file: TextFile): AsyncGenerator<string, void> {
  let held = '';
  let wanted = HEAD_LENGTH;
  for await (const piece of decode(file)) {
    held += piece;
    // UTF-16 with no byte-order mark passes for UTF-8, with a NUL beside each letter.
    if (wanted === HEAD_LENGTH && /^.?\0/s.test(held)) throw wrongEncoding(file);
    if (held.length <= wanted) continue;
    // A final CR waits for the LF that may follow it.
    const end = held.endsWith('\r') ? held.length - 1 : held.length;
    yield unifyLineEnds(held.slice(0, end));
    held = held.slice(end);
    wanted = 1;
  }
  yield unifyLineEnds(held);
}

const unifyLineEnds = (text: string): string => text.replace(/\r\n?/g, '\n');

const wrongEncoding = ({ name, encoding }: TextFile): Error =>
  invalidDataset(
    `${name} is not ${encoding.toUpperCase()} text. Save it as UTF-8, or set the encoding option of fromFile, ` +
      `as in encoding: 'windows-1252' or 'utf-16le'`,
  );

async function* decode(file: TextFile): AsyncIterable<string> {
  const { path, encoding, signal } = file;
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const bytes of createReadStream(path, { signal })) {
      yield decoder.decode(bytes as Buffer, { stream: true });
    }
    yield decoder.decode();
  } catch (error) {
    signal.throwIfAborted();
    if (!isRecord(error) || typeof error.code !== 'string') throw error;
    if (error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA') throw wrongEncoding(file);
    throw invalidDataset(`Cannot read the dataset ${path}: ${READ_FAILURES[error.code] ?? messageOf(error)}`);
  }
}
