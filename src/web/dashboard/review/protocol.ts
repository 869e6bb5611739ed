// What the review page's script and its routes tell each other. The script is checked against it, so it imports nothing.

/** Where a row lies in the store. */
export interface RowAddress {
  run: string;
  index: number;
}

/** A row as it was shown. */
export interface SeenRow extends RowAddress {
  contentHash: string;
}

export interface Reviewer {
  /** A name that the browser made up for itself, and keeps. */
  browser: string;
  /** The name that the person typed, which goes before it. */
  author?: string;
}

/** As it is typed. */
export interface Label {
  value: 'pass' | 'fail';
  note?: string;
  expectedOutput?: string;
}

/** Finding the next rows takes a pass over the whole run, so the page keeps some, and sends them back each time. */
export interface Queue {
  rows: RowAddress[];
  /** Whether these rows had other people's labels when they were found. */
  areLabelled: boolean;
  /** The numbers of rows that have a label, and that can have one. */
  annotated: number;
  scored: number;
}

export interface NextRequest extends Reviewer {
  queue?: Queue;
  /** A row to show out of turn. */
  row?: RowAddress;
}

export interface NextRow {
  queue: Queue;
  html: string;
  /** Absent when nothing is left. */
  shown?: {
    row: SeenRow;
    /** Its output, as a start for the corrected answer. */
    output: string;
    /** The reviewer's earlier label. */
    label?: Label;
  };
}

/** What it takes to undo one save. */
export interface Receipt extends SeenRow {
  scorer: string;
  author: string;
  writeId: string;
  replaced?: Pick<Label, 'value' | 'note'> & { expectedOutput?: unknown; writeId: string };
}
