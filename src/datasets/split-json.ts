/** The text of one JSON value and the line that it starts on. */
export interface JsonText {
  text: string;
  line: number;
}

/** Cuts streamed text into the values that are rows, leaving their syntax to the JSON parser. */
export interface Splitter {
  /** What has been read of the value that is not yet complete. */
  readonly pending: JsonText;
  push(piece: string): Iterable<JsonText>;
  end(): Iterable<JsonText>;
}

export class LineSplitter implements Splitter {
  pending = { text: '', line: 1 };

  *push(piece: string): Iterable<JsonText> {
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

  end(): Iterable<JsonText> {
    return this.push('\n');
  }
}

export type ProblemOnLine = (line: number, problem: string) => Error;

/** Is shown each character that is outside the array of rows. */
export interface Surroundings {
  /** Whether this is the `[` that opens the rows. */
  opensRows(char: string, line: number): boolean;
  end(line: number): void;
}

export const isSpace = (char: string): boolean => char === ' ' || char === '\n' || char === '\t';

/** For a file that is the array and nothing else. */
function nothingAround(problemOnLine: ProblemOnLine): Surroundings {
  let opened = false;
  return {
    opensRows(char, line) {
      if (isSpace(char)) return false;
      if (opened) throw problemOnLine(line, 'there is more text after the JSON array');
      opened = true;
      return true;
    },
    end: () => undefined,
  };
}

/** Gives the elements of one array, so that a large file is never held whole and each row has a line number. */
export class ArraySplitter implements Splitter {
  pending = { text: '', line: 1 };
  private line = 1;
  private stage: 'outside' | 'between' | 'element' = 'outside';
  private depth = 0;
  private inString = false;
  private escaped = false;

  constructor(
    private readonly problemOnLine: ProblemOnLine,
    private readonly surroundings: Surroundings = nothingAround(problemOnLine),
  ) {}

  *push(piece: string): Iterable<JsonText> {
    let start = 0;
    for (let at = 0; at < piece.length; at++) {
      const char = piece.charAt(at);
      if (char === '\n') this.line++;
      if (this.stage !== 'element') {
        if (!this.startsElement(char)) continue;
        this.pending = { text: '', line: this.line };
        start = at;
      }
      if (this.endsElement(char)) {
        yield { text: this.pending.text + piece.slice(start, at), line: this.pending.line };
        this.pending.text = '';
      }
    }
    if (this.stage === 'element') this.pending.text += piece.slice(start);
  }

  end(): Iterable<JsonText> {
    if (this.stage !== 'outside') {
      throw this.problemOnLine(this.pending.line, 'the JSON array is never closed. The file may be cut short');
    }
    this.surroundings.end(this.line);
    return [];
  }

  private startsElement(char: string): boolean {
    if (this.stage === 'outside') {
      if (this.surroundings.opensRows(char, this.line)) this.stage = 'between';
    } else if (!isSpace(char)) {
      this.stage = char === ']' ? 'outside' : 'element';
    }
    return this.stage === 'element';
  }

  private endsElement(char: string): boolean {
    if (this.inString) {
      if (char === '\n') throw this.problemOnLine(this.line - 1, 'not valid JSON: a string is not closed');
      this.inString = this.escaped || char !== '"';
      this.escaped = !this.escaped && char === '\\';
    } else if (char === '"') {
      this.inString = true;
    } else if (this.depth === 0 && (char === ',' || char === ']')) {
      this.stage = char === ',' ? 'between' : 'outside';
      return true;
    } else if (char === '{' || char === '[') {
      this.depth++;
    } else if (this.depth > 0 && (char === '}' || char === ']')) {
      this.depth--;
    }
    return false;
  }
}
