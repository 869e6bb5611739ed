import { basename, extname, resolve } from 'node:path';
import { z } from 'zod';
import { invalidDataset } from '../common/errors';
import { parseOptions } from '../common/options';
import { requiredColumns, rowMapper, type Columns, type FileRecord } from './columns';
import type { DatasetSource } from './dataset';
import { readJsonRecords } from './json-records';
import type { RowInput } from './row';
import { readTableRecords } from './table-records';
import type { TextFile } from './text-file';

const FORMATS = ['csv', 'tsv', 'jsonl', 'json'] as const;
export type FileFormat = (typeof FORMATS)[number];

export interface FileOptions extends Columns {
  /** A label that `TextDecoder` knows, such as `'windows-1252'` or `'utf-16le'`. Default: `'utf-8'`. */
  encoding?: string;
  /** For CSV and TSV. Default: whichever of comma, semicolon, tab and `|` splits the header into the mapped columns. */
  delimiter?: string;
  /** Default: by the extension, `.csv`, `.tsv`, `.jsonl`, `.ndjson` or `.json`. */
  format?: FileFormat;
}

/** A row whose cells are all text. State any other shape as in `fromFile<MyRow>(…)`. */
export interface TextRow {
  input: string;
  expectedOutput: string;
  metadata: Record<string, string>;
}

const EXTENSIONS = new Map<string, FileFormat>([
  ...FORMATS.map((format) => [`.${format}`, format] as const),
  ['.ndjson', 'jsonl'],
]);
const DELIMITERS = { csv: [',', ';', '\t', '|'], tsv: ['\t', ',', ';', '|'] };

const name = z.string().min(1);
const fileOptions = z.strictObject({
  id: name.optional(),
  input: name.optional(),
  expectedOutput: name.optional(),
  variables: z.union([name, z.array(name)], 'must be a column or a list of columns').optional(),
  json: z.array(name).optional(),
  encoding: z.string().refine(isEncoding, `must be an encoding such as 'windows-1252' or 'utf-16le'`).default('utf-8'),
  delimiter: z
    .string()
    .regex(/^[^"\r\n]+$/, 'must be text with no quote or line break')
    .optional(),
  format: z.enum(FORMATS).optional(),
});

/**
 * A dataset in a CSV, TSV, JSON Lines or JSON file, streamed when a run starts. A relative path starts
 * from the definition's file. Columns that are not mapped go to `metadata`.
 *
 * @example
 * fromFile('support.csv', { id: 'id', input: 'question', expectedOutput: 'answer' })
 */
export function fromFile<Data extends RowInput = TextRow>(
  path: string,
  columns: FileOptions = {},
): DatasetSource<NoInfer<Data>> {
  parseOptions('fromFile', z.object({ path: name }), { path });
  const options = parseOptions('fromFile', fileOptions, columns);
  return {
    async *read({ baseDir, signal }) {
      const file = { path: resolve(baseDir, path), name: basename(path), encoding: options.encoding, signal };
      const toRow = rowMapper(options);
      let empty = true;
      for await (const record of readRecords(file, options)) {
        empty = false;
        yield toRow(record) as { row: Data; place: string };
      }
      if (empty) throw invalidDataset(`The dataset ${file.path} has no rows`);
    },
  };
}

function readRecords(file: TextFile, options: FileOptions): AsyncIterable<FileRecord> {
  const format = options.format ?? EXTENSIONS.get(extname(file.path).toLowerCase());
  if (format === undefined) {
    throw invalidDataset(
      `Cannot tell the format of ${file.path} from its extension. ` +
        `If it is CSV, TSV, JSON Lines or JSON, set the format option of fromFile to 'csv', 'tsv', 'jsonl' or 'json'`,
    );
  }
  const required = requiredColumns(options);
  if (format === 'json' || format === 'jsonl') return readJsonRecords(file, required);
  return readTableRecords(file, required, options.delimiter === undefined ? DELIMITERS[format] : [options.delimiter]);
}

function isEncoding(label: string): boolean {
  try {
    new TextDecoder(label);
    return true;
  } catch {
    return false;
  }
}
