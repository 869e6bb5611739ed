import { invalidDataset } from '../errors/errors';
import { isRecord, MAX_VALUE_BYTES } from '../text/json';
import { readBytes, type DataFile } from './data-file';

export interface TextFile extends DataFile {
  encoding: string;
}

const HEAD_LENGTH = 64 * 1024;

export const placeIn = (file: TextFile, line: number): string => `${file.name} line ${line}`;

export const countLineEnds = (text: string): number => countOf('\n', text);

export function countOf(char: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(char); at !== -1; at = text.indexOf(char, at + 1)) count++;
  return count;
}

/**
 * Streams a file's text with no byte-order mark and with every line ending as `\n`. The first piece
 * is the whole file or at least 65,536 characters, which is enough to tell its layout.
 */
export async function* readText(file: TextFile): AsyncGenerator<string, void> {
  let held = '';
  let wanted = HEAD_LENGTH;
  let blankLength = 0;
  for await (const piece of decode(file)) {
    blankLength = /\S/.test(piece) ? 0 : blankLength + piece.length;
    if (blankLength > MAX_VALUE_BYTES)
      throw invalidDataset(`${file.name} has more blank space in one place than the limit of 8 MiB`);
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
    `${name} is not ${encoding.toUpperCase()} text. Save it as UTF-8. Or set the encoding option of fromFile, ` +
      `as in encoding: 'windows-1252' or 'utf-16le'`,
  );

async function* decode(file: TextFile): AsyncIterable<string> {
  const decoder = new TextDecoder(file.encoding, { fatal: true });
  try {
    for await (const bytes of readBytes(file)) yield decoder.decode(bytes, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw isRecord(error) && error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? wrongEncoding(file) : error;
  }
}
