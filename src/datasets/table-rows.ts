import { Parser } from 'csv-parse';
import { MAX_VALUE_BYTES } from '../text/json';
import { problemAt, TOO_LARGE } from './messages';
import type { Header } from './table-header';
import { countLineEnds, placeIn, readText, type TextFile } from './text-file';

export interface TableRow {
  cells: string[];
  place: string;
  /** Why a sheet's cell has no usable value, by position. */
  faults?: ReadonlyMap<number, string>;
  /** The rows that it would be if its quotes were only text, where the file may mean that. */
  unquoted?: string[][];
}

export const NO_QUOTES_HINT = 'If the file quotes nothing, set quotes: false in fromFile';
const QUOTING_RULE = `Put such a cell in double quotes and double each quote inside it. ${NO_QUOTES_HINT}`;

/** Streams the rows of delimited text, some at a time, from the header that `locate` finds in the start of the file. */
export async function* readTableRows(
  file: TextFile,
  locate: (head: string) => Header,
  quotes: boolean | undefined,
): AsyncIterable<Iterable<TableRow>> {
  let table: TableParser | undefined;
  for await (let piece of readText(file)) {
    if (table === undefined) {
      if (piece.trim() === '') return;
      const header = locate(piece);
      table = new TableParser(file, header, quotes, 1 + countLineEnds(piece.slice(0, header.offset)));
      piece = piece.slice(header.offset);
    }
    yield await table.push(piece);
  }
  if (table !== undefined) yield await table.push(undefined);
}

interface ParsedRow {
  record: string[];
  raw: string;
}

/** Keeps its rows in a list, because a stream that fails drops those it holds, and `on_record` doubles the time. */
class CollectingParser extends Parser {
  readonly parsed: ParsedRow[] = [];

  override push(row: ParsedRow | null): boolean {
    if (row === null) return super.push(null);
    this.parsed.push(row);
    return true;
  }
}

class TableParser {
  private readonly parser: CollectingParser;
  /** Characters that belong to no finished row. The parser's own limit does not count delimiters. */
  private pendingLength = 0;

  constructor(
    private readonly file: TextFile,
    private readonly header: Header,
    private readonly quotes: boolean | undefined,
    private line: number,
  ) {
    this.parser = new CollectingParser({
      delimiter: header.delimiter,
      ltrim: header.spaced,
      quote: quotes !== false,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
      raw: true,
    });
    // The callbacks of `write` and `end` get the same error.
    this.parser.on('error', () => undefined);
  }

  /** Parses the next piece of text, or with `undefined` what is left. */
  async push(piece: string | undefined): Promise<Iterable<TableRow>> {
    this.pendingLength += piece?.length ?? 0;
    const error = await new Promise((done) =>
      piece === undefined ? this.parser.end(done) : this.parser.write(piece, done),
    );
    return this.drain(Boolean(error));
  }

  private *drain(failed: boolean): Iterable<TableRow> {
    for (const { record, raw } of this.parser.parsed.splice(0)) {
      const place = placeIn(this.file, this.line);
      if (this.quotes !== false && record.some((cell) => this.isMisquoted(cell, raw))) {
        throw problemAt(place, `a cell goes on after its closing quote. ${QUOTING_RULE}`);
      }
      this.line += countLineEnds(raw);
      this.pendingLength -= raw.length;
      yield { cells: record, place, unquoted: this.unquotedReading(record, raw) };
    }
    const place = placeIn(this.file, this.line);
    if (failed) throw problemAt(place, `a cell starts with a quote that is never closed. ${QUOTING_RULE}`);
    if (this.pendingLength > MAX_VALUE_BYTES) throw problemAt(place, `${TOO_LARGE}, or a quote in it is never closed`);
  }

  /** Files with tabs or bars often quote nothing, and then a quote in one text and another in a later one join them. */
  private unquotedReading(record: string[], raw: string): string[][] | undefined {
    const { delimiter } = this.header;
    if (this.quotes !== undefined || delimiter === ',' || delimiter === ';') return undefined;
    if (!record.some((cell) => cell.includes(delimiter))) return undefined;
    // Two cells fit both readings by chance, and a file that is called CSV most likely quotes.
    if (record.length <= 2 && /\.csv(?:\.gz)?$/i.test(this.file.name)) return undefined;
    const rows = raw.split('\n').flatMap((line) => (line.trim() === '' ? [] : [line.split(delimiter)]));
    const isIndentedText = rows.length > 1 && rows.every(([first], at) => (first === '') === at > 0);
    return isIndentedText ? undefined : rows;
  }

  /**
   * Relaxed quoting lets `5" disk` through, but also lets a stray quote swallow the rows up to the next one.
   * The parser gives such a cell back with its opening quote, which a well-quoted cell has only if it was doubled.
   */
  private isMisquoted(cell: string, raw: string): boolean {
    if (!cell.startsWith('"') || raw.includes(`"${cell.replaceAll('"', '""')}"`)) return false;
    // Many tools write TSV with no quoting at all.
    return !(this.header.delimiter === '\t' && !/[\t\n]/.test(cell) && raw.includes(cell));
  }
}
