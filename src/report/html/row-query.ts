/** What a text of a row is. A search covers some of these. */
export type RowPart = 'input' | 'output' | 'expected' | 'reason' | 'other';

export type PartText = [part: RowPart, text: string];

/** One page of the rows that match. */
export interface PageOfRows {
  html: string;
  /** Of all matches. */
  count: number;
  /** False if the counting stopped before the last row. */
  isWhole: boolean;
}

/**
 * The rows that an address asks for, as in `status=failed&q=ducks&page=2`.
 *
 * The dashboard runs this class on the server, and the pages' scripts bundle it, so that both find the same rows.
 * It must therefore use nothing of Node's.
 */
export class RowQuery {
  readonly pageSize = 50;
  readonly page: number;
  /** A row must have each of these. See `tagsOf`. */
  readonly tags: string[];
  /** A row must hold each of these: one for each word or quoted phrase. */
  readonly patterns: RegExp[];
  /** The indexes of the rows that are open. */
  readonly open: string[];
  private readonly search: string;
  private readonly parts: string[];

  constructor(readonly params: URLSearchParams) {
    const page = params.get('page') ?? '';
    this.page = /^[1-9]\d{0,8}$/.test(page) ? Number(page) : 1;
    this.open = params.get('open')?.match(/\d+/g) ?? [];
    this.tags = ['status', 'scorer', 'cause', 'label', 'where'].flatMap((name) => {
      const value = params.get(name);
      return value ? `${name}=${value}` : [];
    });
    this.parts = (params.get('in') || 'input,output,expected').split(',');
    this.search = params.get('q')?.trim() ?? '';
    // A quote that is still open, as while one types, runs to the end.
    this.patterns = Array.from(this.search.matchAll(/["“”]([^"“”]*)["“”]?|\S+/g), ([word, phrase]) => phrase ?? word)
      .map((term) => term.trim())
      .filter((term) => term !== '')
      .map((term) => this.patternOf(term));
  }

  /** The number of matches before this page. */
  get start(): number {
    return (this.page - 1) * this.pageSize;
  }

  get isFiltered(): boolean {
    return this.tags.length + this.patterns.length > 0;
  }

  covers(part: string): boolean {
    return this.parts.includes(part) || this.parts.includes('all');
  }

  fitsTags(tags: string[]): boolean {
    return this.tags.every((tag) => tags.includes(tag));
  }

  /** An id counts only as a whole, since ids are often full of digits and of the dataset's name. */
  fitsText(id: string, texts: PartText[]): boolean {
    const covered = texts.filter(([part]) => this.covers(part));
    return id === this.search || this.patterns.every((pattern) => covered.some(([, text]) => pattern.test(text)));
  }

  /** Where a text first matches, or -1. */
  firstMatch(part: string, text: string): number {
    const places = this.covers(part) ? this.patterns.map((pattern) => text.search(pattern)) : [];
    const found = places.filter((place) => place >= 0);
    return found.length === 0 ? -1 : Math.min(...found);
  }

  /** Empty when every row is shown. */
  matchText(count: number, isWhole: boolean): string {
    const found = `${isWhole ? '' : 'At least '}${count.toLocaleString('en-US')} ${count === 1 ? 'row matches' : 'rows match'}`;
    return this.isFiltered ? found : '';
  }

  /** @param isWhole False if the counting stopped before the last row. */
  rangeText(count: number, isWhole: boolean): string {
    const [first, last, all] = [this.start + 1, Math.min(this.start + this.pageSize, count), count].map((number) =>
      number.toLocaleString('en-US'),
    );
    if (count <= this.start) return `${all ?? ''} ${count === 1 ? 'row' : 'rows'}`;
    return `Showing ${first ?? ''}–${last ?? ''} of ${isWhole ? '' : 'at least '}${all ?? ''}`;
  }

  /** Case, the kind of apostrophe, the spaces between words and the way an accent is encoded make no difference. */
  private patternOf(term: string): RegExp {
    const forms = [...new Set([term, term.normalize('NFC'), term.normalize('NFD')])].map((form) =>
      form
        .replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
        .replace(/['‘’ʼ]/g, "['‘’ʼ]")
        .replace(/["“”]/g, '["“”]')
        .replace(/\s+/g, '\\s+'),
    );
    return new RegExp(forms.join('|'), 'iu');
  }
}
