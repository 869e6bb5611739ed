import { existsSync, readFileSync } from 'node:fs';
import { parseArgs, parseEnv } from 'node:util';
import { invalidInput, messageOf } from '../errors/errors';
import { note } from './terminal';

/** How providers, their SDKs and this package say that a key is missing or wrong. */
const ABOUT_A_KEY = /api.?key|HTTP 401|environment variable|\bLD_[A-Z]+_/i;

/** Read ahead of the other options, since the variables may name the Temporal server or give an option's default. */
function dotenvFiles(): string[] {
  const { values } = parseArgs({ options: { dotenv: { type: 'string', multiple: true } }, strict: false });
  return (values.dotenv ?? []).filter((file) => typeof file === 'string');
}

/** Sets the variables of each `--dotenv FILE`. The environment wins over a file, and a later file over an earlier. */
export function loadDotenv(): void {
  for (const file of dotenvFiles().reverse()) {
    // Node's parser takes a line of spaces for a part of the next name, and a lone CR for no line's end.
    const text = readText(file)
      .replace(/\r\n?/g, '\n')
      .replace(/^[ \t]+$/gm, '');
    for (const [name, value] of Object.entries(parseEnv(text))) process.env[name] ??= value;
  }
}

/** `process.loadEnvFile` would take a byte order mark for a part of the first name. */
function readText(file: string): string {
  try {
    const bytes = readFileSync(file);
    const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
    return new TextDecoder(isUtf16 ? 'utf-16le' : 'utf-8').decode(bytes);
  } catch (error) {
    throw invalidInput(`Cannot read --dotenv ${file}: ${messageOf(error)}`);
  }
}

/** Follows an error that is about a key with advice, when there is a `.env` that nothing has read. */
export function adviseDotenv(errorText: string): void {
  if (ABOUT_A_KEY.test(errorText) && dotenvFiles().length === 0 && existsSync('.env'))
    note('There is a .env file here. To load its variables, pass --dotenv .env');
}
