import { asText } from '../../common/json';
import type { RunReader } from '../../runs/reader';
import type { RowResult } from '../../runs/row-result';
import { formatCount, oneLine, paint } from '../terminal';

const MAX_CAUSES = 8;
const MAX_LINES_OF_A_CAUSE = 5;
/** Messages may differ in every row. */
const MAX_GROUPS = 1000;
const MESSAGE_WIDTH = 240;

/** Errors of one cause that say the same. */
interface Group {
  count: number;
  example: string;
}

/** The commonest errors, by their cause and their message. */
export async function errorsText(run: RunReader): Promise<string> {
  const { errors } = run.summary;
  if (errors.length === 0) return '';
  const causes = errors.slice(0, MAX_CAUSES).map((error) => ({ ...error, groups: new Map<string, Group>() }));

  const indexes: number[] = [];
  for await (const head of run.heads()) {
    if ([head, ...head.scores].some(({ cause }) => cause !== undefined)) indexes.push(head.index);
  }
  for await (const row of run.rowsAt(indexes)) {
    for (const { cause, scorer, groups } of causes) {
      const result = scorer === undefined ? row : row.scores.find(({ name }) => name === scorer);
      if (result?.cause !== cause) continue;
      const { error = '' } = result;
      const pattern = patternOf(error, row);
      const group = groups.get(pattern) ?? {
        count: 0,
        example: `row ${oneLine(row.id, 40)}: ${oneLine(error, MESSAGE_WIDTH)}`,
      };
      group.count++;
      if (groups.size < MAX_GROUPS) groups.set(pattern, group);
    }
  }

  const lines = causes.flatMap(({ cause, scorer, count, groups }) => {
    const name = `${oneLine(cause)} in ${oneLine(scorer ?? 'the task')}`;
    return shown([...groups.values()], count).flatMap((group) => [
      `  ${formatCount(group.count)} × ${name}${group.isMixed ? ', with various messages' : ''}`,
      ...(group.example === undefined ? [] : [paint('dim', `    ${group.example}`)]),
    ]);
  });
  return ['Errors', ...lines, ...(errors.length > MAX_CAUSES ? ['  and other causes'] : [])].join('\n');
}

/** A message without what differs from row to row: the row's own text, ids, and numbers other than a status. */
function patternOf(message: string, { id, input }: RowResult): string {
  const own = [asText(input), id].filter((text) => text.length > 3 && text.length < message.length);
  const general = own.reduce((text, part) => text.replaceAll(part, '#'), message);
  return oneLine(general, 2 * MESSAGE_WIDTH).replace(
    /\b(?:HTTP|status|code):? \d{1,3}\b|([\w-]+)/gi,
    (all, word = '') => (/\d/.test(word as string) ? '#' : all),
  );
}

/** Of many groups, those that repeat most have a line each, and the others share one. */
function shown(groups: Group[], total: number): { count: number; example?: string; isMixed?: boolean }[] {
  groups.sort((a, b) => b.count - a.count);
  const own =
    groups.length > MAX_LINES_OF_A_CAUSE
      ? groups.slice(0, MAX_LINES_OF_A_CAUSE - 1).filter(({ count }) => count > 1)
      : groups;
  const count = own.reduce((left, group) => left - group.count, total);
  return count > 0
    ? [...own, { count, example: groups[own.length]?.example, isMixed: groups.length > own.length }]
    : own;
}
