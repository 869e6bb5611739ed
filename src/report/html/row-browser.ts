export const PAGE_SIZE = 50;

/**
 * The pages' one script: it filters, searches and pages the rows. They come as HTML that the components have escaped,
 * and only one page of them is ever in the document, which is what keeps 10,000 rows quick.
 */
export const ROW_BROWSER = `
const byId = (id) => document.getElementById(id);
const rows = JSON.parse(byId('row-data').textContent);
const form = byId('filters');
const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#39;': "'" };
let matches = rows;
let start = 0;

// Users' text is what stands in <pre> and <bdi>, so a search never matches a label.
function textOf(row) {
  return (row.text ??= Array.from(row.html.matchAll(/<(?:pre|bdi)>([^<]*)/g), (match) => match[1])
    .join('\\n')
    .replace(/&[#\\w]+;/g, (entity) => ENTITIES[entity])
    .toLowerCase());
}

function show() {
  const end = Math.min(start + ${PAGE_SIZE}, matches.length);
  const count = (number) => number.toLocaleString('en-US');
  byId('row-list').innerHTML =
    matches.slice(start, end).map((row) => row.html).join('') || '<p class="row empty">No row matches.</p>';
  byId('row-range').textContent =
    matches.length === 0 ? '0 rows' : 'Showing ' + count(start + 1) + '–' + count(end) + ' of ' + count(matches.length);
  // A disabled button would lose the keyboard's focus.
  byId('previous').ariaDisabled = start === 0;
  byId('next').ariaDisabled = end === matches.length;
  byId('previous').hidden = byId('next').hidden = matches.length <= ${PAGE_SIZE};
}

function filter() {
  const { status, scorer, search } = Object.fromEntries(new FormData(form));
  const words = search.toLowerCase().split(/\\s+/).filter(Boolean);
  matches = rows.filter(
    (row) =>
      (!status || row.status === status) &&
      (!scorer || row.missed.includes(Number(scorer))) &&
      words.every((word) => textOf(row).includes(word)),
  );
  start = 0;
  show();
}

function turn(by) {
  if (start + by < 0 || start + by >= matches.length) return;
  start += by;
  show();
  if (form.getBoundingClientRect().top < 0) form.scrollIntoView();
}

form.hidden = false;
form.addEventListener('input', filter);
form.addEventListener('submit', (event) => event.preventDefault());
byId('previous').addEventListener('click', () => turn(-${PAGE_SIZE}));
byId('next').addEventListener('click', () => turn(${PAGE_SIZE}));
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === form.elements.search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  form.elements.search.focus();
});
filter();
`;
