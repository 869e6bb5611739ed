import { MAX_DEPTH } from '../common/json';
import { listNames, quoteName } from './messages';
import { loosely } from './names';
import { parseDataJson } from './parse-data-json';
import type { ProblemOnLine, Surroundings } from './split-json';

const MAX_KEY_LENGTH = 1000;
const MAX_LISTS = 30;

/** Follows the keys of the JSON that is wrapped around the rows, keeping none of its values. */
export class JsonWrapper implements Surroundings {
  /** The paths of the lists passed so far, for messages. */
  private readonly lists = new Set<string>();
  /** The path of the first list that starts with an object. */
  firstListOfObjects: string | undefined;
  /** The current key of each open object, or the current position in each open list. */
  private readonly path: (string | number)[] = [];
  private lastString = '';
  private inString = false;
  private escaped = false;
  private found = false;

  /** @param rowsKey The key, or dotted path, of the list of rows. */
  constructor(
    private readonly problemOnLine: ProblemOnLine,
    private readonly rowsKey = '',
  ) {}

  get isOpen(): boolean {
    return this.path.length > 0;
  }

  opensRows(char: string, line: number): boolean {
    if (this.inString) {
      this.readString(char);
    } else if (char === '[' && this.isAtRows()) {
      this.found = true;
      return true;
    } else {
      this.readSyntax(char);
      if (this.path.length > MAX_DEPTH)
        throw this.problemOnLine(line, `the JSON is nested deeper than the limit of ${MAX_DEPTH} levels`);
    }
    return false;
  }

  end(line: number): void {
    if (this.isOpen) throw this.problemOnLine(line, 'the JSON object is never closed. The file may be cut short');
    if (this.found) return;
    throw this.problemOnLine(
      1,
      `there is no list of rows under ${quoteName(this.rowsKey)}. Lists found: ${listNames([...this.lists])}`,
    );
  }

  private isAtRows(): boolean {
    return this.isOpen && loosely(this.path.join('.')) === loosely(this.rowsKey);
  }

  private readString(char: string): void {
    this.inString = this.escaped || char !== '"';
    this.escaped = !this.escaped && char === '\\';
    if (this.inString && this.lastString.length < MAX_KEY_LENGTH) this.lastString += char;
  }

  private readSyntax(char: string): void {
    const { path } = this;
    const current = path.at(-1);
    switch (char) {
      case '"':
        this.inString = true;
        this.lastString = '';
        break;
      case ':':
        if (typeof current === 'string')
          path[path.length - 1] = (parseDataJson(`"${this.lastString}"`) ?? '') as string;
        break;
      case ',':
        if (typeof current === 'number') path[path.length - 1] = current + 1;
        break;
      case '{':
        if (current === 0) this.firstListOfObjects ??= path.slice(0, -1).join('.');
        path.push('');
        break;
      case '[':
        if (this.isOpen && this.lists.size < MAX_LISTS && path.every((step) => typeof step === 'string'))
          this.lists.add(path.join('.'));
        path.push(0);
        break;
      case '}':
      case ']':
        path.pop();
    }
  }
}
