import { createReadStream } from 'node:fs';
import { readFile, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { z } from 'zod';
import { EvalsError, messageOf } from '../errors/errors';
import { describeIssues } from '../steps/inputs';
import { isRecord, parseJson } from '../text/json';
import { LineSplitter, type TextPart } from '../text/split-text';
import { invalidBundle } from './format';

/** Far above any row that a run can make, and under the longest string that Node can hold. */
const MAX_JSON_LENGTH = 256 * 1024 * 1024;

const isMissing = (error: unknown): boolean => isRecord(error) && (error.code === 'ENOENT' || error.code === 'ENOTDIR');

function unreadable(path: string, error: unknown): EvalsError {
  if (EvalsError.is(error)) return error;
  if (isRecord(error) && error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA')
    return invalidBundle(`${path} is not UTF-8 text.`);
  return invalidBundle(
    isMissing(error) ? `${path} is missing from the bundle.` : `Cannot read ${path}: ${messageOf(error)}`,
  );
}

/** Refuses a name that a link leads out of the bundle. Gives the size of the file, or nothing if there is none. */
export async function sizeInside(dir: string, name: string): Promise<number | undefined> {
  const path = join(dir, name);
  try {
    if (!(await realpath(path)).startsWith((await realpath(dir)) + sep))
      throw invalidBundle(`${path} leaves the bundle through a link.`);
    const stats = await stat(path);
    if (!stats.isFile()) throw invalidBundle(`${path} is not a file.`);
    return stats.size;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw unreadable(path, error);
  }
}

/** Gives nothing for a file of more than `maxBytes`. */
export async function readBytes(dir: string, name: string, maxBytes: number): Promise<Buffer | undefined> {
  if (((await sizeInside(dir, name)) ?? 0) > maxBytes) return undefined;
  return readFile(join(dir, name)).catch((error: unknown) => {
    throw unreadable(join(dir, name), error);
  });
}

export async function readJson(dir: string, name: string): Promise<unknown> {
  const path = join(dir, name);
  const bytes = await readBytes(dir, name, MAX_JSON_LENGTH);
  if (bytes === undefined) throw invalidBundle(`${path} is larger than the limit of 256 MiB.`);
  try {
    return parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes), path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

export async function* readJsonLines(dir: string, name: string): AsyncIterable<{ value: unknown; place: string }> {
  const path = join(dir, name);
  await sizeInside(dir, name);
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const splitter = new LineSplitter();
  const parseLine = ({ text, line }: TextPart) => {
    const place = `${path} line ${line}`;
    return { value: parse(text, place), place };
  };
  try {
    for await (const bytes of createReadStream(path)) {
      for (const line of splitter.push(decoder.decode(bytes as Buffer, { stream: true }))) yield parseLine(line);
      if (splitter.pending.text.length > MAX_JSON_LENGTH)
        throw invalidBundle(`${path} line ${splitter.pending.line} is larger than the limit of 256 MiB.`);
    }
    for (const line of splitter.push(`${decoder.decode()}\n`)) yield parseLine(line);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The parser's own message would quote row data, and a rescore puts this one into history. */
function parse(text: string, place: string): unknown {
  const value = parseJson(text);
  if (value === undefined) throw invalidBundle(`${place} is not valid JSON. It was cut short or edited.`);
  return value;
}

export function check<Schema extends z.ZodType>(schema: Schema, value: unknown, place: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw invalidBundle(`${place}: ${describeIssues(result.error)}`);
}
