import { extname } from 'node:path';
import { z } from 'zod';
import { invalidDataset } from '../errors/errors';
import type { Columns } from './columns';
import { GZIP_EXTENSION } from './data-file';

const FORMATS = ['csv', 'tsv', 'jsonl', 'json', 'xlsx'] as const;
export type FileFormat = (typeof FORMATS)[number];

export interface FileOptions extends Columns {
  /** For a table with no header: the names of its columns, in order. */
  columns?: readonly string[];
  /** For JSON that has its rows under a key: that key, or a dotted path to it. */
  rows?: string;
  /** For `.xlsx`: the name of the sheet. Default: the first that is not hidden. */
  sheet?: string;
  /** A label that `TextDecoder` knows, such as `'windows-1252'` or `'utf-16le'`. Default: `'utf-8'`. */
  encoding?: string;
  /** For CSV and TSV. Default: whichever of comma, semicolon, tab and `|` splits the header into the mapped columns. */
  delimiter?: string;
  /**
   * For CSV and TSV: `false` where a quote is only text, `true` where it encloses a cell.
   * Default: it encloses a cell, but a TSV row that can be read both ways is refused.
   */
  quotes?: boolean;
  /** Default: by the extension, `.csv`, `.tsv`, `.jsonl`, `.ndjson`, `.json` or `.xlsx`, which `.gz` may follow. */
  format?: FileFormat;
}

const name = z.string().min(1);
export const fileOptions = z
  .strictObject({
    id: name.optional(),
    input: name.optional(),
    expectedOutput: name.optional(),
    conversation: name.optional(),
    variables: z.union([name, z.array(name)], 'must be a column or a list of columns').optional(),
    json: z.array(name).optional(),
    columns: z
      .array(name)
      .min(1)
      .refine((names) => new Set(names).size === names.length, 'must not repeat a name')
      .optional(),
    rows: name.optional(),
    sheet: z.string(`must be the sheet's name`).min(1).optional(),
    encoding: z
      .string()
      .refine(isEncoding, `must be an encoding such as 'windows-1252' or 'utf-16le'`)
      .default('utf-8'),
    delimiter: z
      .string()
      .regex(/^[^"\r\n]+$/, 'must be text with no quote or line break')
      .optional(),
    quotes: z.boolean().optional(),
    format: z.enum(FORMATS).optional(),
  })
  .refine(
    ({ input, conversation }) => input === undefined || conversation === undefined,
    'set input or conversation, not both',
  );

function isEncoding(label: string): boolean {
  try {
    new TextDecoder(label);
    return true;
  } catch {
    return false;
  }
}

const EXTENSIONS = new Map<string, FileFormat>([
  ...FORMATS.map((format) => [`.${format}`, format] as const),
  ['.ndjson', 'jsonl'],
]);

const YAML_ADVICE =
  'YAML, which fromFile does not read. Convert it to JSON, or parse it with the yaml package in a dataset function';
const UNSUPPORTED = new Map([
  [
    '.parquet',
    'Parquet, which fromFile does not read. Convert it to JSON Lines, as in ' +
      `pandas.read_parquet(path).to_json('rows.jsonl', orient='records', lines=True)`,
  ],
  ['.yaml', YAML_ADVICE],
  ['.yml', YAML_ADVICE],
  ['.xls', 'an old Excel workbook, which fromFile does not read. Save it as .xlsx or CSV'],
  ['.ods', 'an OpenDocument spreadsheet, which fromFile does not read. Save it as .xlsx or CSV'],
]);

const FORMATS_OF_OPTION: [keyof FileOptions, FileFormat[]][] = [
  ['columns', ['csv', 'tsv', 'xlsx']],
  ['quotes', ['csv', 'tsv']],
  ['rows', ['json', 'jsonl']],
  ['sheet', ['xlsx']],
];

/** The file's format, which must suit the options. */
export function formatOf(path: string, options: FileOptions): FileFormat {
  const extension = extname(path.replace(GZIP_EXTENSION, '')).toLowerCase();
  const format = options.format ?? EXTENSIONS.get(extension);
  if (format === undefined) {
    const advice = UNSUPPORTED.get(extension);
    if (advice !== undefined) throw invalidDataset(`${path} is ${advice}`);
    throw invalidDataset(
      `Cannot tell the format of ${path} from its extension. End its name in .csv, .tsv, .jsonl, .json or .xlsx. ` +
        `Or set the format option of fromFile, as in format: 'csv'`,
    );
  }
  for (const [option, formats] of FORMATS_OF_OPTION) {
    if (options[option] === undefined || formats.includes(format)) continue;
    throw invalidDataset(
      `${path} is read as ${format}, but the ${option} option of fromFile is only for ${formats.join(', ')}`,
    );
  }
  return format;
}
