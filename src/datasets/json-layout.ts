import { TokenType } from '@streamparser/json';
import { asText, MAX_DEPTH, parseJson } from '../text/json';
import type { JsonLayout } from '../text/split-text';
import { listNames, problemAt, quoteName } from './messages';
import { loosely } from './names';
import { placeIn, type TextFile } from './text-file';

const MAX_KEY_LENGTH = 1000;
const MAX_LISTS = 30;

/** Finds the rows of a JSON file: the items of the array that is the whole file, or of the one under a key. */
export class RowsLayout implements JsonLayout {
  /** The path of the first list that starts with an object. */
  firstListOfObjects: string | undefined;
  /** The paths of the lists passed so far, for messages. */
  private readonly lists = new Set<string>();
  /** The current key of each open object, or the current position in each open list. */
  private readonly path: (string | number)[] = [];
  private stage: 'before' | 'expectsRow' | 'expectsComma' | 'after' = 'before';
  private rowLine = 1;

  /** @param rowsKey The key, or dotted path, of the list of rows. */
  constructor(
    private readonly file: TextFile,
    private readonly rowsKey?: string,
  ) {}

  get isOpen(): boolean {
    return this.path.length > 0;
  }

  private get isAmongRows(): boolean {
    return this.stage === 'expectsRow' || this.stage === 'expectsComma';
  }

  startsValue(token: TokenType, line: number, key = ''): boolean {
    if (!this.isAmongRows) {
      this.follow(token, line, key);
    } else if (token === TokenType.RIGHT_BRACKET) {
      this.stage = 'after';
    } else if (this.stage === 'expectsComma') {
      if (token !== TokenType.COMMA) throw this.problem(this.rowLine, 'the row is not valid JSON: no comma follows it');
      this.stage = 'expectsRow';
    } else {
      if ([TokenType.COMMA, TokenType.COLON, TokenType.RIGHT_BRACE].includes(token))
        throw this.problem(line, 'the row is not valid JSON');
      [this.stage, this.rowLine] = ['expectsComma', line];
      return true;
    }
    return false;
  }

  unexpected(char: string, line: number): Error {
    if (char === '\n') return this.problem(line, 'not valid JSON: a string is not closed');
    const subject = this.isAmongRows ? 'the row is ' : '';
    return this.problem(line, `${subject}not valid JSON: it has an unexpected ${JSON.stringify(char)}`);
  }

  end(line: number): void {
    if (this.isAmongRows) throw this.problem(this.rowLine, 'the JSON array is never closed. The file may be cut short');
    if (this.isOpen) throw this.problem(line, 'the JSON object is never closed. The file may be cut short');
    if (this.stage === 'after') return;
    throw this.problem(
      1,
      `there is no list of rows under ${quoteName(this.rowsKey ?? '')}. Lists found: ${listNames([...this.lists])}`,
    );
  }

  /** Follows the keys of what is wrapped around the rows, keeping none of its values. */
  private follow(token: TokenType, line: number, key: string): void {
    const { path, rowsKey } = this;
    if (rowsKey === undefined && this.stage === 'after')
      throw this.problem(line, 'there is more text after the JSON array');
    const current = path.at(-1);
    if (token === TokenType.COLON && typeof current === 'string') {
      path[path.length - 1] = asText(parseJson(key)).slice(0, MAX_KEY_LENGTH);
    } else if (token === TokenType.COMMA && typeof current === 'number') {
      path[path.length - 1] = current + 1;
    } else if (token === TokenType.LEFT_BRACE) {
      if (current === 0) this.firstListOfObjects ??= path.slice(0, -1).join('.');
      path.push('');
    } else if (token === TokenType.LEFT_BRACKET && this.isAtRows()) {
      this.stage = 'expectsRow';
    } else if (token === TokenType.LEFT_BRACKET) {
      if (this.isOpen && this.lists.size < MAX_LISTS && path.every((step) => typeof step === 'string'))
        this.lists.add(path.join('.'));
      path.push(0);
    } else if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) {
      path.pop();
    }
    if (path.length > MAX_DEPTH)
      throw this.problem(line, `the JSON is nested deeper than the limit of ${MAX_DEPTH} levels`);
  }

  private isAtRows(): boolean {
    if (this.rowsKey === undefined) return !this.isOpen;
    return this.isOpen && loosely(this.path.join('.')) === loosely(this.rowsKey);
  }

  private problem(line: number, problem: string): Error {
    return problemAt(placeIn(this.file, line), problem);
  }
}
