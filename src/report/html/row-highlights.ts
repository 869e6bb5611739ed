/** Part of the pages' script. `highlight(row, query)` marks what a search found, and quotes it on the row's line. */
export const ROW_HIGHLIGHTS = `
const MAX_MARKS = 200;
const PART_NAMES = { input: 'Input', output: 'Output', expected: 'Expected', reason: 'Reason', other: 'Elsewhere' };

function create(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function withMarks(text, query) {
  const anyTerm = new RegExp(query.patterns.map(({ source }) => source).join('|'), 'giu');
  const nodes = [];
  let end = 0;
  for (const { 0: found, index } of text.matchAll(anyTerm)) {
    nodes.push(text.slice(end, index), create('mark', {}, found));
    end = index + found.length;
    if (nodes.length >= 2 * MAX_MARKS) break;
  }
  return [...nodes, text.slice(end)];
}

function quote({ textContent: text, dataset: { part } }, query) {
  const at = query.firstMatch(part, text);
  const before = text.slice(Math.max(0, at - 24), at);
  const lead = at > before.length ? '…' + before.replace(/^\\S*\\s/, '') : before;
  const words = withMarks(lead + text.slice(at, at + 200), query);
  return create('span', { className: 'found' }, create('b', {}, PART_NAMES[part]), ...words);
}

function highlight(row, query) {
  const texts = [...row.querySelectorAll('[data-part]')].filter(
    (node) => query.firstMatch(node.dataset.part, node.textContent) >= 0,
  );
  for (const node of texts) if (!node.querySelector('mark')) node.replaceChildren(...withMarks(node.textContent, query));
  if (texts.length > 0 && !row.querySelector('.found')) row.querySelector('summary').append(quote(texts[0], query));
}
`;
