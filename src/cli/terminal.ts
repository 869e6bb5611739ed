import { setImmediate } from 'node:timers/promises';
import { styleText } from 'node:util';
import stringWidth from 'string-width';
import { currentCall } from '../engine/row/call';
import { sayTable, TERMINAL, type TextTable } from '../report/views/words';
import { escapeCharacter, withoutCiCommands } from '../text/text';

export { formatCount, oneLine, plain } from '../text/text';

const writeStdout = process.stdout.write.bind(process.stdout);

let stdoutError: NodeJS.ErrnoException | undefined;

/** Lets the work go on when a stream fails, as when `head` has seen enough or the disk is full. */
export function outliveStreams(): void {
  process.stdout.on('error', (error: Error) => (stdoutError ??= error));
  process.stderr.on('error', () => undefined);
}

/** Why stdout takes no more, if so. A command that only prints can then stop. */
export const whyStdoutFailed = (): NodeJS.ErrnoException | undefined => stdoutError;

/** Prints a result on stdout. */
export async function print(text: string): Promise<void> {
  if (stdoutError !== undefined) return;
  await new Promise<void>((resolve) => {
    const hasRoom = writeStdout(`${withoutCiCommands(text)}\n`, (error) => {
      stdoutError ??= error ?? undefined;
      resolve();
    });
    if (hasRoom) resolve();
  });
}

/** JSON leaves DEL and the C1 controls as they are, and a terminal would obey them. */
export const printJson = (value: unknown): Promise<void> =>
  print(JSON.stringify(value).replace(/[\u007f-\u009f]/g, escapeCharacter));

/** Prints progress or a warning on stderr. */
export function note(text: string): void {
  process.stderr.write(`${withoutCiCommands(text)}\n`);
}

/** By this a task hides a secret from GitHub's log. Escaped, it would show the secret. */
const MASKS_A_SECRET = /^::add-mask::[^#\r\n]*\r?\n$/;

/** What a task or a scorer prints is often a row's text, so it issues no command in a CI log either. */
export function escapeOutputOfCalls(): void {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (chunk: string | Uint8Array, ...rest: unknown[]) => boolean;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      if (currentCall.getStore() === undefined) return write(chunk, ...rest);
      // Latin-1 gives every byte back as it was.
      if (typeof chunk !== 'string')
        return write(Buffer.from(withoutCiCommands(Buffer.from(chunk).toString('latin1')), 'latin1'), ...rest);
      return write(MASKS_A_SECRET.test(chunk) ? chunk : withoutCiCommands(chunk), ...rest);
    };
  }
}

/** Keeps stdout for `print`: what a task or a library logs goes to stderr from now on. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Waits until both streams have handed over what was written, which `process.exit` would drop. */
export async function flushOutput(): Promise<void> {
  if (process.stdout.writableLength > 0) await new Promise((resolve) => writeStdout('', resolve));
  if (process.stderr.writableLength > 0) await new Promise((resolve) => process.stderr.write('', resolve));
  // A write that failed tells so a turn later.
  await setImmediate();
}

export const paint = (style: Parameters<typeof styleText>[0], text: string): string =>
  process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;

/** Aligned columns under a header. Cells must be single lines with no colour. */
export function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) =>
    rows.reduce((most, row) => Math.max(most, stringWidth(row[column] ?? '')), stringWidth(title)),
  );
  const line = (cells: string[]): string =>
    cells
      .map((cell, column) => cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - stringWidth(cell))))
      .join('  ')
      .trimEnd();
  return [paint('dim', line(header)), ...rows.map(line)].join('\n');
}

/** A view's table, or nothing if it has no lines. */
export function tableText(given: TextTable): string {
  const { header, lines } = sayTable(given, TERMINAL);
  return lines.length === 0 ? '' : table(header, lines);
}
