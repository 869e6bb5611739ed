import { once } from 'node:events';
import { styleText } from 'node:util';

const writeStdout = process.stdout.write.bind(process.stdout);

/** Prints a result on stdout. */
export async function print(text: string): Promise<void> {
  if (!writeStdout(`${text}\n`)) await once(process.stdout, 'drain');
}

/** JSON leaves DEL and the C1 controls as they are, and a terminal would obey them. */
export const printJson = (value: unknown): Promise<void> =>
  print(JSON.stringify(value).replace(/[\u007f-\u009f]/g, escapeCharacter));

/** Prints progress or a warning on stderr. */
export function note(text: string): void {
  process.stderr.write(`${text}\n`);
}

/** Keeps stdout for `print`: what a task or a library logs goes to stderr from now on. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Waits until both streams have handed over what was written, which `process.exit` would drop. */
export async function flushOutput(): Promise<void> {
  await new Promise((resolve) => writeStdout('', resolve));
  await new Promise((resolve) => process.stderr.write('', resolve));
}

const escapeCharacter = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Users' text, with nothing that a terminal would obey. Line breaks and tabs stay. */
export const plain = (text: string): string =>
  text.replaceAll('\r\n', '\n').replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, escapeCharacter);

/** Like {@link plain}, on one line and cut to a width. */
export function oneLine(text: string, width = 80): string {
  const line = plain(text.slice(0, width * 4).replace(/\s+/g, ' ')).trim();
  return line.length > width || text.length > width * 4 ? `${line.slice(0, width - 1).replace(/\p{Cs}$/u, '')}…` : line;
}

export const paint = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;

export const formatCount = (count: number): string => count.toLocaleString('en-US');

/** Up to six decimals, which is enough to tell two runs of a million rows apart. */
export const formatNumber = (value: number | null | undefined, decimals = 6): string =>
  value === null || value === undefined ? '–' : String(Number(value.toFixed(decimals)));

/** Aligned columns under a header. Cells must be single lines with no colour. */
export function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), title.length),
  );
  const line = (cells: string[]): string =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd();
  return [paint('dim', line(header)), ...rows.map(line)].join('\n');
}
