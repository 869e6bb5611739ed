import type { RowQuery } from '../report/html/row-query';
import { closest, create } from './dom';

const MAX_MARKS = 200;
const PART_NAMES: Record<string, string> = { input: 'Input', output: 'Output', expected: 'Expected', reason: 'Reason' };

function withMarks(text: string, query: RowQuery): (Node | string)[] {
  const anyTerm = new RegExp(query.patterns.map(({ source }) => source).join('|'), 'giu');
  const nodes = [];
  let end = 0;
  for (const { 0: found, index } of text.matchAll(anyTerm)) {
    nodes.push(text.slice(end, index), create('mark', '', found));
    end = index + found.length;
    if (nodes.length >= 2 * MAX_MARKS) break;
  }
  return [...nodes, text.slice(end)];
}

function quote({ textContent: text, dataset: { part = '' } }: HTMLElement, query: RowQuery): HTMLElement {
  const at = query.firstMatch(part, text);
  const before = text.slice(Math.max(0, at - 24), at);
  const lead = at > before.length ? `…${before.replace(/^\S*\s/, '')}` : before;
  const words = withMarks(lead + text.slice(at, at + 200), query);
  return create('span', 'found', create('b', '', PART_NAMES[part] ?? 'Elsewhere'), ...words);
}

/** Marks what a search found in a row, and quotes it on the row's line. */
export function highlight(row: Element, query: RowQuery): void {
  const texts = [...row.querySelectorAll<HTMLElement>('[data-part]')].filter(
    (node) => query.firstMatch(node.dataset.part ?? '', node.textContent) >= 0,
  );
  for (const node of texts)
    if (!node.querySelector('mark')) node.replaceChildren(...withMarks(node.textContent, query));
  if (texts[0] && !row.querySelector('.found')) row.querySelector('summary')?.append(quote(texts[0], query));
}

function reveal(within: Element): void {
  for (const text of within.querySelectorAll('pre')) {
    const mark = text.querySelector<HTMLElement>('mark, ins, del');
    if (mark && mark.offsetTop > text.clientHeight - 30) text.scrollTop = mark.offsetTop - text.clientHeight / 3;
  }
}

/** Scrolls each long text to its first mark: now, and whenever a row is opened. */
export function revealMarks(): void {
  for (const detail of document.querySelectorAll('.card > .detail')) reveal(detail);
  const onToggle = (event: Event): void => {
    const row = closest(event, '.row[open]');
    if (row === event.target && row !== null) reveal(row);
  };
  addEventListener('toggle', onToggle, true);
}
