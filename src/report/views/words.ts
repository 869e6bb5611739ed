import { oneLine } from '../../text/text';

/** Where a view is shown: a terminal, Markdown, JUnit or a page. */
export interface Medium {
  /** Makes users' text safe there, and cuts it to a width. */
  quote: (text: string, width?: number) => string;
  /** How many ids a list has room for. */
  maxIds: number;
}

/** Our own text, or text with a user's in it, which each medium has to make safe in its own way. */
export type Words = string | ((medium: Medium) => string);

export const say = (words: Words, medium: Medium): string => (typeof words === 'string' ? words : words(medium));

export const quoted =
  (text: string, width?: number): Words =>
  ({ quote }) =>
    quote(text, width);

export interface TextTable<Cell = Words> {
  header: Cell[];
  lines: Cell[][];
}

export const sayTable = ({ header, lines }: TextTable, medium: Medium): TextTable<string> => ({
  header: header.map((cell) => say(cell, medium)),
  lines: lines.map((cells) => cells.map((cell) => say(cell, medium))),
});

export const TERMINAL: Medium = { quote: oneLine, maxIds: 30 };

/** HTML and XML, which are escaped as they are written. */
export const DOCUMENT: Medium = { quote: oneLine, maxIds: 1000 };
