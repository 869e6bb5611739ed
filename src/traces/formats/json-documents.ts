import { createReadStream } from 'node:fs';
import { invalidInput, messageOf } from '../../common/errors';
import { isRecord } from '../../common/json';

const MAX_DOCUMENT_MIB = 256;
const READ_FAILURES = new Map<unknown, string>([
  ['ENOENT', 'there is no such file'],
  ['EISDIR', 'it is a folder'],
  ['EACCES', 'permission is denied'],
  ['ERR_ENCODING_INVALID_ENCODED_DATA', 'it is not UTF-8 text. Save it as UTF-8 JSON, not compressed and not protobuf'],
]);

/**
 * Streams the objects and arrays that follow one another in a file, with the line on which each starts. That covers
 * plain JSON, JSON Lines and joined files alike. It only finds where they end, and leaves the syntax to the parser.
 */
export async function* readJsonDocuments(path: string): AsyncIterable<{ value: unknown; line: number }> {
  const problemOn = (at: number, problem: string): Error => invalidInput(`${path} line ${at}: ${problem}`);
  let [line, firstLine, depth] = [1, 1, 0];
  let [inString, escaped] = [false, false];
  let text = '';

  function parse(json: string): unknown {
    try {
      return JSON.parse(json);
    } catch (error) {
      // The parser's own message goes on to quote the data. It has either a position or the offending character.
      const message = messageOf(error);
      const token = /^Unexpected token ('.')/u.exec(message)?.[1];
      if (token !== undefined) throw problemOn(firstLine, `the JSON that starts here has an unexpected ${token}`);
      const [, cause, position = 0] = /^([^"]*) in JSON at position (\d+)/.exec(message) ?? [];
      const at = firstLine + json.slice(0, Number(position)).split('\n').length - 1;
      throw problemOn(at, `this is not valid JSON${cause === undefined ? '' : `. ${cause}`}`);
    }
  }

  for await (const piece of readText(path)) {
    let start = 0;
    for (let at = 0; at < piece.length; at++) {
      const char = piece.charAt(at);
      if (char === '\n') {
        if (inString) throw problemOn(line, 'this is not valid JSON: a string is not closed');
        line++;
      } else if (inString) {
        inString = escaped || char !== '"';
        escaped = !escaped && char === '\\';
      } else if (char === '{' || char === '[') {
        if (depth++ === 0) [start, firstLine] = [at, line];
      } else if (depth === 0) {
        if (char.trim() !== '') throw problemOn(line, `this is not a JSON object or array: it starts with '${char}'`);
      } else if (char === '"') {
        inString = true;
      } else if ((char === '}' || char === ']') && --depth === 0) {
        yield { value: parse(text + piece.slice(start, at + 1)), line: firstLine };
        text = '';
      }
    }
    if (depth > 0) text += piece.slice(start);
    if (text.length > MAX_DOCUMENT_MIB * 1024 * 1024) {
      throw problemOn(
        firstLine,
        `this export is larger than the limit of ${MAX_DOCUMENT_MIB} MiB. Split it into lines`,
      );
    }
  }
  if (depth > 0) throw problemOn(firstLine, 'the JSON that starts here is never closed. It may be cut short');
}

async function* readText(path: string): AsyncIterable<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of createReadStream(path)) yield decoder.decode(bytes as Buffer, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw invalidInput(`Cannot read ${path}: ${READ_FAILURES.get(isRecord(error) && error.code) ?? messageOf(error)}`);
  }
}
