import { changeView, closest, isFirstVisit, viewAt } from './dom';

/** Each changed row by its index. In a page of several comparisons, a later one's are as in `2.17`. */
function rowsByName(): [name: string, row: HTMLDetailsElement][] {
  const articles: (Element | null)[] = [...document.querySelectorAll('article')];
  return Array.from(document.querySelectorAll<HTMLDetailsElement>('details[data-changed]'), (row) => {
    const place = articles.indexOf(row.closest('article'));
    return [`${place > 0 ? `${place + 1}.` : ''}${row.dataset.changed ?? ''}`, row];
  });
}

/** Keeps a comparison's open rows in the address, under this name, and opens those that it lists. */
export function linkChangedRows(parameter: string): void {
  function open(goesThere: boolean): void {
    const names = viewAt().get(parameter)?.split(',') ?? [];
    const rows = rowsByName().flatMap(([name, row]) => (names.includes(name) ? row : []));
    for (const row of rows) {
      row.open = true;
      row.closest('.group')?.setAttribute('open', '');
    }
    if (goesThere) rows[0]?.scrollIntoView();
  }

  function onToggle(event: Event): void {
    if (closest(event, '[data-changed]') === null) return;
    const names = rowsByName().flatMap(([name, row]) => (row.open ? name : []));
    changeView({ [parameter]: names.join(',') }, false);
  }

  addEventListener('toggle', onToggle, true);
  addEventListener('popstate', () => open(true));
  open(isFirstVisit());
}
