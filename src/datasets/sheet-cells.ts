import { SSF, utils, type CellObject } from '@e965/xlsx';

/** SheetJS declares no types for its number formatter. */
const formats = SSF as {
  is_date(format: string): boolean;
  format(format: string, value: number, options?: { date1904: boolean }): string;
};

/** Quoted text, escaped characters, and colours or locales in brackets. */
const DECORATION = /"[^"]*"|[\\_*].|\[[^\]]*\]/g;
const ELAPSED_TIME = /\[(?:h+|m+|s+)\]/i;
/** As for postal codes and ids: `00000` or `000-00-0000`. */
const PADDED_DIGITS = /^0[0\\ -]*0$/;
const SECONDS_A_DAY = 86_400;

/** A cell as text. A formula gives its saved result. */
export function textOf(cell: CellObject | undefined, date1904: boolean): string {
  if (cell?.v === undefined || cell.t === 'z') return '';
  if (cell.t === 'e') return utils.format_cell(cell);
  if (typeof cell.v === 'boolean') return cell.v ? 'TRUE' : 'FALSE';
  if (typeof cell.v === 'number') return numberText(cell.v, String(cell.z ?? ''), date1904);
  return String(cell.v).replace(/\r\n?/g, '\n');
}

/** Why a cell's text cannot stand for its value. */
export function faultOf(cell: CellObject | undefined): string | undefined {
  if (cell?.t === 'e') return 'shows an error in place of a value';
  if (cell?.f === undefined || (cell.v !== undefined && cell.t !== 'z')) return undefined;
  return 'is a formula with no saved result. Open the workbook in a spreadsheet program and save it';
}

/** A format counts where it changes what a number means, and not where it only rounds or decorates it. */
function numberText(value: number, format: string, date1904: boolean): string {
  const codes = format.replace(DECORATION, '');
  if (formats.is_date(format)) {
    const text = formats.format(isoFormat(value, format, codes), value, { date1904 });
    // A number outside the calendar has no text as a date.
    if (text !== '') return text;
  }
  if (codes.includes('%')) return `${digitsOf(value * 100)}%`;
  if (PADDED_DIGITS.test(format) && Number.isInteger(value)) return formats.format(format, value);
  return digitsOf(value);
}

/** The same date shows differently on each computer, so it is read in one form. */
function isoFormat(days: number, format: string, codes: string): string {
  const seconds = Math.round(days * SECONDS_A_DAY);
  if (ELAPSED_TIME.test(format)) return '[h]:mm:ss';
  const showsDay = /[dy]/i.test(codes) || !/[hs]/i.test(codes);
  if (!showsDay && days < 1) return 'hh:mm:ss';
  return seconds % SECONDS_A_DAY === 0 ? 'yyyy-mm-dd' : 'yyyy-mm-dd"T"hh:mm:ss';
}

/** Spreadsheets show 15 digits, which hides the noise in a result such as 0.1 + 0.2. */
const digitsOf = (value: number): string => String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));
