import { MAX_DEPTH } from '../text/json';
import { isUnsafeInteger } from './parse-data-json';

/** Its message never quotes the text. */
export class PythonSyntaxError extends Error {}

const SPACE = /\s*/y;
const NUMBER = /-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?(?![\w.])/iy;
const WORD = /-?[a-z][\w.]*/iy;
const OPENING_QUOTE = /u?['"]/y;
const ARRAY_TYPE = /,\s*dtype=[^()]*/y;
/** NumPy 2 prints a scalar with its type, as in `np.float64(0.5)`. */
const NUMPY_SCALAR = /^np\.(?:float\d+|u?int\d+|str_)$/;
const ESCAPE = /\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|[0-7]{1,3}|.)/gs;

const CONSTANTS = new Map<string, unknown>([
  ['True', true],
  ['np.True_', true],
  ['False', false],
  ['np.False_', false],
  ['None', null],
  ['nan', null],
  ['inf', Infinity],
  ['-inf', -Infinity],
]);
const ESCAPED = new Map(
  Object.entries({
    a: '\x07',
    b: '\b',
    f: '\f',
    n: '\n',
    r: '\r',
    t: '\t',
    v: '\v',
    '\n': '',
    '\\': '\\',
    "'": "'",
    '"': '"',
  }),
);

/** Reads what Python's `repr` writes for lists, tuples, dicts, strings, numbers and constants. Nothing is evaluated. */
export function parsePython(text: string): unknown {
  return new PythonReader(text).whole();
}

class PythonReader {
  private at = 0;

  constructor(private readonly text: string) {}

  whole(): unknown {
    const value = this.value(0);
    this.match(SPACE);
    if (this.at < this.text.length) throw this.unexpected();
    return value;
  }

  private value(depth: number): unknown {
    if (depth > MAX_DEPTH) throw new PythonSyntaxError(`it is nested deeper than the limit of ${MAX_DEPTH} levels`);
    const inner = (): unknown => this.value(depth + 1);
    if (this.take('[')) return this.items(']', inner);
    if (this.take('(')) return this.items(')', inner);
    if (this.take('{')) return Object.fromEntries(this.items('}', () => this.entry(inner)));

    const quote = this.match(OPENING_QUOTE);
    if (quote !== undefined) return this.string(quote.slice(-1));
    const number = this.match(NUMBER);
    if (number !== undefined) return isUnsafeInteger(number) ? number : Number(number);
    return this.named(inner);
  }

  /** A constant, or one of NumPy's wrappers around a value. */
  private named(inner: () => unknown): unknown {
    const start = this.at;
    const word = this.match(WORD) ?? '';
    if (CONSTANTS.has(word)) return CONSTANTS.get(word);
    if (!(word === 'array' || NUMPY_SCALAR.test(word)) || !this.take('(')) throw this.unexpected(start);
    const value = inner();
    this.match(ARRAY_TYPE);
    if (!this.take(')')) throw this.unexpected();
    return value;
  }

  private items<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.take(close)) {
      items.push(item());
      if (this.take(close)) break;
      if (!this.take(',')) throw this.missingComma(close);
    }
    return items;
  }

  private entry(inner: () => unknown): [string, unknown] {
    const key = inner();
    if ((typeof key === 'object' && key !== null) || !this.take(':')) throw this.unexpected();
    return [String(key), inner()];
  }

  private string(quote: string): string {
    const start = this.at;
    while (this.text[this.at] !== quote) {
      if (this.at >= this.text.length) throw this.unexpected();
      this.at += this.text[this.at] === '\\' ? 2 : 1;
    }
    return this.text.slice(start, this.at++).replace(ESCAPE, (whole, code: string) => {
      if (/^[0-7]/.test(code)) return String.fromCodePoint(parseInt(code, 8));
      return code.length > 1 ? String.fromCodePoint(parseInt(code.slice(1), 16)) : (ESCAPED.get(code) ?? whole);
    });
  }

  private take(char: string): boolean {
    this.match(SPACE);
    if (this.text[this.at] !== char) return false;
    this.at++;
    return true;
  }

  private match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.at;
    const [found] = pattern.exec(this.text) ?? [];
    this.at += found?.length ?? 0;
    return found;
  }

  /** NumPy prints `['a' 'b']` for two texts, which Python reads as one. It also rounds and leaves out items. */
  private missingComma(close: string): PythonSyntaxError {
    if (close !== ']' || !/\s\S/.test(this.text.slice(this.at - 1, this.at + 1))) return this.unexpected();
    return new PythonSyntaxError(
      `a comma is missing before character ${this.at + 1}. NumPy prints arrays that way; call .tolist() on them before saving`,
    );
  }

  private unexpected(at = this.at): PythonSyntaxError {
    return new PythonSyntaxError(at >= this.text.length ? 'it ends too soon' : `character ${at + 1} is unexpected`);
  }
}
