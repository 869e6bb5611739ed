import type { RunReader } from '../../runs/reader';
import type { RowHead } from '../../runs/row-head';
import type { RowResult } from '../../runs/row-result';
import { rowName } from '../../runs/trials';
import type { RunSummary } from '../../steps/summary';
import { asText } from '../../text/json';
import { clip, oneLine } from '../../text/text';

const MAX_MESSAGES_OF_A_CAUSE = 5;
/** Messages may differ in every row. */
const MAX_PATTERNS = 1000;
const MESSAGE_LENGTH = 400;

/** Errors of one cause that say the same. */
export interface ErrorGroup {
  count: number;
  /** The first of them. */
  example?: { row: string; message: string };
  /** Set for the group that the rarer messages share. */
  isMixed?: boolean;
}

export interface CauseView {
  /** As in `HTTP 400 in the task`. */
  name: string;
  cause: string;
  /** A scorer's name, or `the task`. */
  place: string;
  count: number;
  groups: ErrorGroup[];
}

export interface ErrorsView {
  /** The commonest first. */
  causes: CauseView[];
  /** The causes that are too rare for the summary, and the errors that they account for. */
  others: { causes: number; errors: number };
}

export const causeName = ({ cause, scorer }: { cause: string; scorer?: string }): string =>
  `${cause} in ${scorer ?? 'the task'}`;

/** The names of a row's errors: the task's, and each scorer's own. */
export function causesOf(head: RowHead, { scorers }: RunSummary): string[] {
  const errors = [
    { cause: head.cause, scorer: undefined },
    ...head.scores.map(({ cause }, position) => ({ cause, scorer: scorers[position]?.name })),
  ];
  return errors.flatMap(({ cause, scorer }) => (cause === undefined ? [] : causeName({ cause, scorer })));
}

/** Groups a run's errors by their cause and their message. It takes the head of every row once. */
export class ErrorGroups {
  private readonly indexes: number[] = [];
  private readonly counts = new Map<string, number>();

  constructor(private readonly run: RunReader) {}

  add(head: RowHead): void {
    const names = causesOf(head, this.run.summary);
    if (names.length > 0) this.indexes.push(head.index);
    for (const name of names) this.counts.set(name, (this.counts.get(name) ?? 0) + 1);
  }

  /** Reads the messages. */
  async view(): Promise<ErrorsView> {
    const causes = this.run.summary.errors.map((error) => ({ ...error, groups: new Map<string, ErrorGroup>() }));
    for await (const row of this.run.rowsAt(this.indexes)) {
      for (const { cause, scorer, groups } of causes) {
        const result = scorer === undefined ? row : row.scores.find(({ name }) => name === scorer);
        if (result?.cause !== cause) continue;
        const { error = '' } = result;
        const pattern = patternOf(error, row);
        const group = groups.get(pattern) ?? {
          count: 0,
          example: { row: rowName(row), message: clip(error, MESSAGE_LENGTH) },
        };
        group.count++;
        if (groups.size < MAX_PATTERNS) groups.set(pattern, group);
      }
    }
    const listed = causes.map(causeName);
    const others = [...this.counts].flatMap(([name, count]) => (listed.includes(name) ? [] : count));
    return {
      causes: causes.map(({ cause, scorer, count, groups }) => ({
        name: causeName({ cause, scorer }),
        cause,
        place: scorer ?? 'the task',
        count,
        groups: commonest([...groups.values()], count),
      })),
      others: { causes: others.length, errors: others.reduce((sum, count) => sum + count, 0) },
    };
  }
}

/** A message without what differs from row to row: the row's own text, ids, and numbers other than a status. */
function patternOf(message: string, { id, input }: RowResult): string {
  const own = [asText(input), id].filter((text) => text.length > 3 && text.length < message.length);
  const general = own.reduce((text, part) => text.replaceAll(part, '#'), message);
  return oneLine(general, MESSAGE_LENGTH).replace(/\b(?:HTTP|status|code):? \d{1,3}\b|([\w-]+)/gi, (all, word = '') =>
    /\d/.test(word as string) ? '#' : all,
  );
}

/** Of many groups, those that repeat most stay, and the others become one. */
function commonest(groups: ErrorGroup[], total: number): ErrorGroup[] {
  groups.sort((a, b) => b.count - a.count);
  const own =
    groups.length > MAX_MESSAGES_OF_A_CAUSE
      ? groups.slice(0, MAX_MESSAGES_OF_A_CAUSE - 1).filter(({ count }) => count > 1)
      : groups;
  const count = own.reduce((left, group) => left - group.count, total);
  return count > 0
    ? [...own, { count, example: groups[own.length]?.example, isMixed: groups.length > own.length }]
    : own;
}
