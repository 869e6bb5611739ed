/** An element that the page always has. */
export function byId<Kind extends HTMLElement>(id: string, kind: new () => Kind): Kind {
  const element = document.getElementById(id);
  if (element instanceof kind) return element;
  throw new Error(`The page has no #${id}.`);
}

/** The element that an event came from, or the nearest around it, that fits a selector. */
export const closest = ({ target }: Event, selector: string): HTMLElement | null =>
  target instanceof Element ? target.closest(selector) : null;

export function create(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const element = Object.assign(document.createElement(tag), className && { className });
  element.append(...children);
  return element;
}

/** Only a view that the server draws goes in the query, for which a host of CI artifacts may have its own use. */
const VIEW_PART = 'served' in document.body.dataset && !document.getElementById('row-data') ? 'search' : 'hash';

/** What an address asks the page to show. */
export const viewAt = (address = location.href): URLSearchParams =>
  new URLSearchParams(new URL(address)[VIEW_PART].slice(1));

/** Puts a view in the address, without what goes without saying. */
export function remember(view: URLSearchParams, isNewStep: boolean): void {
  // Unlike location, it keeps a user name and password, which the history does not let a page change.
  const address = new URL(document.URL);
  const given = [...view].filter(([name, value]) => value !== '' && !(name === 'page' && value === '1'));
  address[VIEW_PART] = String(new URLSearchParams(given));
  if (address.href !== document.URL) history[isNewStep ? 'pushState' : 'replaceState'](null, '', address);
}

export function changeView(changes: Record<string, string>, isNewStep: boolean): void {
  remember(new URLSearchParams({ ...Object.fromEntries(viewAt()), ...changes }), isNewStep);
}

/** After a reload or Back, the browser restores the reader's place by itself. */
export const isFirstVisit = (): boolean =>
  (performance.getEntriesByType('navigation')[0] as PerformanceNavigationTiming | undefined)?.type === 'navigate';

/** Asks the dashboard for JSON. An error's message is one to show. */
export async function ask<Answer>(path: string, options?: RequestInit): Promise<Answer> {
  // The page's own address may hold a password, with which fetch refuses to work.
  const response = await fetch(location.origin + path, options).catch(() => {
    throw new Error('The server does not answer.');
  });
  if (response.ok) return (await response.json()) as Answer;
  const page = new DOMParser().parseFromString(await response.text(), 'text/html');
  throw new Error(page.querySelector('.note')?.textContent ?? `The server answers with status ${response.status}.`);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
