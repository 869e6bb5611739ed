import { type PageOfRows, RowQuery } from '../report/html/row-query';
import { linkChangedRows } from './changed-rows';
import { byId, changeView, closest, isFirstVisit, messageOf, remember, viewAt } from './dom';
import { highlight, revealMarks } from './marks';

export interface RowSource {
  /** Whether the page comes with the rows that its address asks for. */
  isDrawn: boolean;
  find(query: RowQuery, signal: AbortSignal): PageOfRows | Promise<PageOfRows>;
  /** How many matches come before the row with this index, or -1 if it is none of them. */
  placeOf(query: RowQuery, index: string): number | Promise<number>;
}

const form = byId('filters', HTMLFormElement);
const list = byId('row-list', HTMLElement);
const previous = byId('previous', HTMLButtonElement);
const next = byId('next', HTMLButtonElement);
const matchCount = byId('row-count', HTMLElement);

const shownRows = () => [...list.querySelectorAll<HTMLDetailsElement>(':scope > details')];
const indexOf = (row: Element): string => row.id.replace('row-', '');
const currentQuery = () => new RowQuery(viewAt());
const focus = (row?: Element | null): void => row?.querySelector('summary')?.focus();

function fillForm(): void {
  const view = viewAt();
  for (const control of form.querySelectorAll('input')) {
    const value = view.get(control.name) ?? '';
    if (control.type === 'radio') control.checked = control.value === value;
    else if (control.value !== value) control.value = value;
    if (control.checked) control.closest('label')?.removeAttribute('hidden');
  }
  // A filter that is on is always shown, so that it can be turned off.
  for (const select of form.querySelectorAll('select')) {
    const value = view.get(select.name) ?? '';
    if (![...select.options].some((option) => option.value === value)) select.add(new Option(value, value));
    if (value !== '') select.hidden = false;
    select.value = value;
  }
}

function decorate(): void {
  const query = currentQuery();
  for (const row of shownRows()) {
    row.open ||= query.open.includes(indexOf(row));
    highlight(row, query);
  }
}

function drawPager(query: RowQuery, { count, isWhole }: PageOfRows): void {
  byId('row-range', HTMLElement).textContent = query.rangeText(count, isWhole);
  matchCount.textContent = query.matchText(count, isWhole);
  // A disabled button would lose the keyboard's focus.
  previous.ariaDisabled = String(query.page === 1);
  next.ariaDisabled = String(query.start + query.pageSize >= count);
  previous.hidden = next.hidden = count <= query.pageSize;
}

/** Goes to the first open row, or else to the top of the list. */
function goToRows(): void {
  const rows = shownRows();
  const row = rows.find(({ open }) => open) ?? rows[0];
  (row === undefined || row === rows[0] ? byId('rows', HTMLElement) : row).scrollIntoView();
  row?.querySelector('summary')?.focus({ preventScroll: true });
}

/**
 * Filters, searches, pages and opens rows. The address holds the whole view: each control changes the address, and the
 * rows are drawn from it. Only one page of rows is ever in the document, as HTML that the components have escaped.
 */
export function browseRows(source: RowSource): void {
  let latest = new AbortController();
  /** Gives false if the rows did not come, or a later view has overtaken that one. */
  let drawn = Promise.resolve(true);
  let wasTyping = false;

  async function drawView(signal: AbortSignal): Promise<boolean> {
    const query = currentQuery();
    const matches = await source.find(query, signal);
    signal.throwIfAborted();
    if (matches.count <= query.start && query.page > 1) {
      changeView({ page: String(Math.max(1, Math.ceil(matches.count / query.pageSize))) }, false);
      return drawView(signal);
    }
    list.innerHTML = matches.html;
    list.ariaBusy = null;
    drawPager(query, matches);
    decorate();
    return true;
  }

  /** Turns to the page that has the first open row. */
  async function drawOpenRow(signal: AbortSignal): Promise<boolean> {
    const query = currentQuery();
    const place = query.open[0] === undefined ? -1 : await source.placeOf(query, query.open[0]);
    signal.throwIfAborted();
    if (place >= 0) changeView({ page: String(Math.floor(place / query.pageSize) + 1) }, false);
    return drawView(signal);
  }

  function draw(how = drawView): Promise<boolean> {
    latest.abort();
    const { signal } = (latest = new AbortController());
    list.ariaBusy = 'true';
    return (drawn = how(signal).catch((error: unknown) => {
      if (!signal.aborted) matchCount.textContent = `These rows are out of date. ${messageOf(error)}`;
      return false;
    }));
  }

  function show(view: URLSearchParams): void {
    wasTyping = false;
    remember(view, true);
    fillForm();
    void draw(drawOpenRow).then((isDrawn) => isDrawn && goToRows());
  }

  form.addEventListener('input', ({ target }) => {
    const { name, value } = target as HTMLInputElement | HTMLSelectElement;
    // Back undoes a search as a whole, not letter by letter.
    changeView({ [name]: value, page: '', open: '' }, !(wasTyping && name === 'q'));
    wasTyping = name === 'q';
    void draw();
  });

  form.addEventListener('keydown', (event) => {
    if (event.key !== 'Enter' || event.isComposing || !closest(event, 'input')) return;
    event.preventDefault();
    void drawn.then((isDrawn) => isDrawn && focus(list.firstElementChild));
  });

  for (const button of [previous, next]) {
    button.addEventListener('click', (event) => {
      event.preventDefault();
      if (button.ariaDisabled === 'true') return;
      const page = String(currentQuery().page + (button === next ? 1 : -1));
      show(new URLSearchParams({ ...Object.fromEntries(viewAt()), page, open: '' }));
    });
  }

  const rememberOpenRows = (): void => {
    const open = shownRows().filter((row) => row.open);
    changeView({ open: open.map(indexOf).join(',') }, false);
  };
  list.addEventListener('toggle', rememberOpenRows, true);

  addEventListener('click', (event) => {
    const link = closest(event, 'a[data-view]');
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    show(viewAt(link.href));
  });

  addEventListener('keydown', (event) => {
    if (closest(event, '[type=search], textarea') || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === '/') {
      event.preventDefault();
      form.querySelector<HTMLElement>('[type=search]')?.focus();
    }
    const row = closest(event, '#row-list > .row');
    if (event.key === 'j') focus(row ? row.nextElementSibling : list.firstElementChild);
    if (event.key === 'k') focus(row?.previousElementSibling);
  });

  addEventListener('popstate', () => {
    wasTyping = false;
    fillForm();
    void draw(drawOpenRow);
  });
  addEventListener('refreshed', () => {
    fillForm();
    decorate();
  });

  revealMarks();
  linkChangedRows('changed');
  fillForm();
  const { isFiltered, page, open } = currentQuery();
  // An empty page may be one past the last, which drawing mends.
  const isReady = source.isDrawn && shownRows().some((row) => open.length === 0 || indexOf(row) === open[0]);
  if (isReady) decorate();
  void (isReady ? drawn : draw(drawOpenRow)).then(() => {
    if (isFirstVisit() && (isFiltered || page > 1 || open.length > 0)) goToRows();
  });
}
