import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { promisify } from 'node:util';
import { CFB, read, type CellObject, type Range, type WorkBook } from '@e965/xlsx';
import { fromBuffer, type Entry, type Options, type ZipFile } from 'yauzl';
import { EvalsError, invalidDataset } from '../errors/errors';
import { readBytes, type DataFile } from './data-file';
import { listNames, problemAt, quoteName } from './messages';
import { findName } from './names';

/** A workbook is parsed whole and in one go, so this bounds both the memory and the pause. */
const MAX_WORKBOOK_BYTES = 50 * 1024 * 1024;

export interface Sheet {
  name: string;
  /** The names of the workbook's other sheets. */
  others: string[];
  /** By row and then by column, with holes where nothing is. */
  rows: ((CellObject | undefined)[] | undefined)[];
  merges: Range[];
  /** Dates count from 1904, as in workbooks from old Macs. */
  date1904: boolean;
}

/** Reads the sheet with this name, or the first that is not hidden. */
export async function openSheet(file: DataFile, wanted: string | undefined): Promise<Sheet> {
  const bytes = await readWhole(file);
  try {
    await checkUnpackedSize(file, bytes);
    return parseSheet(file, bytes, wanted);
  } catch (error) {
    if (EvalsError.is(error)) throw error;
    // The libraries' own messages may quote cells.
    throw problemAt(
      file.name,
      'it is not an .xlsx workbook, is damaged or has a password. Save it again as .xlsx or CSV',
    );
  }
}

function parseSheet(file: DataFile, bytes: Buffer, wanted: string | undefined): Sheet {
  // With no sheet to parse, this reads only the list of them.
  const outline = read(bytes, { sheets: [] });
  const { SheetNames: names, Workbook: book } = outline;
  const position =
    wanted === undefined ? names.findIndex((_, at) => !book?.Sheets?.[at]?.Hidden) : findName(wanted, names, file.name);
  const name = names[position];
  if (name === undefined) {
    const problem =
      wanted === undefined
        ? 'every sheet is hidden. Unhide one. Or set the sheet option of fromFile'
        : `there is no sheet ${quoteName(wanted)}`;
    throw problemAt(file.name, `${problem}. Sheets found: ${listNames(names)}`);
  }

  const options = { sheets: position, dense: true, cellNF: true, cellText: false, cellHTML: false, sheetStubs: true };
  const sheet = read(withKnownFormats(bytes, outline), options).Sheets[name];
  if (sheet === undefined) throw problemAt(file.name, `the sheet ${quoteName(name)} is damaged`);
  return {
    name,
    others: names.filter((other) => other !== name),
    rows: sheet['!data'] ?? [],
    merges: sheet['!merges'] ?? [],
    date1904: book?.WBProps?.date1904 === true,
  };
}

/**
 * Excel's built-in formats for East Asia and Thailand, each with a built-in one that SheetJS knows. Several are a
 * date in one country and a time in another, so all stand for a time, which is read as a date when it has whole days.
 */
const REGIONAL_FORMATS = new Map([
  ...[27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 50, 51, 52, 53, 54, 55, 57, 58].map((id) => [id, 21] as const),
  ...[71, 72, 73, 74, 75, 76, 77, 78, 80, 81].map((id) => [id, 21] as const),
  [79, 46],
  [67, 9],
  [68, 10],
]);

/** SheetJS declares no types for these. */
interface Styles {
  CellXf?: { numFmtId?: number }[];
  NumberFmt?: (string | undefined)[];
}
const zips = CFB as {
  read(bytes: Buffer, options: { type: 'buffer' }): { FileIndex: { name: string; content: Uint8Array }[] };
  write(zip: object, options: { type: 'buffer'; fileType: 'zip' }): Buffer;
};

/** SheetJS tells nothing of a cell whose built-in format it lacks, so the styles are changed before it reads them. */
function withKnownFormats(bytes: Buffer, outline: WorkBook & { Styles?: Styles }): Buffer {
  const { CellXf: styles = [], NumberFmt: defined = [] } = outline.Styles ?? {};
  const standIn = (id = 0): number | undefined => (defined[id] === undefined ? REGIONAL_FORMATS.get(id) : undefined);
  if (styles.every(({ numFmtId }) => standIn(numFmtId) === undefined)) return bytes;
  const zip = zips.read(bytes, { type: 'buffer' });
  for (const part of zip.FileIndex.filter(({ name }) => /^styles\d*\.xml$/i.test(name))) {
    const xml = Buffer.from(part.content).toString();
    part.content = Buffer.from(xml.replace(/(?<=numFmtId=["'])\d+/g, (id) => String(standIn(Number(id)) ?? id)));
  }
  return zips.write(zip, { type: 'buffer', fileType: 'zip' });
}

const tooLarge = ({ name }: DataFile): Error =>
  invalidDataset(`${name} unpacks to more than the limit of 50 MiB. Save the sheet as CSV, which is streamed`);

async function readWhole(file: DataFile): Promise<Buffer> {
  const pieces: Buffer[] = [];
  let length = 0;
  for await (const piece of readBytes(file)) {
    length += piece.length;
    if (length > MAX_WORKBOOK_BYTES) throw tooLarge(file);
    pieces.push(piece);
  }
  return Buffer.concat(pieces);
}

/** The sizes in a zip's directory may be false, so each part is also unpacked, which fails once it passes its size. */
async function checkUnpackedSize(file: DataFile, bytes: Buffer): Promise<void> {
  const zip = await promisify<Buffer, Options, ZipFile>(fromBuffer)(bytes, {});
  const entries: Entry[] = [];
  zip.on('entry', (entry: Entry) => entries.push(entry));
  await once(zip, 'end');
  if (entries.reduce((sum, entry) => sum + entry.uncompressedSize, 0) > MAX_WORKBOOK_BYTES) throw tooLarge(file);
  const open = promisify<Entry, Readable>(zip.openReadStream.bind(zip));
  for (const entry of entries) await finished((await open(entry)).resume());
}
