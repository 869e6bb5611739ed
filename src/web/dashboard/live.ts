import { readFileSync } from 'node:fs';

const REFRESH_MS = 2000;
/** The pause is at least this many times the last answer's time, so that a large page cannot keep the server busy. */
const REST_FACTOR = 4;

const IDIOMORPH = readFileSync(require.resolve('idiomorph/dist/idiomorph.min.js'), 'utf8');

/**
 * Asks for the page again and again, and changes only what differs. Focus, scrolling, form controls and open
 * `<details>` stay as the reader left them. Give an `id` to a `<details>` that may move, so that it is recognised.
 */
const REFRESH = `{
  let shown;
  let shownAt = new Date();
  const notice = document.getElementById('stale');
  let { version } = notice.dataset;

  function mayChange(node, fresh) {
    if (node.matches?.('input, textarea, select:focus')) return false;
    // Text that is the same keeps its marks, and what the reader has selected in it.
    return !node.matches?.('pre, bdi') || node.textContent !== fresh.textContent;
  }

  function morph(html) {
    const choices = Array.from(document.querySelectorAll('select'), (select) => [select, select.value]);
    const fresh = new DOMParser().parseFromString(html, 'text/html');
    document.title = fresh.title;
    Idiomorph.morph(document.querySelector('main'), fresh.querySelector('main'), {
      callbacks: {
        beforeNodeMorphed: mayChange,
        beforeAttributeUpdated: (name) => name !== 'open',
      },
    });
    for (const [select, value] of choices) if (value !== '') select.value = value;
    dispatchEvent(new Event('refreshed'));
  }

  async function refresh() {
    const address = location.href;
    const response = await fetch(address, { headers: version ? { 'if-none-match': version } : {} });
    if (response.status === 304) return;
    if (!response.ok) throw new Error('it answers with status ' + response.status);
    const html = await response.text();
    // The reader has moved on to another view, and this answer would undo that.
    if (address !== location.href) return;
    if (html !== shown) morph(html);
    shown = html;
    version = response.headers.get('etag');
  }

  async function keepFresh() {
    const began = performance.now();
    try {
      if (!document.hidden) await refresh();
      if (!document.hidden) shownAt = new Date();
      notice.textContent = '';
    } catch (error) {
      const cause = error instanceof TypeError ? 'it does not answer' : error.message;
      notice.textContent =
        'Not updated since ' + shownAt.toISOString().slice(11, 19) + ' UTC. The server is still asked, but ' + cause + '.';
    }
    setTimeout(keepFresh, Math.max(${REFRESH_MS}, ${REST_FACTOR} * (performance.now() - began)));
  }

  setTimeout(keepFresh, ${REFRESH_MS});
}`;

export const LIVE_SCRIPTS = [IDIOMORPH, REFRESH];

export const LIVE_STYLES = `
#stale:not(:empty) {
  position: sticky; top: 0; z-index: 2; padding: 8px 14px; text-align: center; font-weight: 600; color: var(--warn);
  background: color-mix(in srgb, var(--warn) 14%, var(--card));
}
`;
