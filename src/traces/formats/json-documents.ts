import { createReadStream } from 'node:fs';
import { TokenType } from '@streamparser/json';
import { invalidInput, messageOf } from '../../errors/errors';
import { isRecord } from '../../text/json';
import { JsonSplitter, type TextPart } from '../../text/split-text';

const MAX_DOCUMENT_MIB = 256;
const NO_DOCUMENT = 'this is not a JSON object or array';
const READ_FAILURES = new Map<unknown, string>([
  ['ENOENT', 'there is no such file'],
  ['EISDIR', 'it is a folder'],
  ['EACCES', 'permission is denied'],
  ['ERR_ENCODING_INVALID_ENCODED_DATA', 'it is not UTF-8 text. Save it as UTF-8 JSON, not compressed and not protobuf'],
]);

/**
 * Streams the objects and arrays that follow one another in a file, with the line on which each starts. That covers
 * plain JSON, JSON Lines and joined files alike.
 */
export async function* readJsonDocuments(path: string): AsyncIterable<{ value: unknown; line: number }> {
  const problemOn = (at: number, problem: string): Error => invalidInput(`${path} line ${at}: ${problem}`);
  const splitter = new JsonSplitter({
    startsValue(token, line) {
      if (token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) return true;
      throw problemOn(line, NO_DOCUMENT);
    },
    unexpected(char, line, firstLine) {
      if (firstLine === undefined) return problemOn(line, NO_DOCUMENT);
      const cause = char === '\n' ? 'a string is not closed' : `it has an unexpected ${JSON.stringify(char)}`;
      return problemOn(line, `this is not valid JSON: ${cause}`);
    },
    end(_line, firstLine) {
      if (firstLine !== undefined)
        throw problemOn(firstLine, 'the JSON that starts here is never closed. It may be cut short');
    },
  });

  function parse({ text: json, line: firstLine }: TextPart): unknown {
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
    for (const part of splitter.push(piece)) yield { value: parse(part), line: part.line };
    const { text, line } = splitter.pending;
    if (text.length > MAX_DOCUMENT_MIB * 1024 * 1024)
      throw problemOn(line, `this export is larger than the limit of ${MAX_DOCUMENT_MIB} MiB. Split it into lines`);
  }
  for (const part of splitter.end()) yield { value: parse(part), line: part.line };
}

export async function* readText(path: string): AsyncIterable<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const bytes of createReadStream(path)) yield decoder.decode(bytes as Buffer, { stream: true });
    yield decoder.decode();
  } catch (error) {
    throw invalidInput(`Cannot read ${path}: ${READ_FAILURES.get(isRecord(error) && error.code) ?? messageOf(error)}`);
  }
}
