// Asks for the page again and again, and changes only what differs. Focus, scrolling, form controls and open
// `<details>` stay as the reader left them. Give an `id` to a `<details>` that may move, so that it is recognised.
import { Idiomorph } from 'idiomorph';
import { byId, messageOf } from '../dom';

const REFRESH_MS = 2000;
/** The pause is at least this many times the last answer's time, so that a large page cannot keep the server busy. */
const REST_FACTOR = 4;

const notice = byId('stale', HTMLElement);
let version = notice.dataset.version ?? null;
let shown: string | undefined;
let shownAt = new Date();

/** The items of lists that the reader has opened. */
const openItems = (): Element[] =>
  [...document.querySelectorAll('.row[open]:not([data-changed])')].flatMap((row) => row.closest('[id]') ?? []);

/** An open row stays until it is closed, although newer ones have pushed it off the page or it no longer matches. */
function keepOpenItems(fresh: Document): void {
  for (const item of openItems()) {
    if (fresh.getElementById(item.id) !== null) continue;
    let following = item.nextElementSibling;
    while (following !== null && fresh.getElementById(following.id) === null) following = following.nextElementSibling;
    if (following !== null) fresh.getElementById(following.id)?.before(item.cloneNode(true));
    else fresh.getElementById(item.parentElement?.id ?? '')?.append(item.cloneNode(true));
  }
}

/** Makes the function that scrolls what the reader is at back to where it is now, in the window and within itself. */
function markPlace(): () => void {
  const isInSight = (element: Element): boolean => {
    const { top, bottom } = element.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  };
  // At the top of the page, the reader is watching what comes in.
  const lines = scrollY === 0 ? [] : document.querySelectorAll('.row');
  const anchor = [...openItems(), ...lines].find(isInSight);
  const top = anchor?.getBoundingClientRect().top ?? 0;
  const texts = Array.from(document.querySelectorAll('.row[open] pre'), (text) => [text, text.scrollTop] as const);
  return () => {
    for (const [text, scrollTop] of texts) text.scrollTop = scrollTop;
    if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
  };
}

function mayChange(node: Node, fresh: Node): boolean {
  if (!(node instanceof Element)) return true;
  if (node.matches('input, textarea, select:focus')) return false;
  // Text that is the same keeps its marks, and what the reader has selected in it.
  return !node.matches('pre, bdi') || node.textContent !== fresh.textContent;
}

function morph(html: string): void {
  const fresh = new DOMParser().parseFromString(html, 'text/html');
  const [main, freshMain] = [document, fresh].map((page) => page.querySelector('main'));
  if (!main || !freshMain) return;
  const choices = Array.from(document.querySelectorAll('select'), (select) => [select, select.value] as const);
  const returnToPlace = markPlace();
  keepOpenItems(fresh);
  document.title = fresh.title;
  void Idiomorph.morph(main, freshMain, {
    callbacks: { beforeNodeMorphed: mayChange, beforeAttributeUpdated: (name) => name !== 'open' },
  });
  for (const [select, value] of choices) if (value !== '') select.value = value;
  dispatchEvent(new Event('refreshed'));
  returnToPlace();
}

async function refresh(): Promise<void> {
  const address = location.href;
  const response = await fetch(address, { headers: version ? { 'if-none-match': version } : {} });
  if (response.status === 304) return;
  if (!response.ok) throw new Error(`it answers with status ${response.status}`);
  const html = await response.text();
  // The reader has moved on to another view, and this answer would undo that.
  if (address !== location.href) return;
  if (html !== shown) morph(html);
  shown = html;
  version = response.headers.get('etag');
}

async function keepFresh(): Promise<void> {
  const began = performance.now();
  try {
    if (!document.hidden) await refresh();
    if (!document.hidden) shownAt = new Date();
    notice.textContent = '';
  } catch (error) {
    const cause = error instanceof TypeError ? 'it does not answer' : messageOf(error);
    const time = shownAt.toISOString().slice(11, 19);
    notice.textContent = `Not updated since ${time} UTC. The server is still asked, but ${cause}.`;
  }
  setTimeout(() => void keepFresh(), Math.max(REFRESH_MS, REST_FACTOR * (performance.now() - began)));
}

setTimeout(() => void keepFresh(), REFRESH_MS);
