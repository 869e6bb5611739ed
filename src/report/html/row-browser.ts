import { REVEAL_MARKS } from './reveal-marks';
import { ROW_HIGHLIGHTS } from './row-highlights';
import { RowQuery } from './row-query';

/**
 * Filters, searches, pages and opens rows. The address holds the whole view: each control changes the address, and the
 * rows are drawn from it. Only one page of rows is ever in the document, as HTML that the components have escaped.
 */
const ROW_BROWSER = `
const byId = (id) => document.getElementById(id);
const form = byId('filters');
const list = byId('row-list');
const shownRows = () => [...list.children];
const viewAt = (address) => new URLSearchParams(new URL(address)[source.addressPart].slice(1));
let drawing;
let wasTyping = false;

function remember(view, isNewStep) {
  // Unlike location, it keeps a user name and password, which the history does not let a page change.
  const address = new URL(document.URL);
  for (const [name, value] of [...view]) if (value === '' || (name === 'page' && value === '1')) view.delete(name);
  address[source.addressPart] = view;
  if (address.href !== document.URL) history[isNewStep ? 'pushState' : 'replaceState'](null, '', address);
}

function change(changes, isNewStep = true) {
  const view = viewAt(location);
  for (const [name, value] of Object.entries(changes)) view.set(name, value);
  remember(view, isNewStep);
}

function fillForm() {
  const view = viewAt(location);
  for (const control of form.querySelectorAll('input, select')) {
    const value = view.get(control.name) ?? '';
    if (control.type === 'radio') control.checked = control.value === value;
    else control.value = value;
  }
}

function decorate() {
  const query = new RowQuery(viewAt(location));
  const open = query.params.get('open')?.split(',') ?? [];
  for (const row of shownRows()) {
    row.open ||= open.includes(row.id.replace('row-', ''));
    highlight(row, query);
  }
}

function drawPager(query, { count, isWhole }) {
  byId('row-range').textContent = query.rangeText(count, isWhole);
  byId('row-count').textContent = query.matchText(count, isWhole);
  // A disabled button would lose the keyboard's focus.
  byId('previous').ariaDisabled = query.page === 1;
  byId('next').ariaDisabled = query.start + query.pageSize >= count;
  byId('previous').hidden = byId('next').hidden = count <= query.pageSize;
}

/** Gives false if the rows did not come, or a later view has overtaken this one. */
async function draw() {
  drawing?.abort();
  const { signal } = (drawing = new AbortController());
  const query = new RowQuery(viewAt(location));
  list.ariaBusy = true;
  try {
    const matches = await source.find(query, signal);
    if (signal.aborted) return false;
    if (matches.count <= query.start && query.page > 1) {
      change({ page: Math.max(1, Math.ceil(matches.count / query.pageSize)) }, false);
      return draw();
    }
    list.innerHTML = matches.html;
    list.ariaBusy = null;
    drawPager(query, matches);
    decorate();
    return true;
  } catch (error) {
    if (!signal.aborted) byId('row-count').textContent = 'These rows are out of date: ' + error.message;
    return false;
  }
}

function focusOn(row) {
  if (row === undefined || row === list.firstElementChild) byId('rows').scrollIntoView();
  else row.scrollIntoView();
  row?.querySelector('summary').focus({ preventScroll: true });
}

form.addEventListener('input', ({ target: { name, value } }) => {
  // Back undoes a search as a whole, not letter by letter.
  change({ [name]: value, page: '', open: '' }, !(wasTyping && name === 'q'));
  wasTyping = name === 'q';
  draw();
});

form.addEventListener('keydown', (event) => {
  if (event.key !== 'Enter' || event.isComposing || !event.target.matches('input')) return;
  event.preventDefault();
  list.querySelector('summary')?.focus();
});

for (const [id, step] of [['previous', -1], ['next', 1]]) {
  byId(id).addEventListener('click', async (event) => {
    event.preventDefault();
    if (byId(id).ariaDisabled === 'true') return;
    wasTyping = false;
    change({ page: new RowQuery(viewAt(location)).page + step, open: '' });
    if (await draw()) focusOn(shownRows()[0]);
  });
}

list.addEventListener('toggle', ({ target }) => {
  if (!target.matches('.row')) return;
  const open = shownRows().filter((row) => row.open);
  change({ open: open.map((row) => row.id.replace('row-', '')).join(',') }, false);
}, true);

addEventListener('click', async (event) => {
  const link = event.target.closest('a[data-view]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  wasTyping = false;
  remember(viewAt(link.href), true);
  fillForm();
  if (await draw()) focusOn(shownRows()[0]);
});

addEventListener('keydown', (event) => {
  if (event.target.matches('[type=search], textarea') || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === '/') {
    event.preventDefault();
    form.elements.q.focus();
  }
  const row = event.target.closest('#row-list > .row');
  if (event.key === 'j') (row ? row.nextElementSibling : list.firstElementChild)?.querySelector('summary').focus();
  if (event.key === 'k') row?.previousElementSibling?.querySelector('summary').focus();
});

addEventListener('popstate', () => {
  wasTyping = false;
  fillForm();
  draw();
});
addEventListener('refreshed', decorate);

async function start() {
  fillForm();
  // An empty page may be one past the last, which drawing mends.
  if (source.isDrawn && shownRows().length > 0) decorate();
  else await draw();
  // After a reload or Back, the browser restores the place by itself.
  if (performance.getEntriesByType('navigation')[0]?.type !== 'navigate') return;
  const query = new RowQuery(viewAt(location));
  const open = shownRows().find((row) => row.open);
  if (open || query.isFiltered || query.page > 1) focusOn(open ?? shownRows()[0]);
}
start();
`;

/**
 * The scripts of a page with a `RowList`.
 *
 * @param rowSource Script that defines `source`, with these members:
 * - `addressPart`: where the view is kept, `search` or `hash`.
 * - `isDrawn`: whether the page comes with the rows that its address asks for.
 * - `find(query, signal)`: gives `{ html, count, isWhole }`, for one page of the matches.
 */
export const rowScripts = (rowSource: string): string[] => [
  REVEAL_MARKS,
  `{\nconst RowQuery = ${String(RowQuery)};\n${rowSource}${ROW_HIGHLIGHTS}${ROW_BROWSER}}`,
];
