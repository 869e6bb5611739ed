import { type ParsedTokenInfo, Tokenizer, TokenizerError, TokenType } from '@streamparser/json';

/** A part of a streamed text, and the line that it starts on. */
export interface TextPart {
  text: string;
  line: number;
}

/** Cuts streamed text into parts, so that a large file is never held whole. */
export interface Splitter {
  /** What has been read of the part that is not yet complete. */
  readonly pending: TextPart;
  push(piece: string): Iterable<TextPart>;
  end(): Iterable<TextPart>;
}

/** Gives the lines that are not blank. Unlike `readline`, it shows an endless line before that fills the memory. */
export class LineSplitter implements Splitter {
  pending = { text: '', line: 1 };

  *push(piece: string): Iterable<TextPart> {
    let start = 0;
    for (let end = piece.indexOf('\n'); end !== -1; end = piece.indexOf('\n', start)) {
      const { text, line } = this.pending;
      const whole = (text + piece.slice(start, end)).trim();
      if (whole !== '') yield { text: whole, line };
      this.pending = { text: '', line: line + 1 };
      start = end + 1;
    }
    this.pending.text += piece.slice(start);
  }

  end(): Iterable<TextPart> {
    return this.push('\n');
  }
}

/** Says which values of a JSON text are wanted, and words what is wrong with the text. */
export interface JsonLayout {
  /** Is shown each token outside the wanted values. A colon comes with the JSON text of its key. */
  startsValue(token: TokenType, line: number, key?: string): boolean;
  /** For a character that JSON does not allow there. A line break means that a string is not closed. */
  unexpected(char: string, line: number, valueLine: number | undefined): Error;
  /** Throws if the text may not end here. `valueLine` is where a value starts that is still open. */
  end(line: number, valueLine: number | undefined): void;
}

const NESTING = new Map([
  [TokenType.LEFT_BRACE, 1],
  [TokenType.LEFT_BRACKET, 1],
  [TokenType.RIGHT_BRACE, -1],
  [TokenType.RIGHT_BRACKET, -1],
]);

/** The tokenizer counts bytes, and refuses what Python's `json` adds. This copy suits it, and has the same length. */
const forTokenizer = (text: string): string =>
  text
    .replace(/\P{ASCII}+/gu, (run) => (run.trim() === '' ? ' ' : '?').repeat(run.length))
    .replace(/NaN|Infinity/g, (word) => '1'.repeat(word.length));

/** Gives the text of each value that the layout wants. It builds no value, so one can be refused for its size first. */
export class JsonSplitter implements Splitter {
  /** From the start of the open value, or else of the last token. */
  pending = { text: '', line: 1 };
  private pendingOffset = 0;
  private start = 0;
  private line = 1;
  private depth = 0;
  /** A piece's last letters wait for the next, since they may be half of `NaN`. */
  private letters = '';
  private readonly found: TextPart[] = [];
  private readonly tokenizer = new Tokenizer({ separator: '\n', stringBufferSize: 64 * 1024 });

  constructor(private readonly layout: JsonLayout) {
    this.tokenizer.onToken = (token) => this.take(token);
  }

  push(piece: string): Iterable<TextPart> {
    const text = this.letters + piece;
    this.letters = /[a-z]*$/i.exec(text.slice(-8))?.[0] ?? '';
    return this.write(text.slice(0, text.length - this.letters.length));
  }

  *end(): Iterable<TextPart> {
    yield* this.write(this.letters);
    this.layout.end(this.line, this.valueLine);
    // This ends whatever token is left over.
    yield* this.write('\n');
  }

  private get valueLine(): number | undefined {
    return this.depth > 0 ? this.pending.line : undefined;
  }

  private *write(text: string): Iterable<TextPart> {
    this.pending.text += text;
    try {
      this.tokenizer.write(forTokenizer(text));
    } catch (error) {
      yield* this.found.splice(0);
      if (!(error instanceof TokenizerError)) throw error;
      const offset = Number(/absolute position "(\d+)"/.exec(error.message)?.[1]);
      const [char = ''] = this.source(offset, offset + 2);
      throw this.layout.unexpected(char, this.line, this.valueLine);
    }
    if (this.start > this.pendingOffset) this.pending.text = this.source(this.start, Infinity);
    this.pendingOffset = this.start;
    yield* this.found.splice(0);
  }

  private source(from: number, to: number): string {
    return this.pending.text.slice(from - this.pendingOffset, to - this.pendingOffset);
  }

  private take({ token, value, offset }: ParsedTokenInfo): void {
    if (token === TokenType.SEPARATOR) {
      this.line++;
    } else if (this.depth > 0) {
      this.depth += NESTING.get(token) ?? 0;
      if (this.depth === 0) this.found.push({ text: this.source(this.start, offset + 1), line: this.pending.line });
    } else {
      const key = token === TokenType.COLON ? this.source(this.start, offset) : undefined;
      [this.start, this.pending.line] = [offset, this.line];
      if (!this.layout.startsValue(token, this.line, key)) return;
      if (NESTING.get(token) === 1) this.depth = 1;
      else this.found.push({ text: JSON.stringify(value), line: this.line });
    }
  }
}
